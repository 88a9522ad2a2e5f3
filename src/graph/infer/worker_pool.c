/* Workers that take their jobs from one queue stay busy and end together, whatever their speeds.
 * If one gets faster it takes jobs from the others, so the change is spread over all of them. */
#include "graph/dependencies.h"

#include "graph/infer/thresholds.h"

#include <math.h>

static int by_parent_then_end(const void *left, const void *right)
{
    const ReplayThread *a = *(const ReplayThread *const *)left;
    const ReplayThread *b = *(const ReplayThread *const *)right;
    if (a->thread->parent != b->thread->parent)
        return a->thread->parent < b->thread->parent ? -1 : 1;
    return (a->thread->end > b->thread->end) - (a->thread->end < b->thread->end);
}

static bool work_together(const ReplayThread *first, const ReplayThread *other)
{
    Span a = replay_span(first);
    Span b = replay_span(other);
    int64_t slack = (a.end - a.start) / SAME_END_PART;
    return first->thread->parent == other->thread->parent && ABS(a.start - b.start) <= slack &&
           ABS(a.end - b.end) <= slack;
}

/* Equal fixed shares also end together. Dealings with one producer that differ by more than
 * chance rule those out. */
static bool share_a_queue(ReplayThread *const *workers, uint32_t count)
{
    uint32_t fewest = UINT32_MAX;
    uint32_t most = 0;
    for (uint32_t i = 0; i < count; i++) {
        if (workers[i]->partner != workers[0]->partner)
            return false;
        fewest = MIN(fewest, workers[i]->exchanges);
        most = MAX(most, workers[i]->exchanges);
    }
    return fewest >= MIN_EXCHANGES && most - fewest > sqrt(fewest);
}

/* As the stages of a pipeline do, or threads at a barrier. */
static bool wait_for_each_other(const Dependencies *deps, ReplayThread *const *workers,
                                uint32_t count)
{
    for (uint32_t i = 0; i < count; i++) {
        const ReplayThread *partner =
            workers[i]->exchanges >= MIN_EXCHANGES ? deps->by_id[workers[i]->partner] : NULL;
        if (partner && replay_is_busy(partner) && work_together(workers[0], partner))
            return true;
    }
    return false;
}

static void add_pool(Dependencies *deps, ReplayThread *const *workers, uint32_t count)
{
    bool is_sure = share_a_queue(workers, count);
    deps->worker_pool_count++;
    for (uint32_t i = 0; i < count; i++) {
        workers[i]->worker_pool = deps->worker_pool_count;
        workers[i]->jobs = is_sure ? workers[i]->exchanges : (double)workers[i]->running;
        workers[i]->pooled = is_sure ? IN_FEWEST | IN_LIKELY : IN_FEWEST;
        deps->rule_ns[RULE_WORKER_POOL] += is_sure ? workers[i]->running : 0;
    }
}

void infer_worker_pools(Dependencies *deps)
{
    g_autoptr(GPtrArray) workers = g_ptr_array_new();
    for (uint32_t i = 0; i < deps->threads->len; i++) {
        ReplayThread *replayed = deps->threads->pdata[i];
        if (replayed->in_query && replay_is_busy(replayed))
            g_ptr_array_add(workers, replayed);
    }
    g_ptr_array_sort(workers, by_parent_then_end);
    ReplayThread **all = (ReplayThread **)workers->pdata;
    for (uint32_t first = 0, end; first < workers->len; first = end) {
        for (end = first + 1; end < workers->len && work_together(all[first], all[end]);)
            end++;
        if (end - first > 1 && !wait_for_each_other(deps, all + first, end - first))
            add_pool(deps, all + first, end - first);
    }
}
