#include "query/main_cause.h"

/* On a crowded CPU every thread waits through everyone's turns, so looking at them all would take
 * quadratic time. Past this many stretches, the rest is sampled at as many points. */
enum { MAX_STRETCHES = 64, MAX_HOPS = 64 };

typedef struct {
    MainCause shares[2 * MAX_STRETCHES];
    int count;
} Shares;

static void credit(Shares *all, const Stretch *stretch, int64_t ns, CauseDepth depth)
{
    const Cause *cause = &stretch->cause;
    MainCause *share = all->shares;
    while (share < all->shares + all->count &&
           (depth == DIRECT_CAUSE
                ? share->cause.thread != cause->thread
                : share->cause.name != cause->name || share->cause.kind != cause->kind))
        share++;
    if (share == all->shares + all->count)
        all->shares[all->count++] = (MainCause){*cause, stretch->waker};
    share->ns += ns;
}

/* Its span ends where any link of the chain does. */
static Stretch follow_wakers(const WaitGraph *graph, Stretch stretch, int64_t time)
{
    const History *history = graph_history(graph);
    for (int hop = 0; stretch.waker != NO_THREAD && hop < MAX_HOPS; hop++) {
        const Thread *waker = model_thread(graph_model(graph), stretch.waker);
        int64_t end = stretch.span.end;
        if (time < waker->start && waker->born && waker->parent != NO_THREAD) {
            stretch.waker = waker->parent;
        } else if (waker->observed && time >= waker->start && time < waker->end) {
            stretch =
                graph_stretch(graph, waker->id, history_find(history, waker->id, time), time, NULL);
        } else {
            stretch.waker = NO_THREAD;
            if (stretch.cause.kind == CAUSE_UNKNOWN)
                stretch.cause = cause_unknown(LABEL_WAKER_NOT_TRACED);
        }
        stretch.span.end =
            MIN(stretch.span.end, time < waker->start ? MIN(end, waker->start) : end);
    }
    return stretch;
}

static Stretch look_at(const WaitGraph *graph, const Interval *interval, uint32_t index,
                       int64_t time, CauseDepth depth)
{
    if (depth == ROOT_CAUSE)
        return follow_wakers(graph, graph_stretch(graph, interval->thread, index, time, NULL),
                             time);
    Stretch held = {.waker = NO_THREAD};
    held.cause = graph_cpu_holder(graph, interval->cpu, time, &held.span, NULL);
    return held;
}

MainCause main_cause(const WaitGraph *graph, ThreadId thread, uint32_t index, CauseDepth depth)
{
    Interval interval = graph_interval(graph, thread, index);
    int64_t length = interval.end - interval.start;
    if (depth == DIRECT_CAUSE && interval.state == STATE_RUNNING) {
        const char *name = thread_name_at(model_thread(graph_model(graph), thread), interval.end);
        return (MainCause){{name, CAUSE_CPU, .thread = thread}, NO_THREAD, length};
    }
    if (depth == DIRECT_CAUSE && (interval.state >= STATE_SLEEP || interval.site)) {
        bool by_thread = state_is_wait(interval.state) && interval.wake == WAKE_THREAD;
        return (MainCause){graph_wait_cause(graph, &interval),
                           by_thread ? interval.other : NO_THREAD, length};
    }
    Shares all;
    all.count = 0;
    int64_t time = interval.start;
    for (int i = 0; i == 0 || (i < MAX_STRETCHES && time < interval.end); i++) {
        Stretch stretch = look_at(graph, &interval, index, time, depth);
        int64_t end = MIN(MAX(stretch.span.end, time + 1), interval.end);
        credit(&all, &stretch, end - time, depth);
        time = end;
    }
    int64_t stride = (interval.end - time) / MAX_STRETCHES;
    for (int i = 0; stride && i < MAX_STRETCHES; i++) {
        Stretch stretch = look_at(graph, &interval, index, time + i * stride + stride / 2, depth);
        credit(&all, &stretch, stride, depth);
    }
    const MainCause *most = all.shares;
    for (int i = 1; i < all.count; i++)
        most = all.shares[i].ns > most->ns ? &all.shares[i] : most;
    return *most;
}
