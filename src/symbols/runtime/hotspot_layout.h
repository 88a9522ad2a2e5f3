/* Where a HotSpot JVM keeps its code and its methods, by the tables that it exports for debuggers.
 */
#pragma once

#include "base/cursor.h"
#include "base/error.h"
#include "symbols/runtime/target.h"

#define HOTSPOT_EXPORT "gHotSpotVMStructs"

enum { HOTSPOT_MAX_OBJECT = 512 }; /* the bytes of a structure that are read at once */

/* A member of a structure, or a static variable. */
typedef struct {
    uint64_t offset; /* or the variable's address */
    uint8_t size;    /* 0 if this version has no such field */
} VmField;

typedef struct {
    VmField version, heaps, interpreter_code, call_stub_return;
    VmField array_length, array_data;
    VmField heap_memory, heap_segment_map, heap_segment_shift, space_start, space_end;
    VmField queue_buffer, queue_size, block_used;
    VmField blob_name, blob_size, blob_frame_size, blob_frame_complete;
    VmField blob_code_begin, blob_code_offset, blob_data_offset;
    VmField blob_mutable_data, blob_relocation_size;
    VmField nmethod_method, nmethod_id, nmethod_metadata, nmethod_immutable_data;
    VmField nmethod_sites, nmethod_sites_end, nmethod_scopes_begin, nmethod_scopes_offset;
    VmField site_offset, site_scope;
    VmField method_body, body_pool, body_words, body_flags, body_code_size, body_name;
    VmField pool_class, pool_file, class_name, symbol_length, symbol_text;
    uint64_t block_size, site_size, body_size, pool_size;
    uint32_t major_version;
} VmLayout;

/* The addresses of the exported variables, found while the file is at hand. */
typedef struct {
    uint64_t addresses[12];
} VmTables;

VmTables vm_find_tables(const Exports *exports);
/* Call it once the JVM has begun to run code. Fails for a version that is not known. */
bool vm_read_layout(const Target *target, const VmTables *tables, VmLayout *layout, GError **error);

/* A field of the object at an address; a static one's object is 0. Gives 0 if it cannot be read. */
static inline uint64_t vm_read(const Target *target, uint64_t object, VmField field)
{
    return target_number(target, object + field.offset, field.size);
}

/* A field of an object that has been copied. */
static inline uint64_t vm_field(const uint8_t copy[HOTSPOT_MAX_OBJECT], VmField field)
{
    uint64_t value = 0;
    if (field.offset <= HOTSPOT_MAX_OBJECT - sizeof value)
        memcpy(&value, copy + field.offset, field.size);
    return value;
}

/* The next number of a CompressedReadStream. */
uint32_t vm_take_number(const VmLayout *layout, Cursor *stream);
