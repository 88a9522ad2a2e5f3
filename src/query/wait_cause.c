#include "query/wait_cause.h"

#include "base/intern.h"
#include "base/units.h"

enum {
    NEARBY_INTERVALS = 24,
    SAME_LENGTH_PERCENT = 1,
    LIKE_LENGTH_PERCENT = 5,
    REGULAR_SLEEPS = 3,
    BUSY_SLEEP_RATIO = 100,
};

static const char *why_unknown(const Model *model, const Interval *wait)
{
    if (wait->flags & INTERVAL_GAP)
        return "<lost events>";
    if (wait->flags & INTERVAL_OPEN_START)
        return "<before the trace>";
    if (wait->state == STATE_UNKNOWN)
        return "<switches not recorded>";
    if ((wait->flags & INTERVAL_OPEN_END) && wait->end < model_span(model).end)
        return "<lost events>";
    if (wait->flags & INTERVAL_GUESSED_WAKER)
        return "<a timer or another program>";
    if (wait->flags & INTERVAL_NO_WAKEUP)
        return "<wake-up not recorded>";
    return wait->flags & INTERVAL_OPEN_END ? "<still waiting at the end>" : "<waker not recorded>";
}

CauseName wait_cause(const Model *model, const Interval *wait)
{
    bool waited_throughout = wait->state != STATE_UNKNOWN || wait->flags & INTERVAL_OPEN_START;
    WakeKind wake = waited_throughout && !(wait->flags & INTERVAL_GAP) ? wait->wake : WAKE_UNKNOWN;
    const char *sleeper = thread_name_at(model_thread(model, wait->thread), wait->start);
    switch (wake) {
    case WAKE_DISK:
        return (CauseName){CAUSE_DISK, wait->source ? wait->source : intern_string("<unnamed>")};
    case WAKE_TIMER:
        return (CauseName){CAUSE_TIMER, sleeper};
    case WAKE_NETWORK:
        return (CauseName){CAUSE_NETWORK, sleeper};
    case WAKE_INTERRUPT:
        return (CauseName){CAUSE_INTERRUPT,
                           wait->source ? wait->source : intern_string("<unnamed>")};
    default:
        return (CauseName){CAUSE_UNKNOWN, intern_string(why_unknown(model, wait))};
    }
}

const char *name_between_turns(const Trace *trace)
{
    return intern_string(trace->scoped && !trace->self_explaining ? "<idle or untraced>"
                                                                  : "<idle>");
}

/* Whether the trace shows that `waker` is another program's thread, and busy all the time. */
static bool is_busy_stranger(const Thread *waker, const Thread *sleeper)
{
    bool related = waker->parent == sleeper->parent || waker->parent == sleeper->id ||
                   waker->id == sleeper->parent ||
                   (waker->pid == sleeper->pid && waker->pid != NO_TID);
    return !related && waker->ns[STATE_SLEEP] < (waker->end - waker->start) / BUSY_SLEEP_RATIO;
}

Interval reviewed_interval(const History *history, ThreadId thread, uint32_t index)
{
    Interval wait = history_interval(history, thread, index);
    int64_t length = wait.end - wait.start;
    bool open = wait.flags & INTERVAL_OPEN_START;
    if (!(wait.flags & INTERVAL_GUESSED_WAKER) || wait.wake != WAKE_THREAD ||
        (wait.state != STATE_SLEEP && !open) || length < MILLISECOND)
        return wait;
    uint32_t alike = 0;
    uint32_t end = MIN(index + NEARBY_INTERVALS, history_count(history, thread));
    for (uint32_t i = index - MIN(index, NEARBY_INTERVALS); i < end; i++) {
        Interval near = history_interval(history, thread, i);
        if (near.state != STATE_SLEEP)
            continue;
        double excess = percent_of(near.end - near.start - length, length);
        bool by_timer = near.wake == WAKE_TIMER || (near.wake == WAKE_INTERRUPT && !near.source);
        if (by_timer && (open ? excess > 0 : ABS(excess) <= SAME_LENGTH_PERCENT)) {
            wait.wake = open ? WAKE_UNKNOWN : near.wake;
            wait.source = near.source;
            return wait;
        }
        alike += ABS(excess) <= LIKE_LENGTH_PERCENT;
    }
    const Model *model = history_model(history);
    if (alike >= REGULAR_SLEEPS &&
        is_busy_stranger(model_thread(model, wait.other), model_thread(model, thread)))
        wait.wake = WAKE_UNKNOWN;
    return wait;
}

static bool is_runtime(const char *module)
{
    static const char *const runtimes[] = {"libc.so",   "libc-",  "libpthread", "ld-",
                                           "libstdc++", "libc++", "[vdso]"};
    const char *slash = module ? strrchr(module, '/') : NULL;
    for (size_t i = 0; module && i < G_N_ELEMENTS(runtimes); i++) {
        if (g_str_has_prefix(slash ? slash + 1 : module, runtimes[i]))
            return true;
    }
    return false;
}

static bool is_scheduler_or_tracer(const char *function)
{
    return strstr(function, "schedule") || strstr(function, "trace") || strstr(function, "bpf_");
}

const char *waiting_function(const StackTable *stacks, StackId stack)
{
    const char *in_kernel = NULL;
    const char *in_runtime = NULL;
    for (; stack; stack = stack_caller(stacks, stack)) {
        Frame frame = stack_frame(stacks, stack);
        if (!frame.function)
            continue;
        if (!frame.kernel && !is_runtime(frame.module))
            return frame.function;
        if (!frame.kernel && !in_runtime)
            in_runtime = frame.function;
        if (frame.kernel && !in_kernel && !is_scheduler_or_tracer(frame.function))
            in_kernel = frame.function;
    }
    return in_runtime ? in_runtime : in_kernel;
}
