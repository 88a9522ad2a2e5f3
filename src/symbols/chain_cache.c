#include "symbols/chain_cache.h"

/* A chain has one possible entry, and its addresses lie in a pool that is emptied when full. */
enum { ENTRY_BITS = 15, POOL_SIZE = 1 << 19 };

typedef struct {
    uint64_t layout;
    uint32_t first, kernel_count, user_count;
    StackId stack;
} Entry;

struct ChainCache {
    Entry entries[1 << ENTRY_BITS];
    uint64_t pool[POOL_SIZE];
    uint32_t used;
    StackId uncached;
};

ChainCache *chain_cache_new(void)
{
    return g_new0(ChainCache, 1);
}

void chain_cache_free(ChainCache *cache)
{
    g_free(cache);
}

static uint64_t fold(uint64_t hash, const uint64_t *addresses, uint32_t count)
{
    for (uint32_t i = 0; i < count; i++)
        hash = (hash << 7 | hash >> 57) + addresses[i];
    return hash * 0x9e3779b97f4a7c15U;
}

static bool same(const uint64_t *a, const uint64_t *b, uint32_t count)
{
    return count == 0 || memcmp(a, b, count * sizeof *a) == 0;
}

static void keep(ChainCache *cache, const uint64_t *addresses, uint32_t count)
{
    if (count)
        memcpy(cache->pool + cache->used, addresses, count * sizeof *addresses);
    cache->used += count;
}

StackId *chain_cache_slot(ChainCache *cache, uint64_t layout, const CallChain *chain)
{
    uint64_t hash =
        fold(fold(layout, chain->kernel, chain->kernel_count), chain->user, chain->user_count);
    Entry *entry = &cache->entries[hash >> (64 - ENTRY_BITS)];
    const uint64_t *kept = cache->pool + entry->first;
    if (entry->layout == layout && entry->kernel_count == chain->kernel_count &&
        entry->user_count == chain->user_count && same(kept, chain->kernel, chain->kernel_count) &&
        same(kept + chain->kernel_count, chain->user, chain->user_count))
        return &entry->stack;

    uint64_t length = (uint64_t)chain->kernel_count + chain->user_count;
    if (length > POOL_SIZE) {
        cache->uncached = 0;
        return &cache->uncached;
    }
    if (cache->used + length > POOL_SIZE) {
        memset(cache->entries, 0, sizeof cache->entries);
        cache->used = 0;
    }
    *entry = (Entry){layout, cache->used, chain->kernel_count, chain->user_count};
    keep(cache, chain->kernel, chain->kernel_count);
    keep(cache, chain->user, chain->user_count);
    return &entry->stack;
}
