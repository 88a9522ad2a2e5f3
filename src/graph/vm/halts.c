#include "graph/vm/halts.h"

typedef struct {
    const Model *model;
    Capabilities can;
    GArray *halts;
    const GArray *spans; /* from KVM's events, or NULL */
    guint next_span;
    int64_t spans_start; /* from when on they are complete */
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
        append(merge, (Halt){span.start, span.end, span.end, .waker = NO_THREAD, .polled = true});
    }
}

/* For a sleep that no halt of KVM's covers. A halt is in the ioctl that runs the guest, and
 * kvm_vcpu_wakeup tells of it once the vCPU runs again, which the trace may not reach. */
static bool is_in_host(const Merge *merge, const Interval *sleep, int64_t resumed)
{
    const Thread *vcpu = model_thread(merge->model, sleep->thread);
    WaitKind kind = wait_site_at(model_trace(merge->model)->resources, sleep->site).kind;
    if (kind == WAIT_STOPPED || kind == WAIT_PAGE_FAULT)
        return true;
    if ((sleep->flags & (INTERVAL_OPEN_END | INTERVAL_CUT)) || resumed >= vcpu->end)
        return kind != WAIT_UNKNOWN && kind != WAIT_OTHER && !g_str_has_suffix(vcpu->name, "/TCG");
    return merge->spans && merge->spans->len && sleep->start > merge->spans_start;
}

/* kvm-pit's thread delivers a guest's timer. */
static bool is_ended_by_timer(const Merge *merge, const Interval *sleep)
{
    if (sleep->wake == WAKE_THREAD && sleep->other != NO_THREAD)
        return g_str_has_prefix(model_thread(merge->model, sleep->other)->name, "kvm-pit/");
    return sleep->wake == WAKE_TIMER ||
           (sleep->wake == WAKE_INTERRUPT && !sleep->source && !merge->can.timer_events);
}

static void add_sleep(Merge *merge, const Interval *sleep, int64_t resumed)
{
    /* kvm_vcpu_wakeup is emitted a little after the halt that it measures, which so seems to begin
     * late. No halt truly begins while its vCPU is off the CPU. */
    add_spans_until(merge, MAX(sleep->start, resumed - 1));
    bool by_interrupt = sleep->wake != WAKE_THREAD && sleep->wake != WAKE_UNKNOWN;
    bool by_timer = is_ended_by_timer(merge, sleep);
    Halt halt = {sleep->start,
                 sleep->end,
                 resumed,
                 .waker = sleep->wake == WAKE_THREAD ? sleep->other : NO_THREAD,
                 .by_timer = by_timer,
                 .by_device = by_interrupt && !by_timer,
                 .open = (sleep->flags & INTERVAL_OPEN_END) != 0,
                 .guessed_waker = (sleep->flags & INTERVAL_GUESSED_WAKER) != 0};
    Halt *around = last_halt(merge);
    if (around && around->resumed > sleep->start) {
        halt.start = MIN(around->start, sleep->start);
        halt.resumed = MAX(resumed, around->resumed);
        g_array_set_size(merge->halts, merge->halts->len - 1);
    } else {
        halt.in_host = is_in_host(merge, sleep, resumed);
    }
    append(merge, halt);
}

static void add_work(GArray *halts, guint *current, Span work)
{
    for (guint i = *current; i < halts->len; i++) {
        Halt *halt = &g_array_index(halts, Halt, i);
        int64_t next = i + 1 < halts->len ? halt[1].start : MAX_TIME;
        halt->work_after += MAX(0, MIN(work.end, next) - MAX(work.start, halt->resumed));
        *current = i;
        if (next >= work.end)
            return;
    }
}

GArray *find_halts(const History *history, KvmLog *log, ThreadId vcpu)
{
    const Model *model = history_model(history);
    Merge merge = {model,
                   model_capabilities(model),
                   g_array_new(false, false, sizeof(Halt)),
                   kvm_log_halts(log, vcpu),
                   0,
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
