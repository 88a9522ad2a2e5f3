/* A timed wait for a lock can time out and find the lock free, as Python's for the GIL and Java's
 * for a monitor often do. No wake-up shows who held it. It is taken to be whoever ended the nearest
 * wait of that thread for that lock, if that one was there and not itself waiting for the lock. */
#include "graph/builder.h"

#include "graph/infer/thresholds.h"

static bool waits_for(const WaitGraph *graph, const Interval *wait, ResourceId lock)
{
    WaitSite site = graph_site(graph, wait->site);
    return site.kind == WAIT_LOCK && site.resource == lock;
}

static bool may_have_held(const WaitGraph *graph, ThreadId id, const Interval *timeout,
                          ResourceId lock)
{
    const Thread *thread = model_thread(graph->model, id);
    if (!thread->observed || thread->start > timeout->start || thread->end < timeout->end)
        return false;
    int64_t middle = timeout->start + (timeout->end - timeout->start) / 2;
    Interval meanwhile =
        history_interval(graph->history, id, history_find(graph->history, id, middle));
    return !waits_for(graph, &meanwhile, lock);
}

static ThreadId find_holder(const WaitGraph *graph, const Interval *timeout, uint32_t index)
{
    ResourceId lock = graph_site(graph, timeout->site).resource;
    uint32_t count = history_count(graph->history, timeout->thread);
    for (uint32_t distance = 1; distance <= HOLDER_SEARCH_INTERVALS; distance++) {
        uint32_t neighbours[] = {index + distance, index - distance};
        for (size_t i = 0; i < G_N_ELEMENTS(neighbours); i++) {
            if (neighbours[i] >= count)
                continue;
            Interval near = graph_interval(graph, timeout->thread, neighbours[i]);
            if (near.wake == WAKE_THREAD && waits_for(graph, &near, lock) &&
                may_have_held(graph, near.other, timeout, lock))
                return near.other;
        }
    }
    return NO_THREAD;
}

void infer_lock_holders(WaitGraph *graph)
{
    for (ThreadId id = 0; id < graph->threads->len; id++) {
        const GraphThread *thread = graph_thread(graph, id);
        if (!(thread->has & HAS_SITE) || !(thread->has & HAS_TIMER_WAKE) || thread->inferred)
            continue;
        for (uint32_t index = 0; index < history_count(graph->history, id); index++) {
            Interval wait = graph_wait(graph, id, index);
            if (wait.wake != WAKE_TIMER || graph_site(graph, wait.site).kind != WAIT_LOCK)
                continue;
            InferredSpan held = {{wait.start, wait.end},
                                 graph_wait_cause(graph, &wait),
                                 find_holder(graph, &wait, index)};
            held.cause.rule = RULE_LOCK_HOLDER;
            if (held.waker != NO_THREAD)
                graph_add_inferred(graph, id, held);
        }
    }
}
