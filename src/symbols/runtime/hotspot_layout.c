/* The tables are described in the JDK's src/hotspot/share/runtime/vmStructs.hpp. */
#include "symbols/runtime/hotspot_layout.h"

#include <stddef.h>

enum { OLDEST = 17, MAX_ENTRIES = 8192, MAX_NAME = 64 };

typedef enum {
    FIELDS,
    FIELD_STRIDE,
    FIELD_CLASS,
    FIELD_NAME,
    FIELD_TYPE,
    FIELD_IS_STATIC,
    FIELD_OFFSET,
    FIELD_ADDRESS,
    TYPES,
    TYPE_STRIDE,
    TYPE_NAME,
    TYPE_SIZE,
    VARIABLE_COUNT,
} Variable;

static const char *const variable_names[VARIABLE_COUNT] = {
    HOTSPOT_EXPORT,
    "gHotSpotVMStructEntryArrayStride",
    "gHotSpotVMStructEntryTypeNameOffset",
    "gHotSpotVMStructEntryFieldNameOffset",
    "gHotSpotVMStructEntryTypeStringOffset",
    "gHotSpotVMStructEntryIsStaticOffset",
    "gHotSpotVMStructEntryOffsetOffset",
    "gHotSpotVMStructEntryAddressOffset",
    "gHotSpotVMTypes",
    "gHotSpotVMTypeEntryArrayStride",
    "gHotSpotVMTypeEntryTypeNameOffset",
    "gHotSpotVMTypeEntrySizeOffset",
};
G_STATIC_ASSERT(sizeof(VmTables) == VARIABLE_COUNT * sizeof(uint64_t));

typedef struct {
    const char *class, *name;
    size_t member; /* of VmLayout */
    bool optional; /* only some versions have it, or have it by this name */
} WantedField;

#define AT(member) offsetof(VmLayout, member)
static const WantedField wanted_fields[] = {
    {"Abstract_VM_Version", "_vm_major_version", AT(version)},
    {"CodeCache", "_heaps", AT(heaps)},
    {"AbstractInterpreter", "_code", AT(interpreter_code)},
    {"StubRoutines", "_call_stub_return_address", AT(call_stub_return)},
    {"GrowableArrayBase", "_len", AT(array_length)},
    {"GrowableArray<int>", "_data", AT(array_data)},
    {"CodeHeap", "_memory", AT(heap_memory)},
    {"CodeHeap", "_segmap", AT(heap_segment_map)},
    {"CodeHeap", "_log2_segment_size", AT(heap_segment_shift)},
    {"VirtualSpace", "_low_boundary", AT(space_start)},
    {"VirtualSpace", "_high_boundary", AT(space_end)},
    {"StubQueue", "_stub_buffer", AT(queue_buffer)},
    {"StubQueue", "_buffer_limit", AT(queue_size)},
    {"HeapBlock::Header", "_used", AT(block_used)},
    {"CodeBlob", "_name", AT(blob_name)},
    {"CodeBlob", "_size", AT(blob_size)},
    {"CodeBlob", "_frame_size", AT(blob_frame_size)},
    {"CodeBlob", "_frame_complete_offset", AT(blob_frame_complete)},
    {"CodeBlob", "_data_offset", AT(blob_data_offset)},
    {"CodeBlob", "_code_begin", AT(blob_code_begin), true},
    {"CodeBlob", "_code_offset", AT(blob_code_offset), true},
    {"CodeBlob", "_mutable_data", AT(blob_mutable_data), true},
    {"CodeBlob", "_relocation_size", AT(blob_relocation_size), true},
    {"CompiledMethod", "_method", AT(nmethod_method), true},
    {"CompiledMethod", "_scopes_data_begin", AT(nmethod_scopes_begin), true},
    {"nmethod", "_method", AT(nmethod_method)},
    {"nmethod", "_compile_id", AT(nmethod_id)},
    {"nmethod", "_scopes_pcs_offset", AT(nmethod_sites)},
    {"nmethod", "_dependencies_offset", AT(nmethod_sites_end), true},
    {"nmethod", "_metadata_offset", AT(nmethod_metadata), true},
    {"nmethod", "_immutable_data", AT(nmethod_immutable_data), true},
    {"nmethod", "_scopes_data_offset", AT(nmethod_scopes_offset), true},
    {"PcDesc", "_pc_offset", AT(site_offset)},
    {"PcDesc", "_scope_decode_offset", AT(site_scope)},
    {"Method", "_constMethod", AT(method_body)},
    {"ConstMethod", "_constants", AT(body_pool)},
    {"ConstMethod", "_constMethod_size", AT(body_words)},
    {"ConstMethod", "_flags", AT(body_flags), true},
    {"ConstMethod", "_flags._flags", AT(body_flags)},
    {"ConstMethod", "_code_size", AT(body_code_size)},
    {"ConstMethod", "_name_index", AT(body_name)},
    {"ConstantPool", "_pool_holder", AT(pool_class)},
    {"ConstantPool", "_source_file_name_index", AT(pool_file)},
    {"Klass", "_name", AT(class_name)},
    {"Symbol", "_length", AT(symbol_length)},
    {"Symbol", "_body", AT(symbol_text)},
};

static const struct {
    const char *name;
    size_t member;
} wanted_sizes[] = {{"HeapBlock", AT(block_size)},
                    {"PcDesc", AT(site_size)},
                    {"ConstMethod", AT(body_size)},
                    {"ConstantPool", AT(pool_size)}};

VmTables vm_find_tables(const Exports *exports)
{
    VmTables tables;
    for (size_t i = 0; i < VARIABLE_COUNT; i++)
        tables.addresses[i] = exports->find(exports, variable_names[i]);
    return tables;
}

/* Anything else that is read is an address. */
static uint8_t size_of_type(const char *type)
{
    static const char *const two_bytes[] = {"u2", "int16_t", "uint16_t", NULL};
    static const char *const four_bytes[] = {"int", "u4", "uint", "int32_t", "uint32_t", NULL};
    return strcmp(type, "bool") == 0           ? 1
           : g_strv_contains(two_bytes, type)  ? 2
           : g_strv_contains(four_bytes, type) ? 4
                                               : sizeof(uint64_t);
}

static bool read_name(const Target *target, uint64_t pointer, char name[MAX_NAME])
{
    target_string(target, target_word(target, pointer), name, MAX_NAME);
    return name[0];
}

static VmField *field_in(VmLayout *layout, const WantedField *wanted)
{
    return (VmField *)((char *)layout + wanted->member);
}

static void read_fields(const Target *target, const uint64_t *table, VmLayout *layout)
{
    char class[MAX_NAME];
    uint64_t entry = table[FIELDS];
    for (int count = 0; count < MAX_ENTRIES && read_name(target, entry + table[FIELD_CLASS], class);
         count++, entry += table[FIELD_STRIDE]) {
        char name[MAX_NAME] = "";
        for (size_t i = 0; i < G_N_ELEMENTS(wanted_fields); i++) {
            const WantedField *wanted = &wanted_fields[i];
            if (strcmp(class, wanted->class) != 0 ||
                (!name[0] && !read_name(target, entry + table[FIELD_NAME], name)) ||
                strcmp(name, wanted->name) != 0)
                continue;
            char type[MAX_NAME];
            read_name(target, entry + table[FIELD_TYPE], type);
            bool is_static = target_number(target, entry + table[FIELD_IS_STATIC], sizeof(int32_t));
            *field_in(layout, wanted) = (VmField){
                target_word(target, entry + table[is_static ? FIELD_ADDRESS : FIELD_OFFSET]),
                size_of_type(type)};
        }
    }
}

static void read_sizes(const Target *target, const uint64_t *table, VmLayout *layout)
{
    char name[MAX_NAME];
    uint64_t entry = table[TYPES];
    for (int count = 0; count < MAX_ENTRIES && read_name(target, entry + table[TYPE_NAME], name);
         count++, entry += table[TYPE_STRIDE]) {
        for (size_t i = 0; i < G_N_ELEMENTS(wanted_sizes); i++) {
            if (strcmp(name, wanted_sizes[i].name) == 0)
                *(uint64_t *)((char *)layout + wanted_sizes[i].member) =
                    target_word(target, entry + table[TYPE_SIZE]);
        }
    }
}

bool vm_read_layout(const Target *target, const VmTables *tables, VmLayout *layout, GError **error)
{
    uint64_t table[VARIABLE_COUNT];
    for (size_t i = 0; i < VARIABLE_COUNT; i++)
        table[i] = target_word(target, tables->addresses[i]);
    *layout = (VmLayout){0};
    read_fields(target, table, layout);
    read_sizes(target, table, layout);
    layout->major_version = (uint32_t)vm_read(target, 0, layout->version);
    if (layout->major_version && layout->major_version < OLDEST)
        return fail(error, "it is Java %u, and only %d and later are known", layout->major_version,
                    OLDEST);
    for (size_t i = 0; i < G_N_ELEMENTS(wanted_fields); i++) {
        const WantedField *wanted = &wanted_fields[i];
        if (!wanted->optional && !field_in(layout, wanted)->size)
            return fail(error, "its tables lack %s::%s", wanted->class, wanted->name);
    }
    for (size_t i = 0; i < G_N_ELEMENTS(wanted_sizes); i++) {
        uint64_t size = *(const uint64_t *)((const char *)layout + wanted_sizes[i].member);
        if (!size || size > HOTSPOT_MAX_OBJECT)
            return fail(error, "its tables lack the size of %s", wanted_sizes[i].name);
    }
    return layout->blob_code_begin.size || layout->blob_code_offset.size ||
           fail(error, "its tables do not say where compiled code begins");
}

/* UNSIGNED5: a byte of 192 or more is followed by another. Since Java 20, no byte is 0. */
uint32_t vm_take_number(const VmLayout *layout, Cursor *stream)
{
    enum { MAX_BYTES = 5, FIRST_HIGH_BYTE = 192, BITS = 6 };
    uint32_t excluded = layout->major_version >= 20;
    uint32_t sum = 0;
    for (unsigned i = 0; i < MAX_BYTES; i++) {
        uint8_t byte = cursor_u8(stream);
        sum += (byte - excluded) << BITS * i;
        if (byte < FIRST_HIGH_BYTE)
            break;
    }
    return sum;
}
