#include "present/timeline/wakeups.h"

enum { NEARBY = 8 };

typedef struct {
    Wakeups *wakeups;
    const History *history;
    NameTable *names;
    uint32_t *hints;        /* by waker: its interval at the wake-up looked up last */
    uint32_t **first_waits; /* beside first_woken: which of that thread's intervals was ended */
} Search;

/* The interval in which the waker ran at `time`. The next one asked for is mostly close by. */
static uint32_t find_running(Search *search, ThreadId waker, int64_t time)
{
    uint32_t count = history_count(search->history, waker);
    uint32_t *hint = &search->hints[waker];
    for (uint32_t index = *hint; index < MIN(count, *hint + NEARBY); index++) {
        Interval interval = history_interval(search->history, waker, index);
        if (interval.start > time)
            break;
        if (time < interval.end)
            return *hint = index;
    }
    return *hint = history_find(search->history, waker, time);
}

static void note_thread_wakeup(Search *search, const Interval *wait, uint32_t wait_index)
{
    const History *history = search->history;
    ThreadId waker = wait->other;
    if (waker == NO_THREAD || !history_count(history, waker))
        return;
    ThreadId **woken = &search->wakeups->first_woken[waker];
    uint32_t **waits = &search->first_waits[waker];
    if (!*woken) {
        *woken = g_new0(ThreadId, history_count(history, waker));
        *waits = g_new(uint32_t, history_count(history, waker));
    }
    uint32_t run = find_running(search, waker, wait->end);
    ThreadId rival = (*woken)[run] - 1;
    if (rival != NO_THREAD && history_interval(history, rival, (*waits)[run]).end <= wait->end)
        return;
    (*woken)[run] = wait->thread + 1;
    (*waits)[run] = wait_index;
}

static void note_wakeup(Search *search, const Interval *wait, uint32_t index)
{
    Wakeups *wakeups = search->wakeups;
    name_table_add(search->names, wait->source);
    if (wait->wake == WAKE_THREAD) {
        note_thread_wakeup(search, wait, index);
    } else if (wait->wake != WAKE_UNKNOWN) {
        Item item = {
            wait->end, wait->end, 1,
            .attributes = {.source = wait->source, .other = wait->thread, .cpu = wait->cpu}};
        g_array_append_val(wakeups->by_interrupt[wait->wake], item);
    }
}

static int by_start(const void *a, const void *b)
{
    int64_t left = ((const Item *)a)->start;
    int64_t right = ((const Item *)b)->start;
    return (left > right) - (left < right);
}

Wakeups *wakeups_new(const WaitGraph *graph, NameTable *names)
{
    const Model *model = graph_model(graph);
    const History *history = graph_history(graph);
    Wakeups *wakeups = g_new(Wakeups, 1);
    wakeups->thread_count = model_thread_count(model);
    wakeups->first_woken = g_new0(ThreadId *, wakeups->thread_count);
    wakeups->longest_waits = g_new0(StackId, wakeups->thread_count);
    wakeups->wait_stacks = g_new0(bool, stack_count(model_trace(model)->stacks));
    for (int kind = 0; kind < WAKE_KIND_COUNT; kind++)
        wakeups->by_interrupt[kind] = g_array_new(false, false, sizeof(Item));

    g_autofree uint32_t *hints = g_new0(uint32_t, wakeups->thread_count);
    g_autofree uint32_t **first_waits = g_new0(uint32_t *, wakeups->thread_count);
    Search search = {wakeups, history, names, hints, first_waits};
    for (ThreadId thread = 0; thread < wakeups->thread_count; thread++) {
        int64_t longest = 0;
        for (uint32_t i = 0, count = history_count(history, thread); i < count; i++) {
            Interval interval = graph_interval(graph, thread, i);
            wakeups->wait_stacks[interval.stack] = true;
            if (interval.stack && state_is_wait(interval.state) &&
                interval.end - interval.start > longest) {
                longest = interval.end - interval.start;
                wakeups->longest_waits[thread] = interval.stack;
            }
            if (!(interval.flags & INTERVAL_CUT && interval.end == model_span(model).end))
                note_wakeup(&search, &interval, i);
        }
    }
    for (ThreadId thread = 0; thread < wakeups->thread_count; thread++)
        g_free(first_waits[thread]);
    for (int kind = 0; kind < WAKE_KIND_COUNT; kind++)
        g_array_sort(wakeups->by_interrupt[kind], by_start);
    return wakeups;
}

void wakeups_free(Wakeups *wakeups)
{
    for (ThreadId thread = 0; thread < wakeups->thread_count; thread++)
        g_free(wakeups->first_woken[thread]);
    for (int kind = 0; kind < WAKE_KIND_COUNT; kind++)
        g_array_unref(wakeups->by_interrupt[kind]);
    g_free(wakeups->first_woken);
    g_free(wakeups->longest_waits);
    g_free(wakeups->wait_stacks);
    g_free(wakeups);
}
