/* A parent that looks every so often whether its child has ended is waiting for that child, and not
 * for its timer: fio does so, and so does Python's Popen.wait() with a timeout. The sign is a long
 * series of like sleeps that stops as the child ends. */
#include "graph/builder.h"

#include "graph/infer/thresholds.h"

static bool is_like_sleep(const Interval *wait, const Interval *sleep)
{
    return wait->wake == WAKE_TIMER && wait->site == sleep->site &&
           (wait->stack == sleep->stack || !wait->stack || !sleep->stack);
}

/* Steps from the sleep `*index` to the next of its series in `direction`, if there is one. A look
 * may meet a lock, such as the GIL. */
static bool step_in_series(const WaitGraph *graph, const Interval *sleep, uint32_t *index,
                           int direction)
{
    uint32_t count = history_count(graph->history, sleep->thread);
    Span slept = history_span(graph->history, sleep->thread, *index);
    int64_t work = 0;
    for (uint32_t at = *index + direction; at < count; at += direction) {
        Interval next = graph_wait(graph, sleep->thread, at);
        work += next.state == STATE_RUNNING ? next.end - next.start : 0;
        if (work > (slept.end - slept.start) / LOOK_PART)
            break;
        if (next.state < STATE_SLEEP || graph_site(graph, next.site).kind == WAIT_LOCK)
            continue;
        if (!is_like_sleep(&next, sleep))
            break;
        *index = at;
        return true;
    }
    return false;
}

/* A child that sleeps as its parent does shares the parent's job, and one that the parent keeps
 * waking is fed by it. Either ends with the series for that reason. */
static bool keeps_step_with(const WaitGraph *graph, const Thread *child, const Interval *sleep,
                            uint32_t sleeps)
{
    int64_t period = sleep->end - sleep->start;
    uint32_t in_step = 0;
    for (uint32_t index = 0; index < history_count(graph->history, child->id); index++) {
        Interval wait = graph_interval(graph, child->id, index);
        if (wait.wake == WAKE_TIMER)
            in_step += ABS(wait.end - wait.start - period) < period / LOOK_PART;
        else if (wait.wake == WAKE_THREAD && wait.other == child->parent)
            in_step += graph_site(graph, wait.site).kind != WAIT_LOCK;
    }
    return in_step > sleeps / 2;
}

static void explain_series(WaitGraph *graph, const Thread *child, const Interval *sleep,
                           uint32_t last)
{
    uint32_t first = last;
    uint32_t sleeps = 1;
    uint32_t during_child = 1;
    for (; step_in_series(graph, sleep, &first, -1); sleeps++)
        during_child += history_span(graph->history, child->parent, first).end > child->start;
    if (during_child < MIN_POLLS || during_child < sleeps / 2 ||
        keeps_step_with(graph, child, sleep, during_child))
        return;
    graph_thread(graph, child->id)->killed = false;
    for (uint32_t index = first; index <= last; index++) {
        Interval wait = graph_wait(graph, child->parent, index);
        InferredSpan poll = {{MAX(wait.start, child->start), MIN(wait.end, child->end)},
                             graph_wait_cause(graph, &wait),
                             child->id};
        poll.cause.rule = RULE_POLL_LOOP;
        if (is_like_sleep(&wait, sleep) && poll.span.end > poll.span.start)
            graph_add_inferred(graph, child->parent, poll);
    }
}

/* What a child has done may be seen only at the look after the next. */
static bool find_last_sleep(const WaitGraph *graph, const Thread *child, Interval *sleep,
                            uint32_t *index)
{
    *index = history_find(graph->history, child->parent, child->end);
    *sleep = graph_wait(graph, child->parent, *index);
    for (int back = 0; back < LOOK_INTERVALS && sleep->state < STATE_SLEEP && *index; back++)
        *sleep = graph_wait(graph, child->parent, --*index);
    if (sleep->wake != WAKE_TIMER || graph_site(graph, sleep->site).kind == WAIT_LOCK ||
        child->end - sleep->end > sleep->end - sleep->start)
        return false;
    return !step_in_series(graph, sleep, index, 1) || !step_in_series(graph, sleep, index, 1);
}

void infer_polled_children(WaitGraph *graph)
{
    typedef struct {
        const Thread *child; /* the busiest of those that end with it */
        Interval sleep;
        uint32_t last;
    } SeriesEnd;
    g_auto(KeyedArray) ends;
    keyed_array_init(&ends, sizeof(uint32_t[2]), sizeof(SeriesEnd));
    for (ThreadId id = 0; id < graph->threads->len; id++) {
        SeriesEnd end = {model_thread(graph->model, id)};
        const Thread *child = end.child;
        if (!child->exited || !child->observed || child->parent == NO_THREAD ||
            !(graph_thread(graph, child->parent)->has & HAS_TIMER_WAKE) ||
            !find_last_sleep(graph, child, &end.sleep, &end.last))
            continue;
        SeriesEnd *known =
            keyed_array_get(&ends, SeriesEnd, ((uint32_t[]){child->parent, end.last}));
        if (!known->child || thread_active_ns(child) > thread_active_ns(known->child))
            *known = end;
    }
    for (uint32_t i = 0; i < ends.keys.count; i++) {
        const SeriesEnd *end = keyed_array_at(&ends, SeriesEnd, i);
        explain_series(graph, end->child, &end->sleep, end->last);
    }
}
