/* A wait that times out and is at once repeated is one wait, and what ends the last explains them
 * all: curl polls a socket each second, and Python waits for the GIL 5 ms at a time.
 *
 * The danger is a thread that uses the timeout as a sleep, then sends a request and waits for the
 * reply. So, but for a lock, the waits are not joined if it woke anybody in between, nor if a reply
 * from outside the machine comes at once after the timeout, or habitually after exactly one. */
#include "graph/builder.h"

#include "base/compare.h"
#include "base/search.h"
#include "graph/infer/thresholds.h"

/* Timeouts in a row. */
typedef struct {
    uint32_t first, count;
    Interval last;
} Series;

typedef struct {
    Repetition waits;
    bool may_be_reply; /* one timeout, and then something from outside */
} Candidate;

static bool has_timeouts(const WaitGraph *graph, ThreadId thread)
{
    return graph_thread(graph, thread)->has & HAS_TIMER_WAKE;
}

/* By thread, the times at which it woke others, in order. Only for those with timeouts. */
static GPtrArray *find_wakeups(const WaitGraph *graph)
{
    GPtrArray *wakeups = g_ptr_array_new_with_free_func((GDestroyNotify)g_array_unref);
    g_autoptr(GArray) none = g_array_new(false, false, sizeof(int64_t));
    for (ThreadId id = 0; id < graph->threads->len; id++)
        g_ptr_array_add(wakeups, has_timeouts(graph, id)
                                     ? g_array_new(false, false, sizeof(int64_t))
                                     : g_array_ref(none));
    for (ThreadId id = 0; id < graph->threads->len; id++) {
        if (!(graph_thread(graph, id)->has & HAS_THREAD_WAKE))
            continue;
        for (uint32_t index = 0; index < history_count(graph->history, id); index++) {
            Interval wait = graph_interval(graph, id, index);
            if (wait.wake == WAKE_THREAD && has_timeouts(graph, wait.other))
                g_array_append_val((GArray *)wakeups->pdata[wait.other], wait.end);
        }
    }
    for (guint id = 0; id < wakeups->len; id++)
        g_array_sort(wakeups->pdata[id], compare_times);
    return wakeups;
}

static bool woke_any(const GArray *wakeups, Span span)
{
    const int64_t *times = (const int64_t *)wakeups->data;
    uint32_t next = PARTITION_POINT(i, wakeups->len, times[i] < span.start);
    return next < wakeups->len && times[next] <= span.end;
}

/* A poll's resource is known only once something is ready, so the last may differ in that. */
static bool is_same_call(const WaitGraph *graph, const Interval *timeout, const Interval *next)
{
    WaitSite a = graph_site(graph, timeout->site);
    WaitSite b = graph_site(graph, next->site);
    if (a.kind == WAIT_LOCK)
        return b.kind == WAIT_LOCK && a.resource == b.resource;
    return a.kind == b.kind && a.call == b.call && a.kind != WAIT_SLEEP && a.kind != WAIT_LIMIT &&
           (a.resource == b.resource || a.kind == WAIT_POLL) && (b.timed || !a.timed);
}

static bool ends_series(const WaitGraph *graph, const Series *series, const Interval *wait)
{
    WaitKind kind = graph_site(graph, wait->site).kind;
    int64_t timeout = series->last.end - series->last.start;
    if (wait->wake == WAKE_UNKNOWN)
        return false;
    if (kind == WAIT_UNKNOWN)
        return series->count >= MIN_UNNAMED_SLEEPS && wait->wake == WAKE_THREAD &&
               wait->end - wait->start <= timeout;
    return wait->wake == WAKE_THREAD || series->count > 1 ||
           wait->end - wait->start > timeout / PROMPT_REPLY_PART;
}

static void find_candidates(const WaitGraph *graph, ThreadId thread, const GArray *wakeups,
                            GArray *candidates)
{
    Series series = {0};
    int64_t work = 0;
    for (uint32_t index = 0; index < history_count(graph->history, thread); index++) {
        Interval wait = graph_interval(graph, thread, index);
        if (wait.state == STATE_RUNNING)
            work += wait.end - wait.start;
        if (wait.state < STATE_SLEEP)
            continue;
        const Interval *last = &series.last;
        bool repeats = series.count && work <= (last->end - last->start) / LOOK_PART &&
                       is_same_call(graph, last, &wait) &&
                       (graph_site(graph, wait.site).kind == WAIT_LOCK ||
                        !woke_any(wakeups, (Span){last->end, wait.start}));
        work = 0;
        if (wait.wake == WAKE_TIMER) {
            series =
                repeats ? (Series){series.first, series.count + 1, wait} : (Series){index, 1, wait};
            continue;
        }
        if (repeats && ends_series(graph, &series, &wait)) {
            Candidate found = {{series.first, index},
                               series.count == 1 && wait.wake != WAKE_THREAD};
            g_array_append_val(candidates, found);
        }
        series.count = 0;
    }
}

static void join_waits(WaitGraph *graph, ThreadId thread, const GArray *candidates)
{
    const Candidate *all = (const Candidate *)candidates->data;
    uint32_t replies = 0;
    for (guint i = 0; i < candidates->len; i++)
        replies += all[i].may_be_reply;
    bool is_habit = replies >= HABIT_COUNT && replies > candidates->len / 2;
    GArray *repetitions = g_array_new(false, false, sizeof(Repetition));
    for (guint i = 0; i < candidates->len; i++) {
        if (is_habit && all[i].may_be_reply)
            continue;
        g_array_append_val(repetitions, all[i].waits);
        for (uint32_t index = all[i].waits.first; index <= all[i].waits.last; index++)
            graph_add_tags(graph, thread, index, TAG_REPEATED);
    }
    graph_thread(graph, thread)->repetitions = repetitions;
}

void infer_timed_waits(WaitGraph *graph)
{
    g_autoptr(GPtrArray) wakeups = NULL;
    g_autoptr(GArray) candidates = g_array_new(false, false, sizeof(Candidate));
    for (ThreadId id = 0; id < graph->threads->len; id++) {
        if (!has_timeouts(graph, id))
            continue;
        /* Listing the wake-ups takes a pass over the whole trace, so it is put off until needed. */
        if (!wakeups) {
            g_autoptr(GArray) none = g_array_new(false, false, sizeof(int64_t));
            find_candidates(graph, id, none, candidates);
            if (!candidates->len)
                continue;
            wakeups = find_wakeups(graph);
        }
        g_array_set_size(candidates, 0);
        find_candidates(graph, id, wakeups->pdata[id], candidates);
        if (candidates->len)
            join_waits(graph, id, candidates);
    }
}
