/* The cause of each moment of an interval. This is the one place that names it. */
#include "graph/builder.h"

#include "base/intern.h"
#include "base/search.h"
#include "event/sockets.h"

static const char *name_at(const WaitGraph *graph, ThreadId thread, int64_t time)
{
    return thread_name_at(model_thread(graph->model, thread), time);
}

static void narrow(Span *span, Span within)
{
    span->start = MAX(span->start, within.start);
    span->end = MIN(span->end, within.end);
}

static Label why_unknown(const Model *model, const Interval *wait)
{
    if (wait->flags & INTERVAL_GAP)
        return LABEL_LOST_EVENTS;
    if (wait->flags & INTERVAL_OPEN_START)
        return LABEL_BEFORE_TRACE;
    if (wait->state == STATE_UNKNOWN)
        return LABEL_NO_SWITCHES;
    if ((wait->flags & INTERVAL_OPEN_END) && wait->end < model_span(model).end)
        return LABEL_LOST_EVENTS;
    if (wait->flags & INTERVAL_GUESSED_WAKER)
        return LABEL_TIMER_OR_PROGRAM;
    if (wait->flags & INTERVAL_NO_WAKEUP)
        return LABEL_NO_WAKEUP;
    return wait->flags & INTERVAL_OPEN_END ? LABEL_STILL_WAITING : LABEL_NO_WAKER;
}

/* What ended it says nothing of time in which it may not have been waiting. */
static WakeKind trusted_wake(const Interval *wait)
{
    bool waited_throughout = wait->state != STATE_UNKNOWN || wait->flags & INTERVAL_OPEN_START;
    return waited_throughout && !(wait->flags & INTERVAL_GAP) ? wait->wake : WAKE_UNKNOWN;
}

static const char *or_unnamed(const char *name)
{
    return name ? name : label_name(LABEL_UNNAMED);
}

static const char *limit_name(const WaitGraph *graph, WaitSiteId site)
{
    const char *limit = or_unnamed(graph_site(graph, site).call);
    Resource resource = graph_resource(graph, site);
    return resource.kind == RESOURCE_CGROUP ? intern_printf("%s of %s", limit, resource.name)
                                            : limit;
}

/* Some waits are explained by what the sleeper asked for, whatever ended them. */
static bool name_by_site(const WaitGraph *graph, const Interval *wait, Cause *cause)
{
    switch (graph_site(graph, wait->site).kind) {
    case WAIT_LIMIT:
        cause->kind = CAUSE_LIMIT;
        cause->name = limit_name(graph, wait->site);
        return true;
    case WAIT_STOPPED:
        cause->kind = CAUSE_STOPPED;
        cause->name = name_at(graph, wait->thread, wait->start);
        return true;
    case WAIT_LOCK:
        cause->kind = CAUSE_LOCK;
        cause->name = or_unnamed(graph_resource(graph, wait->site).name);
        return wait->wake != WAKE_DISK;
    default:
        return false;
    }
}

/* A socket's timeout is no deliberate sleep: the peer did not answer. But an event loop polls its
 * listener, its clients or a pair of its own only so that it can be woken early. */
static bool is_socket_timeout(const WaitGraph *graph, const Interval *wait)
{
    WaitKind kind = graph_site(graph, wait->site).kind;
    Resource socket = graph_resource(graph, wait->site);
    if (kind == WAIT_POLL)
        return is_peer(socket) && !g_str_has_prefix(socket.name, "socket:[");
    return socket.kind == RESOURCE_SOCKET &&
           (kind == WAIT_READ || kind == WAIT_WRITE || kind == WAIT_CONNECT);
}

/* A thread that asked to sleep did so, also where the trace does not show its timer. */
static bool is_sleep_with_unseen_end(const WaitGraph *graph, const Interval *wait)
{
    return graph_site(graph, wait->site).kind == WAIT_SLEEP && !(wait->flags & INTERVAL_GAP) &&
           (wait->wake == WAKE_UNKNOWN || (wait->wake == WAKE_INTERRUPT && !wait->source));
}

Cause graph_wait_cause(const WaitGraph *graph, const Interval *wait)
{
    Cause cause = {.thread = wait->thread, .site = wait->site, .stack = wait->stack};
    if (wait->site && !(wait->flags & INTERVAL_GAP) && name_by_site(graph, wait, &cause))
        return cause;
    WakeKind wake = is_sleep_with_unseen_end(graph, wait) ? WAKE_TIMER : trusted_wake(wait);
    switch (wake) {
    case WAKE_DISK:
    case WAKE_INTERRUPT:
        cause.kind = wake == WAKE_DISK ? CAUSE_DISK : CAUSE_INTERRUPT;
        cause.name = or_unnamed(wait->source);
        break;
    case WAKE_TIMER:
    case WAKE_NETWORK:
        if (wake == WAKE_TIMER && is_socket_timeout(graph, wait))
            cause.rule = RULE_UNANSWERED;
        cause.kind = wake == WAKE_NETWORK || cause.rule ? CAUSE_NETWORK : CAUSE_TIMER;
        cause.name = name_at(graph, wait->thread, wait->start);
        break;
    default:
        cause.kind = CAUSE_UNKNOWN;
        cause.name = label_name(why_unknown(graph->model, wait));
    }
    return cause;
}

/* The span of `inferred` that holds `time`, or NULL. `same` is how long that is so. */
static const InferredSpan *inferred_at(const GArray *inferred, int64_t time, Span *same)
{
    const InferredSpan *spans = (const InferredSpan *)inferred->data;
    uint32_t next = PARTITION_POINT(i, inferred->len, spans[i].span.end <= time);
    if (next < inferred->len && spans[next].span.start <= time) {
        *same = spans[next].span;
        return &spans[next];
    }
    *same = (Span){next ? spans[next - 1].span.end : 0,
                   next < inferred->len ? spans[next].span.start : INT64_MAX};
    return NULL;
}

/* What a thread that ends a wait is not the cause of: WAKE_THREAD if it is. */
static WakeKind wake_behind_thread(const WaitGraph *graph, const Interval *wait)
{
    WaitKind kind = graph_site(graph, wait->site).kind;
    const GArray *inferred = graph_thread(graph, wait->thread)->inferred;
    Span same;
    if (kind == WAIT_LIMIT || kind == WAIT_STOPPED ||
        (inferred && inferred_at(inferred, wait->start + (wait->end - wait->start) / 2, &same)))
        return WAKE_UNKNOWN;
    /* A runtime's monitor only passes on what a timer has told it. */
    return model_thread(graph->model, wait->other)->role == ROLE_MONITOR ? WAKE_TIMER : WAKE_THREAD;
}

Interval graph_wait(const WaitGraph *graph, ThreadId thread, uint32_t index)
{
    Repetition whole = {index, index};
    if (graph_tags(graph, thread, index) & TAG_REPEATED) {
        const GArray *all = graph_thread(graph, thread)->repetitions;
        const Repetition *repetitions = (const Repetition *)all->data;
        whole = repetitions[PARTITION_POINT(i, all->len, repetitions[i].last < index)];
    }
    Interval wait = graph_interval(graph, thread, whole.last);
    if (whole.first != whole.last)
        wait.start = history_span(graph->history, thread, whole.first).start;
    if (wait.wake == WAKE_THREAD)
        wait.wake = wake_behind_thread(graph, &wait);
    return wait;
}

static void explain_wait(const WaitGraph *graph, const Interval *wait, Stretch *stretch)
{
    stretch->cause = graph_wait_cause(graph, wait);
    if (trusted_wake(wait) == WAKE_THREAD && wait->other != wait->thread)
        stretch->waker = wait->other;
    if (stretch->cause.rule)
        return;
    if (wait->site && wait->site >= graph->first_guessed_site)
        stretch->cause.rule = RULE_TURN_TAKING;
    else if (stretch->tags & TAG_REPEATED)
        stretch->cause.rule = RULE_TIMED_WAIT;
    else if (stretch->tags & TAG_WAKER_MASK && stretch->cause.kind != CAUSE_UNKNOWN)
        stretch->cause.rule = RULE_GUESSED_WAKER;
}

static void explain_run(const WaitGraph *graph, const Interval *run, int64_t time, Stretch *stretch)
{
    Span same;
    const char *handler = interrupt_at(graph->interrupts, run->cpu, time, &same);
    narrow(&stretch->span, same);
    if (handler) {
        stretch->cause = (Cause){handler, CAUSE_INTERRUPT, .thread = NO_THREAD};
        return;
    }
    const GArray *names = model_thread(graph->model, run->thread)->names;
    const Naming *namings = (const Naming *)names->data;
    uint32_t next = PARTITION_POINT(i, names->len, i == 0 || namings[i].since <= time);
    narrow(&stretch->span, (Span){next > 1 ? namings[next - 1].since : 0,
                                  next < names->len ? namings[next].since : INT64_MAX});
    stretch->cause = (Cause){name_at(graph, run->thread, time), CAUSE_CPU, .thread = run->thread};
}

Cause graph_cpu_holder(const WaitGraph *graph, uint32_t cpu, int64_t time, Span *held,
                       uint32_t *near)
{
    const Trace *trace = model_trace(graph->model);
    *held = (Span){0, INT64_MAX};
    if (cpu >= trace->cpus)
        return (Cause){label_name(LABEL_UNNAMED), CAUSE_RUNQUEUE, .thread = NO_THREAD};
    const History *history = graph->history;
    uint32_t count = history_turn_count(history, cpu);
    uint32_t index = PARTITION_POINT_NEAR(i, count, near ? near[cpu] : 0,
                                          history_turn(history, cpu, i).end <= time);
    if (near)
        near[cpu] = index;
    if (index < count) {
        Turn turn = history_turn(history, cpu, index);
        if (turn.start <= time) {
            *held = (Span){turn.start, turn.end};
            return (Cause){name_at(graph, turn.thread, turn.end - 1), CAUSE_RUNQUEUE,
                           .thread = turn.thread};
        }
        held->end = turn.start;
    }
    if (index)
        held->start = history_turn(history, cpu, index - 1).end;
    bool sees_all = !trace->scoped || trace->has_wake_causes;
    return (Cause){label_name(sees_all ? LABEL_IDLE : LABEL_IDLE_OR_UNTRACED), CAUSE_RUNQUEUE,
                   .thread = NO_THREAD};
}

static void explain_queue(const WaitGraph *graph, const Interval *queue, uint32_t index,
                          int64_t time, uint32_t *near, Stretch *stretch)
{
    if (graph_site(graph, queue->site).kind == WAIT_LIMIT) {
        stretch->cause = graph_wait_cause(graph, queue);
        return;
    }
    Span held;
    stretch->cause = graph_cpu_holder(graph, queue->cpu, time, &held, near);
    narrow(&stretch->span, held);
    if (stretch->tags & TAG_THROTTLED && stretch->cause.thread == NO_THREAD) {
        stretch->cause =
            (Cause){label_name(LABEL_CPU_QUOTA), CAUSE_LIMIT, RULE_CPU_QUOTA, queue->thread};
    } else if (queue->state == STATE_RUNNABLE && index) {
        /* Getting going again is part of the price of the wait before. */
        Interval wait = history_interval(graph->history, queue->thread, index - 1);
        stretch->cause.site = wait.site;
        stretch->cause.stack = wait.stack;
    }
}

Cause graph_runnable_cause(const WaitGraph *graph, const Interval *interval, uint32_t index,
                           int64_t time, uint32_t *near, Span *same)
{
    Stretch stretch = {.span = {interval->start, interval->end},
                       .tags = graph_tags(graph, interval->thread, index)};
    if (interval->state == STATE_RUNNING)
        explain_run(graph, interval, time, &stretch);
    else
        explain_queue(graph, interval, index, time, near, &stretch);
    *same = stretch.span;
    return stretch.cause;
}

Stretch graph_stretch(const WaitGraph *graph, ThreadId thread, uint32_t index, int64_t time,
                      uint32_t *near)
{
    Interval interval = graph_wait(graph, thread, index);
    Span whole = {interval.start, interval.end};
    Stretch stretch = {.span = whole,
                       .waker = NO_THREAD,
                       .whole = whole,
                       .waker_stack = interval.waker_stack,
                       .state = interval.state,
                       .wake = interval.wake,
                       .flags = interval.flags,
                       .tags = graph_tags(graph, thread, index)};
    const GArray *inferred = graph_thread(graph, thread)->inferred;
    const InferredSpan *by_rule = inferred ? inferred_at(inferred, time, &whole) : NULL;
    narrow(&stretch.span, whole);
    if (by_rule) {
        stretch.cause = by_rule->cause;
        stretch.waker = by_rule->waker;
        stretch.whole = stretch.span;
    } else if (interval.state == STATE_RUNNING) {
        explain_run(graph, &interval, time, &stretch);
    } else if (state_wants_cpu(interval.state)) {
        explain_queue(graph, &interval, index, time, near, &stretch);
    } else {
        explain_wait(graph, &interval, &stretch);
    }
    return stretch;
}
