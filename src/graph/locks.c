/* Counts the waits for each lock, whether or not any path passes through them. */
#include "graph/builder.h"

#include "base/record_set.h"

static uint32_t lock_number(WaitGraph *graph, const char *name)
{
    uint32_t known = GPOINTER_TO_UINT(g_hash_table_lookup(graph->lock_numbers, name));
    if (known)
        return known - 1;
    g_array_set_size(graph->locks, graph->locks->len + 1);
    g_hash_table_insert(graph->lock_numbers, (char *)name, GUINT_TO_POINTER(graph->locks->len));
    return graph->locks->len - 1;
}

void find_contended_locks(WaitGraph *graph)
{
    g_auto(RecordSet) waiters;
    record_set_init(&waiters, sizeof(uint32_t[2]));
    for (ThreadId id = 0; id < graph->threads->len; id++) {
        uint32_t count =
            graph_thread(graph, id)->has & HAS_SITE ? history_count(graph->history, id) : 0;
        for (uint32_t index = 0; index < count; index++) {
            Interval wait = history_interval(graph->history, id, index);
            if (graph_site(graph, wait.site).kind != WAIT_LOCK)
                continue;
            uint32_t number = lock_number(graph, graph_resource(graph, wait.site).name);
            LockContention *lock = &g_array_index(graph->locks, LockContention, number);
            uint32_t known = waiters.count;
            lock->waiters += record_set_add(&waiters, (uint32_t[]){number, id}) == known;
            lock->site = wait.site;
            lock->count +=
                !(graph_tags(graph, id, index) & TAG_REPEATED) || wait.wake != WAKE_TIMER;
            lock->ns += MIN(wait.end - wait.start, MAX_TIME - lock->ns);
            if (wait.end - wait.start >= lock->longest.end - lock->longest.start)
                lock->longest = wait;
        }
    }
}

const GArray *graph_locks(const WaitGraph *graph)
{
    return graph->locks;
}

const LockContention *graph_lock(const WaitGraph *graph, WaitSiteId site)
{
    const char *name = graph_resource(graph, site).name;
    uint32_t known = GPOINTER_TO_UINT(g_hash_table_lookup(graph->lock_numbers, name));
    return known && graph_site(graph, site).kind == WAIT_LOCK
               ? &g_array_index(graph->locks, LockContention, known - 1)
               : NULL;
}
