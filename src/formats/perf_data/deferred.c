#include "formats/perf_data/deferred.h"

struct DeferredChains {
    GHashTable *distinct;  /* of GBytes: most chains come many times */
    GHashTable *by_cookie; /* to one of those */
    bool swapped;
};

void deferred_chains_add(DeferredChains **chains, const PerfRecord *record)
{
    Cursor body = record->body;
    uint64_t cookie = cursor_u64(&body);
    uint64_t count = cursor_u64(&body);
    Cursor addresses = cursor_slice(&body, MIN(count, UINT16_MAX) * sizeof(uint64_t));
    if (body.overrun)
        return;
    if (!*chains) {
        *chains = g_new(DeferredChains, 1);
        **chains = (DeferredChains){
            g_hash_table_new_full(g_bytes_hash, g_bytes_equal, (GDestroyNotify)g_bytes_unref, NULL),
            g_hash_table_new(NULL, NULL), body.swapped};
    }
    g_autoptr(GBytes) chain = g_bytes_new(addresses.at, cursor_left(&addresses));
    GBytes *kept = g_hash_table_lookup((*chains)->distinct, chain);
    if (!kept) {
        kept = g_steal_pointer(&chain);
        g_hash_table_add((*chains)->distinct, kept);
    }
    g_hash_table_insert((*chains)->by_cookie, GSIZE_TO_POINTER(cookie), kept);
}

void deferred_chains_free(DeferredChains *chains)
{
    if (!chains)
        return;
    g_hash_table_unref(chains->by_cookie);
    g_hash_table_unref(chains->distinct);
    g_free(chains);
}

bool deferred_chains_find(const DeferredChains *chains, uint64_t cookie, Cursor *addresses)
{
    GBytes *chain =
        chains ? g_hash_table_lookup(chains->by_cookie, GSIZE_TO_POINTER(cookie)) : NULL;
    if (chain)
        *addresses =
            cursor_over(g_bytes_get_data(chain, NULL), g_bytes_get_size(chain), chains->swapped);
    return chain;
}
