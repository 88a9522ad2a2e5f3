#include "formats/trace_dat/pages.h"

#include <inttypes.h>

enum {
    READ_AHEAD = 32 << 20, /* shared among all sources */
    MAX_BLOCK = 512 << 10,
    MAX_CHUNK = 16 << 20,  /* trace-cmd writes ten pages */
    MAX_HELD = 1 << 30,    /* in the blocks of all sources */
    CHUNK_HEADER_SIZE = 8, /* its packed and its unpacked size */
};

typedef struct {
    uint8_t *bytes;
    size_t size, capacity;
} Block;

struct PagePool {
    Input *input;
    bool swapped;
    size_t block_size;
    GPtrArray *sources;
    GThreadPool *threads; /* NULL if the caller does the work */
    GMutex lock;
    GCond loaded;
    gssize held; /* atomic */
};

typedef enum { AHEAD_WANTED, AHEAD_LOADING, AHEAD_READY } AheadState;

/* Whoever sets `state` to AHEAD_LOADING has the use of all but `current`. */
struct PageSource {
    PagePool *pool;
    CpuBuffer buffer;
    uint64_t offset;
    uint64_t left; /* bytes, or chunks if they are compressed */
    bool counted;  /* the number of chunks has been read */
    GError *damage;
    Block current, ahead, packed;
    AheadState state;
};

static bool fail_at(PageSource *source, const char *cause)
{
    return fail(&source->damage, "byte %" PRIu64 ": the data of CPU %u %s", source->offset,
                source->buffer.cpu, cause);
}

static bool reserve(PageSource *source, Block *block, size_t capacity)
{
    if (capacity <= block->capacity)
        return true;
    gssize more = (gssize)(capacity - block->capacity);
    if (g_atomic_pointer_add(&source->pool->held, more) + more > MAX_HELD) {
        g_atomic_pointer_add(&source->pool->held, -more);
        return fail_at(source, "needs more than 1 GiB to unpack");
    }
    block->bytes = g_realloc(block->bytes, capacity);
    block->capacity = capacity;
    return true;
}

/* Leaves what there is in the block, even if it fails. */
static bool read_block(PageSource *source, Block *block, size_t size)
{
    Input *input = source->pool->input;
    block->size = 0;
    if (source->offset >= input_size(input))
        return fail_at(source, "is cut off");
    size_t present = MIN(size, input_size(input) - source->offset);
    if (!reserve(source, block, present))
        return false;
    ssize_t got = input_read_at(input, block->bytes, present, source->offset, &source->damage);
    if (got < 0)
        return false;
    block->size = got;
    source->offset += got;
    return block->size == size || fail_at(source, "is cut off");
}

static bool read_number(PageSource *source, uint32_t *number)
{
    if (!read_block(source, &source->packed, sizeof *number))
        return false;
    Cursor bytes = cursor_over(source->packed.bytes, sizeof *number, source->pool->swapped);
    *number = cursor_u32(&bytes);
    return true;
}

static bool append_chunk(PageSource *source)
{
    if (!read_block(source, &source->packed, CHUNK_HEADER_SIZE))
        return false;
    Cursor header = cursor_over(source->packed.bytes, CHUNK_HEADER_SIZE, source->pool->swapped);
    uint32_t packed_size = cursor_u32(&header);
    uint32_t size = cursor_u32(&header);
    uint64_t used = source->offset + packed_size - source->buffer.offset;
    if (packed_size == 0 || packed_size > MAX_CHUNK || size == 0 || size > MAX_CHUNK ||
        size % source->buffer.page_size || used - sizeof(uint32_t) > source->buffer.size)
        return fail_at(source, "has a chunk of an impossible size");
    Block *ahead = &source->ahead;
    if (!read_block(source, &source->packed, packed_size) ||
        !reserve(source, ahead, ahead->size + size))
        return false;
    if (!codec_unpack(source->buffer.codec, source->packed.bytes, packed_size,
                      ahead->bytes + ahead->size, size))
        return fail_at(source, "has a damaged chunk that ends here");
    ahead->size += size;
    return true;
}

static void load_chunks(PageSource *source)
{
    if (!source->counted) {
        uint32_t count = 0;
        read_number(source, &count);
        source->left = count;
        source->counted = true;
    }
    while (source->left && source->ahead.size < source->pool->block_size && append_chunk(source))
        source->left--;
}

static void load_pages(PageSource *source)
{
    size_t page_size = source->buffer.page_size;
    size_t size = MIN(source->left, MAX(source->pool->block_size / page_size, 1) * page_size);
    source->left -= size;
    if (size)
        read_block(source, &source->ahead, size);
}

/* Runs on the pool's threads, and on the reader's where that would otherwise wait. */
static void load_ahead(void *data, void *pool_data)
{
    PageSource *source = data;
    PagePool *pool = pool_data;
    g_mutex_lock(&pool->lock);
    bool claimed = source->state == AHEAD_WANTED;
    if (claimed)
        source->state = AHEAD_LOADING;
    g_mutex_unlock(&pool->lock);
    if (!claimed)
        return;
    source->ahead.size = 0;
    if (!source->damage)
        (source->buffer.codec == CODEC_NONE ? load_pages : load_chunks)(source);
    g_mutex_lock(&pool->lock);
    source->state = AHEAD_READY;
    g_cond_signal(&pool->loaded);
    g_mutex_unlock(&pool->lock);
}

static void want_ahead(PageSource *source)
{
    PagePool *pool = source->pool;
    g_mutex_lock(&pool->lock);
    source->state = AHEAD_WANTED;
    g_mutex_unlock(&pool->lock);
    if (pool->threads)
        g_thread_pool_push(pool->threads, source, NULL);
}

static void page_source_free(void *data)
{
    PageSource *source = data;
    g_clear_error(&source->damage);
    g_free(source->current.bytes);
    g_free(source->ahead.bytes);
    g_free(source->packed.bytes);
    g_free(source);
}

PagePool *page_pool_new(Input *input, bool swapped, guint sources, int jobs)
{
    PagePool *pool = g_new(PagePool, 1);
    *pool = (PagePool){
        .input = input,
        .swapped = swapped,
        .block_size = MIN(MAX_BLOCK, READ_AHEAD / 2 / MAX(sources, 1)),
        .sources = g_ptr_array_new_with_free_func(page_source_free),
    };
    g_mutex_init(&pool->lock);
    g_cond_init(&pool->loaded);
    if (jobs > 1)
        pool->threads = g_thread_pool_new(load_ahead, pool, jobs - 1, false, NULL);
    return pool;
}

void page_pool_free(PagePool *pool)
{
    if (pool->threads)
        g_thread_pool_free(pool->threads, true, true);
    g_ptr_array_unref(pool->sources);
    g_mutex_clear(&pool->lock);
    g_cond_clear(&pool->loaded);
    g_free(pool);
}

PageSource *page_source_new(PagePool *pool, const CpuBuffer *buffer)
{
    PageSource *source = g_new(PageSource, 1);
    *source = (PageSource){
        .pool = pool, .buffer = *buffer, .offset = buffer->offset, .left = buffer->size};
    g_ptr_array_add(pool->sources, source);
    want_ahead(source);
    return source;
}

bool page_source_next(PageSource *source, Cursor *pages)
{
    PagePool *pool = source->pool;
    load_ahead(source, pool);
    g_mutex_lock(&pool->lock);
    while (source->state != AHEAD_READY)
        g_cond_wait(&pool->loaded, &pool->lock);
    g_mutex_unlock(&pool->lock);
    if (source->ahead.size == 0)
        return false;
    Block used = source->current;
    source->current = source->ahead;
    source->ahead = used;
    want_ahead(source);
    *pages = cursor_over(source->current.bytes, source->current.size, pool->swapped);
    return true;
}

const char *page_source_damage(const PageSource *source)
{
    return source->damage ? source->damage->message : NULL;
}
