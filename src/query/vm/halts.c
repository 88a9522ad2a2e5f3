#include "query/vm/halts.h"

enum { MOST_WORK = (1 << 29) - 1 };

typedef struct {
    GArray *halts;
    const GArray *spans; /* from KVM's events, or NULL */
    guint next_span;
    int64_t spans_start;
} Merge;

static Halt *last_halt(const Merge *merge)
{
    return merge->halts->len ? &g_array_index(merge->halts, Halt, merge->halts->len - 1) : NULL;
}

static void append(Merge *merge, Halt halt)
{
    const Halt *last = last_halt(merge);
    halt.start = MAX(halt.start, last ? last->resumed : 0);
    halt.woken = MAX(halt.woken, halt.start);
    halt.resumed = MAX(halt.resumed, halt.woken);
    g_array_append_val(merge->halts, halt);
}

/* Adds the halts of KVM's that begin by `time`, as polling until a sleep shows otherwise. */
static void add_spans_until(Merge *merge, int64_t time)
{
    for (; merge->spans && merge->next_span < merge->spans->len; merge->next_span++) {
        Span span = g_array_index(merge->spans, Span, merge->next_span);
        if (span.start > time)
            return;
        append(merge, (Halt){span.start, span.end, span.end, NO_THREAD, .polled = true});
    }
}

static void add_sleep(Merge *merge, const Interval *sleep, int64_t resumed)
{
    add_spans_until(merge, sleep->start);
    Halt halt = {sleep->start, sleep->end, resumed,
                 sleep->wake == WAKE_THREAD ? sleep->other : NO_THREAD,
                 .guessed_waker = (sleep->flags & INTERVAL_GUESSED_WAKER) != 0};
    Halt *around = last_halt(merge);
    if (around && around->resumed > sleep->start) {
        halt.start = around->start;
        halt.resumed = MAX(resumed, around->resumed);
        *around = halt;
        return;
    }
    /* Without kvm_exit a halt is told only at its end, which an open one does not reach. */
    halt.stalled = merge->spans && merge->spans->len && sleep->start > merge->spans_start &&
                   !(sleep->flags & (INTERVAL_OPEN_END | INTERVAL_CUT));
    append(merge, halt);
}

static void add_work(GArray *halts, guint *current, Span work)
{
    for (guint i = *current; i < halts->len; i++) {
        Halt *halt = &g_array_index(halts, Halt, i);
        int64_t next = i + 1 < halts->len ? halt[1].start : MAX_TIME;
        int64_t overlap = MIN(work.end, next) - MAX(work.start, halt->resumed);
        if (overlap > 0)
            halt->work_after = MIN(halt->work_after + overlap, MOST_WORK);
        *current = i;
        if (next >= work.end)
            return;
    }
}

GArray *find_halts(const History *history, KvmLog *log, ThreadId vcpu)
{
    Merge merge = {g_array_new(false, false, sizeof(Halt)), kvm_log_halts(log, vcpu), 0,
                   kvm_log_start(log, vcpu)};
    uint32_t count = history_count(history, vcpu);
    for (uint32_t i = 0; i < count; i++) {
        Interval interval = history_interval(history, vcpu, i);
        if (interval.state != STATE_SLEEP && !is_first_wait(&interval))
            continue;
        Interval next = i + 1 < count ? history_interval(history, vcpu, i + 1) : interval;
        add_sleep(&merge, &interval, next.state == STATE_RUNNABLE ? next.end : interval.end);
    }
    add_spans_until(&merge, MAX_TIME);

    guint current = 0;
    for (uint32_t i = 0; i < count; i++) {
        Interval interval = history_interval(history, vcpu, i);
        if (!state_wants_cpu(interval.state))
            add_work(merge.halts, &current, (Span){interval.start, interval.end});
    }
    return merge.halts;
}

guint first_halt_until(const GArray *halts, int64_t time)
{
    guint low = 0, high = halts->len;
    while (low < high) {
        guint middle = low + (high - low) / 2;
        if (g_array_index(halts, Halt, middle).resumed < time)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}
