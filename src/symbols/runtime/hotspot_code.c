#include "symbols/runtime/hotspot_code.h"

#include "base/intern.h"
#include "symbols/runtime/hotspot_methods.h"

enum {
    MAX_HEAPS = 8,
    MAX_BLOBS = 1 << 15,
    MAX_PLACE_BYTES = 4 << 20,
    MAX_BLOB_SIZE = 64 << 20,
    MAX_FRAME_WORDS = 1 << 16,
    MAX_SEGMENT_HOPS = 4096,
    FREE_SEGMENT = 0xff,
};

typedef struct {
    uint64_t start, end;
    uint64_t segment_map; /* a byte a segment: how far back to look for the start of its blob */
    unsigned segment_shift;
} Heap;

typedef struct {
    uint64_t start, end;
    Blob blob;
    int64_t checked_at;
    uint64_t id; /* of a compilation; its memory is used again once it is not needed */
    /* A PcDesc for each site, by address; each leads to a chain of scopes, which number methods. */
    uint64_t sites, site_count, scopes, methods;
} CachedBlob;

/* The scopes of one address. */
typedef struct {
    uint64_t id;
    size_t count;
    JavaScope scopes[];
} Place;

struct CodeCache {
    const Target *target;
    const VmLayout *layout;
    Heap heaps[MAX_HEAPS];
    uint64_t interpreter, interpreter_size;
    GTree *blobs;       /* CachedBlob, of which none overlap */
    GHashTable *places; /* twice the address, and 1 more for a return -> Place */
    size_t place_bytes;
};

/* Blobs that overlap are equal, so that an address finds its blob. */
static int compare_blobs(const void *left, const void *right, G_GNUC_UNUSED void *data)
{
    const CachedBlob *a = left;
    const CachedBlob *b = right;
    return (a->start >= b->end) - (a->end <= b->start);
}

static Heap read_heap(const Target *target, const VmLayout *layout, uint64_t heap)
{
    uint64_t memory = heap + layout->heap_memory.offset;
    return (Heap){vm_read(target, memory, layout->space_start),
                  vm_read(target, memory, layout->space_end),
                  vm_read(target, heap + layout->heap_segment_map.offset, layout->space_start),
                  (unsigned)vm_read(target, heap, layout->heap_segment_shift) % 32};
}

CodeCache *code_cache_new(const Target *target, const VmLayout *layout)
{
    uint64_t queue = vm_read(target, 0, layout->interpreter_code);
    CodeCache *cache = g_new(CodeCache, 1);
    *cache = (CodeCache){.target = target,
                         .layout = layout,
                         .interpreter = vm_read(target, queue, layout->queue_buffer),
                         .interpreter_size = vm_read(target, queue, layout->queue_size),
                         .blobs = g_tree_new_full(compare_blobs, NULL, g_free, NULL),
                         .places = g_hash_table_new_full(NULL, NULL, NULL, g_free)};
    uint64_t heaps = vm_read(target, 0, layout->heaps);
    uint64_t count = vm_read(target, heaps, layout->array_length);
    uint64_t array = vm_read(target, heaps, layout->array_data);
    for (size_t i = 0; i < MIN(count, MAX_HEAPS); i++)
        cache->heaps[i] = read_heap(target, layout, target_word(target, array + i * sizeof array));
    return cache;
}

void code_cache_free(CodeCache *cache)
{
    g_tree_unref(cache->blobs);
    g_hash_table_unref(cache->places);
    g_free(cache);
}

size_t code_cache_bytes(const CodeCache *cache)
{
    return (size_t)g_tree_nnodes(cache->blobs) * sizeof(CachedBlob) + cache->place_bytes;
}

bool code_cache_is_complete(const CodeCache *cache)
{
    return cache->interpreter_size;
}

static const Heap *heap_of(const CodeCache *cache, uint64_t address)
{
    for (size_t i = 0; i < MAX_HEAPS; i++) {
        if (address >= cache->heaps[i].start && address < cache->heaps[i].end)
            return &cache->heaps[i];
    }
    return NULL;
}

bool code_cache_contains(const CodeCache *cache, uint64_t address)
{
    return heap_of(cache, address);
}

/* 0 if the address is in no blob. */
static uint64_t find_blob_start(const CodeCache *cache, const Heap *heap, uint64_t address)
{
    const Target *target = cache->target;
    uint64_t segment = (address - heap->start) >> heap->segment_shift;
    uint8_t back;
    for (int hops = 0; hops < MAX_SEGMENT_HOPS; hops++, segment -= back) {
        if (!target->read(target, &back, 1, heap->segment_map + segment) || back == FREE_SEGMENT ||
            back > segment)
            return 0;
        uint64_t block = heap->start + (segment << heap->segment_shift);
        if (back == 0)
            return vm_read(target, block, cache->layout->block_used)
                       ? block + cache->layout->block_size
                       : 0;
    }
    return 0;
}

/* Java 23 moved the sites and the scopes out of the blob, and Java 25 the list of methods. */
static void find_debug_information(const VmLayout *layout, const uint8_t *header, CachedBlob *found)
{
    uint64_t sites = vm_field(header, layout->nmethod_sites);
    uint64_t sites_end = vm_field(header, layout->nmethod_sites_end);
    uint64_t base = found->start;
    found->scopes = vm_field(header, layout->nmethod_scopes_begin);
    found->methods = found->start + vm_field(header, layout->nmethod_metadata);
    if (layout->nmethod_immutable_data.size) {
        base = vm_field(header, layout->nmethod_immutable_data);
        sites_end = vm_field(header, layout->nmethod_scopes_offset);
        found->scopes = base + sites_end;
        found->methods += vm_field(header, layout->blob_data_offset);
    }
    if (layout->blob_mutable_data.size)
        found->methods = vm_field(header, layout->blob_mutable_data) +
                         vm_field(header, layout->blob_relocation_size);
    found->sites = base + sites;
    found->site_count = sites_end > sites ? (sites_end - sites) / layout->site_size : 0;
}

static bool read_blob(const CodeCache *cache, uint64_t start, CachedBlob *found)
{
    const Target *target = cache->target;
    const VmLayout *layout = cache->layout;
    uint8_t header[HOTSPOT_MAX_OBJECT];
    if (!start || !target->read(target, header, sizeof header, start))
        return false;
    uint64_t size = vm_field(header, layout->blob_size);
    uint64_t words = vm_field(header, layout->blob_frame_size);
    uint64_t complete = vm_field(header, layout->blob_frame_complete); /* or -1, of its size */
    uint64_t code = layout->blob_code_begin.size
                        ? vm_field(header, layout->blob_code_begin)
                        : start + vm_field(header, layout->blob_code_offset);
    *found = (CachedBlob){start,
                          start + size,
                          {.kind = BLOB_STUB,
                           .code = code,
                           .frame_complete = complete < INT16_MAX ? code + complete : 0,
                           .frame_size = words < MAX_FRAME_WORDS ? words * sizeof(uint64_t) : 0}};
    char name[64];
    target_string(target, vm_field(header, layout->blob_name), name, sizeof name);
    if (strcmp(name, "nmethod") == 0 || strcmp(name, "native nmethod") == 0) {
        found->blob.kind = BLOB_METHOD;
        found->blob.method = vm_field(header, layout->nmethod_method);
        found->id = vm_field(header, layout->nmethod_id);
        find_debug_information(layout, header, found);
    } else {
        g_strchomp(g_strdelimit(name, "(", '\0')); /* "StubRoutines (2)" */
        found->blob.name = intern_printf("[%s]", name);
    }
    return name[0] && size <= MAX_BLOB_SIZE && found->end > start;
}

/* When the JVM has gone, what is known of it stays true. */
static bool is_stale(const CodeCache *cache, CachedBlob *known, int64_t now)
{
    if (now - known->checked_at < HOTSPOT_RECHECK_MICROSECONDS)
        return false;
    known->checked_at = now;
    const VmLayout *layout = cache->layout;
    uint8_t header[HOTSPOT_MAX_OBJECT];
    return cache->target->read(cache->target, header, sizeof header, known->start) &&
           (vm_field(header, layout->blob_size) != known->end - known->start ||
            (known->blob.kind == BLOB_METHOD &&
             vm_field(header, layout->nmethod_id) != known->id) ||
            find_blob_start(cache, heap_of(cache, known->start), known->start) != known->start);
}

static const CachedBlob *find_blob(CodeCache *cache, uint64_t address, int64_t now)
{
    const Heap *heap = heap_of(cache, address);
    if (!heap)
        return NULL;
    CachedBlob *known = g_tree_lookup(cache->blobs, &(CachedBlob){address, address + 1});
    if (known && !is_stale(cache, known, now))
        return known;
    if (known)
        g_tree_remove(cache->blobs, known);
    CachedBlob found;
    if (!read_blob(cache, find_blob_start(cache, heap, address), &found) || address < found.start ||
        address >= found.end)
        return NULL;
    found.checked_at = now;
    if (g_tree_nnodes(cache->blobs) == MAX_BLOBS)
        g_tree_remove_all(cache->blobs);
    while (g_tree_remove(cache->blobs, &found))
        ;
    known = g_memdup2(&found, sizeof found);
    g_tree_insert(cache->blobs, known, known);
    return known;
}

bool code_cache_find(CodeCache *cache, uint64_t address, int64_t now, Blob *blob)
{
    if (address - cache->interpreter < cache->interpreter_size) {
        *blob = (Blob){BLOB_INTERPRETER};
        return true;
    }
    const CachedBlob *found = find_blob(cache, address, now);
    if (found)
        *blob = found->blob;
    return found;
}

/* The offset of the innermost scope; 0 if there is none. */
static uint64_t find_scope(const CodeCache *cache, const CachedBlob *blob, uint64_t address,
                           bool is_return)
{
    const VmLayout *layout = cache->layout;
    int64_t wanted = (int64_t)(address - blob->blob.code + !is_return);
    uint8_t site[HOTSPOT_MAX_OBJECT] = {0};
    uint64_t scope = 0;
    for (uint64_t low = 0, high = blob->site_count; low < high;) {
        uint64_t middle = low + (high - low) / 2;
        if (!cache->target->read(cache->target, site, layout->site_size,
                                 blob->sites + middle * layout->site_size))
            return 0;
        int64_t offset = (int32_t)vm_field(site, layout->site_offset);
        if (offset < wanted) {
            low = middle + 1;
        } else {
            high = middle;
            scope = offset == wanted || !is_return ? vm_field(site, layout->site_scope) : 0;
        }
    }
    return scope;
}

/* A scope begins with its caller's offset, its method's number, and its bytecode's index plus 1. */
static size_t read_scopes(const CodeCache *cache, const CachedBlob *blob, uint64_t offset,
                          JavaScope scopes[JAVA_MAX_INLINED])
{
    const Target *target = cache->target;
    size_t count = 0;
    for (uint8_t bytes[15]; offset && count < JAVA_MAX_INLINED &&
                            target->read(target, bytes, sizeof bytes, blob->scopes + offset);) {
        Cursor stream = cursor_over(bytes, sizeof bytes, false);
        offset = vm_take_number(cache->layout, &stream);
        uint64_t number = vm_take_number(cache->layout, &stream);
        int32_t bytecode = (int32_t)(vm_take_number(cache->layout, &stream) - 1);
        scopes[count++] = (JavaScope){
            target_word(target, blob->methods + (number - 1) * sizeof number), MAX(bytecode, 0)};
    }
    /* The chain must end in the method that was compiled, or it has been misread. */
    if (count && !offset && scopes[count - 1].method == blob->blob.method)
        return count;
    scopes[0] = (JavaScope){blob->blob.method, -1};
    return 1;
}

size_t code_cache_scopes(CodeCache *cache, uint64_t address, bool is_return, int64_t now,
                         JavaScope scopes[JAVA_MAX_INLINED])
{
    const CachedBlob *blob = find_blob(cache, address, now);
    if (!blob || blob->blob.kind != BLOB_METHOD)
        return 0;
    void *key = (void *)(2 * address + is_return);
    Place *place = g_hash_table_lookup(cache->places, key);
    if (place && place->id == blob->id) {
        memcpy(scopes, place->scopes, place->count * sizeof *scopes);
        return place->count;
    }
    size_t count = read_scopes(cache, blob, find_scope(cache, blob, address, is_return), scopes);
    size_t size = sizeof *place + count * sizeof *scopes;
    if ((cache->place_bytes += size) > MAX_PLACE_BYTES) {
        g_hash_table_remove_all(cache->places);
        cache->place_bytes = size;
    }
    place = g_malloc(size);
    *place = (Place){blob->id, count};
    memcpy(place->scopes, scopes, count * sizeof *scopes);
    g_hash_table_insert(cache->places, key, place);
    return count;
}
