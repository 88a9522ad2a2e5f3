/* What a thread's end means to those who wait for it. Most threads end because their work is done,
 * and then a wait for one depends on all of that work, however short the wait. But some run until
 * they are told to stop, or until their process ends around them, and hold nothing up. */
#include "graph/builder.h"

#include "graph/infer/thresholds.h"

/* The time from which the thread did no more than die. */
static int64_t dying_since(const WaitGraph *graph, const Thread *thread)
{
    Span traced = model_span(graph->model);
    int64_t work = MAX(thread->ns[STATE_RUNNING] / EXIT_WORK_PART,
                       (traced.end - traced.start) / COINCIDENCE_PART);
    int64_t since = thread->end;
    uint32_t count = history_count(graph->history, thread->id);
    for (uint32_t back = 1; back <= MIN(count, EXIT_INTERVALS); back++) {
        Interval interval = history_interval(graph->history, thread->id, count - back);
        if (interval.state == STATE_SLEEP)
            break;
        if (interval.state == STATE_RUNNING && interval.end - interval.start > work)
            return interval.end - work;
        work -= interval.state == STATE_RUNNING ? interval.end - interval.start : 0;
        since = interval.start;
    }
    return since;
}

/* The thread's time during `wait`, less its waits for a CPU. */
static int64_t time_to_stop(const History *history, ThreadId thread, Span wait)
{
    int64_t ns = wait.end - wait.start;
    uint32_t last = history_find(history, thread, wait.end);
    for (uint32_t back = 0; back <= MIN(last, EXIT_INTERVALS); back++) {
        Interval interval = history_interval(history, thread, last - back);
        if (state_wants_cpu(interval.state))
            ns -= MAX(0, MIN(interval.end, wait.end) - MAX(interval.start, wait.start));
    }
    return ns;
}

/* As a benchmark's main thread does before it tells its workers to stop. */
static bool slept_through(const WaitGraph *graph, ThreadId sleeper, uint32_t wait, int64_t life)
{
    for (uint32_t back = 1; back <= MIN(wait, EXIT_INTERVALS); back++) {
        Interval earlier = graph_interval(graph, sleeper, wait - back);
        if (earlier.wake == WAKE_TIMER && earlier.end - earlier.start > life / 2)
            return true;
    }
    return false;
}

/* A pipeline's last stage also ends just after the one before it, but because its input has. */
static bool was_fed(const WaitGraph *graph, ThreadId thread)
{
    uint32_t count = history_count(graph->history, thread);
    for (uint32_t back = 1; back <= MIN(count, EXIT_INTERVALS); back++) {
        Interval interval = graph_interval(graph, thread, count - back);
        if (interval.state == STATE_SLEEP && interval.wake == WAKE_THREAD)
            return true;
    }
    return false;
}

static void tag_waits(WaitGraph *graph, ThreadId sleeper, const int64_t *dying, int64_t earliest)
{
    for (uint32_t index = history_count(graph->history, sleeper); index-- > 0;) {
        Interval wait = graph_interval(graph, sleeper, index);
        if (wait.end < earliest)
            return;
        if (wait.wake != WAKE_THREAD || wait.end < dying[wait.other] || wait.other == sleeper)
            continue;
        /* To get a lock from a thread that is about to end is not to wait for its end. */
        if (graph_site(graph, wait.site).kind == WAIT_LOCK)
            continue;
        const Thread *waker = model_thread(graph->model, wait.other);
        int64_t life = waker->end - waker->start;
        int64_t ns = time_to_stop(graph->history, wait.other, (Span){wait.start, wait.end});
        if ((ns < life / COINCIDENCE_PART && !was_fed(graph, wait.other)) ||
            (ns < life / TIMED_STOP_PART && slept_through(graph, sleeper, index, life)))
            graph_add_tags(graph, sleeper, index, TAG_STOPPING);
        if (waker->parent == sleeper && !graph_thread(graph, wait.other)->joined) {
            graph_add_tags(graph, sleeper, index, TAG_EXIT);
            graph_thread(graph, wait.other)->joined = true;
        }
    }
}

/* Nobody waited for it, and it lasted as long as its process's first thread. */
static void find_killed(WaitGraph *graph)
{
    g_autoptr(GHashTable) leaders = g_hash_table_new(NULL, NULL);
    for (ThreadId id = 0; id < graph->threads->len; id++) {
        const Thread *thread = model_thread(graph->model, id);
        if (thread->pid == thread->tid) {
            g_hash_table_insert(leaders, GINT_TO_POINTER(thread->pid), (void *)thread);
            continue;
        }
        const Thread *leader = g_hash_table_lookup(leaders, GINT_TO_POINTER(thread->pid));
        graph_thread(graph, id)->killed =
            leader && leader->exited && thread->exited && !graph_thread(graph, id)->joined &&
            (leader->end > thread->end
                 ? time_to_stop(graph->history, leader->id, (Span){thread->end, leader->end})
                 : thread->end - leader->end) < (thread->end - thread->start) / SHUTDOWN_PART;
    }
}

void infer_exits(WaitGraph *graph)
{
    g_autofree int64_t *dying = g_new(int64_t, graph->threads->len);
    int64_t earliest = INT64_MAX;
    for (ThreadId id = 0; id < graph->threads->len; id++) {
        const Thread *thread = model_thread(graph->model, id);
        dying[id] = thread->exited && thread->observed ? dying_since(graph, thread) : INT64_MAX;
        earliest = MIN(earliest, dying[id]);
    }
    for (ThreadId id = 0; id < graph->threads->len; id++) {
        if (graph_thread(graph, id)->has & HAS_THREAD_WAKE)
            tag_waits(graph, id, dying, earliest);
    }
    find_killed(graph);
}
