/* A parent that looks every so often whether its child has ended is waiting for that child, and not
 * for its timer: fio does so, and so does Python's Popen.wait() with a timeout. The sign is a long
 * series of like sleeps that stops as the child ends. A script does the same with a `sleep` command
 * for each. */
#include "graph/builder.h"

#include "base/search.h"
#include "graph/infer/thresholds.h"

enum { MAX_LATE_POLLS = 1 };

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

static void add_poll(WaitGraph *graph, const Interval *sleep, const Thread *child)
{
    InferredSpan poll = {{MAX(sleep->start, child->start), MIN(sleep->end, child->end)},
                         graph_wait_cause(graph, sleep),
                         child->id};
    poll.cause.rule = RULE_POLL_LOOP;
    if (poll.span.end > poll.span.start)
        graph_add_inferred(graph, sleep->thread, poll);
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
        if (is_like_sleep(&wait, sleep))
            add_poll(graph, &wait, child);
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
    int later = 0;
    while (later <= MAX_LATE_POLLS && step_in_series(graph, sleep, index, 1))
        later++;
    return later <= MAX_LATE_POLLS;
}

/* A process that did little but sleep once. */
typedef struct {
    ThreadId parent;
    const char *command;
    Interval sleep;
} SleepCommand;

static bool find_only_sleep(const WaitGraph *graph, const Thread *thread, Interval *sleep)
{
    if (!thread->command || !thread->exited || !thread->observed || thread->pid != thread->tid ||
        thread->parent == NO_THREAD || !(graph_thread(graph, thread->id)->has & HAS_TIMER_WAKE))
        return false;
    int64_t middle = thread->start + (thread->end - thread->start) / 2;
    *sleep = graph_wait(graph, thread->id, history_find(graph->history, thread->id, middle));
    int64_t length = sleep->end - sleep->start;
    return graph_site(graph, sleep->site).kind == WAIT_SLEEP && length == thread->ns[STATE_SLEEP] &&
           thread->ns[STATE_RUNNING] <= length / LOOK_PART;
}

static int by_parent_then_time(const void *left, const void *right)
{
    const SleepCommand *a = left;
    const SleepCommand *b = right;
    if (a->parent != b->parent)
        return a->parent < b->parent ? -1 : 1;
    return (a->sleep.start > b->sleep.start) - (a->sleep.start < b->sleep.start);
}

static bool follows_closely(const SleepCommand *earlier, const SleepCommand *later)
{
    return earlier->parent == later->parent && earlier->command == later->command &&
           later->sleep.start - earlier->sleep.end < earlier->sleep.end - earlier->sleep.start;
}

/* Finds the series whose last sleep the child ended in, or just before. */
static void explain_commands(WaitGraph *graph, const GArray *commands, const Thread *child)
{
    const SleepCommand *all = (const SleepCommand *)commands->data;
    uint32_t last = PARTITION_POINT(i, commands->len,
                                    all[i].parent != child->parent ? all[i].parent < child->parent
                                                                   : all[i].sleep.end < child->end);
    if (last == commands->len || all[last].parent != child->parent ||
        (last + 1 < commands->len && follows_closely(&all[last], &all[last + 1])))
        return;
    uint32_t first = last;
    while (first && follows_closely(&all[first - 1], &all[first]) &&
           all[first - 1].sleep.start >= child->start)
        first--;
    if (last - first + 1 < MIN_POLLS)
        return;
    for (const SleepCommand *command = all + first; command <= all + last; command++)
        add_poll(graph, &command->sleep, child);
}

static void find_polling_scripts(WaitGraph *graph)
{
    g_autoptr(GArray) commands = g_array_new(false, false, sizeof(SleepCommand));
    for (ThreadId id = 0; id < graph->threads->len; id++) {
        const Thread *thread = model_thread(graph->model, id);
        SleepCommand command = {thread->parent, thread->command};
        if (find_only_sleep(graph, thread, &command.sleep))
            g_array_append_val(commands, command);
    }
    g_array_sort(commands, by_parent_then_time);
    for (ThreadId id = 0; commands->len >= MIN_POLLS && id < graph->threads->len; id++) {
        const Thread *child = model_thread(graph->model, id);
        if (child->exited && child->observed && child->parent != NO_THREAD)
            explain_commands(graph, commands, child);
    }
}

static void find_polling_parents(WaitGraph *graph)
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

void infer_polled_children(WaitGraph *graph)
{
    find_polling_parents(graph);
    find_polling_scripts(graph);
}
