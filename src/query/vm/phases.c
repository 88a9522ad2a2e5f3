#include "query/vm/phases.h"

Phase phase_before_start(const WaitGraph *graph, ThreadId vcpu)
{
    return (Phase){graph, vcpu_waits(graph_vms(graph), vcpu)};
}

/* Shortens the phase to where being in the span changes. */
static bool is_within(Phase *phase, Span span, int64_t time)
{
    phase->end = MIN(phase->end, span.start > time ? span.start : span.end);
    return span.start <= time;
}

static const RequestWait *find_wait(Phase *phase, int64_t time)
{
    for (const GArray *waits = phase->vcpu->waits; phase->next_wait < waits->len;
         phase->next_wait++) {
        const RequestWait *wait = &g_array_index(waits, RequestWait, phase->next_wait);
        if (wait->end > time)
            return is_within(phase, (Span){wait->start, wait->end}, time) ? wait : NULL;
    }
    return NULL;
}

static const Halt *find_halt(Phase *phase, int64_t time)
{
    for (const Halt *halt; (halt = halt_at(phase->vcpu->halts, phase->next_halt));
         phase->next_halt++) {
        if (halt->resumed > time)
            return is_within(phase, (Span){halt->start, halt->resumed}, time) ? halt : NULL;
    }
    return NULL;
}

static bool find_interval(Phase *phase, int64_t time)
{
    const History *history = graph_history(phase->graph);
    phase->end = INT64_MAX;
    while (phase->interval.end <= time) {
        if (phase->next_interval == history_count(history, phase->vcpu->thread))
            return false;
        phase->interval = history_interval(history, phase->vcpu->thread, phase->next_interval++);
    }
    return is_within(phase, (Span){phase->interval.start, phase->interval.end}, time);
}

static bool is_unseen(const Interval *interval)
{
    return interval->state == STATE_UNKNOWN && !is_first_wait(interval);
}

static bool is_halted(const Phase *phase)
{
    return phase->halt && !state_wants_cpu(phase->interval.state) &&
           phase->interval.state != STATE_BLOCKED;
}

static Rank rank_of(const Phase *phase)
{
    const VcpuWaits *vcpu = phase->vcpu;
    if (is_unseen(&phase->interval))
        return phase->interval.flags & INTERVAL_GAP ? RANK_LOST : RANK_UNANSWERED;
    if (phase->wait && phase->wait->request->kind != REQUEST_UNANSWERED)
        return phase->wait->request->kind < REQUEST_UNANSWERED ? RANK_WAITING : RANK_DOUBTFUL;
    if (phase->wait)
        return RANK_UNANSWERED;
    if (is_halted(phase) && phase->halt->woken <= vcpu->started)
        return RANK_STARTING;
    if (is_halted(phase))
        return phase->halt->in_host ? RANK_WORKING : RANK_IDLE;
    /* By the work that the vCPU is in, or that follows its halt. */
    const Halt *before = phase->halt ? phase->halt : halt_at(vcpu->halts, phase->next_halt - 1);
    return before && is_brief(vcpu->vm, before, before->work_after) ? RANK_BRIEF : RANK_WORKING;
}

void phase_advance(Phase *phase, int64_t time)
{
    bool exists = find_interval(phase, time);
    phase->wait = exists && !is_unseen(&phase->interval) ? find_wait(phase, time) : NULL;
    phase->halt = exists && !phase->wait ? find_halt(phase, time) : NULL;
    phase->rank = exists ? rank_of(phase) : RANK_ABSENT;
}

static bool is_throttled(const Phase *phase)
{
    return graph_site(phase->graph, phase->interval.site).kind == WAIT_LIMIT ||
           graph_tags(phase->graph, phase->vcpu->thread, phase->next_interval - 1) & TAG_THROTTLED;
}

Cause phase_cause(const Phase *phase, int64_t time, HolderDetail detail, int64_t *end)
{
    const WaitGraph *graph = phase->graph;
    const Interval *interval = &phase->interval;
    if (phase->rank == RANK_ABSENT)
        return vm_label_cause(VM_ABSENT);
    if (phase->wait)
        return request_cause(graph, phase->wait->request);
    if (is_unseen(interval))
        return graph_wait_cause(graph, interval);
    if (is_halted(phase))
        return halt_cause(graph, phase->vcpu, phase->halt, interval);
    if (interval->state == STATE_BLOCKED)
        return blocked_vcpu_cause(graph, interval);
    if (state_wants_cpu(interval->state) && detail == WITHOUT_HOLDERS && !is_throttled(phase))
        return vm_label_cause(VM_UNTRACED_HOLDER);
    uint32_t index = phase->next_interval - 1;
    Stretch stretch;
    if (interval->state < STATE_SLEEP)
        stretch.cause =
            graph_runnable_cause(graph, interval, index, time, phase->near_turns, &stretch.span);
    else
        stretch = graph_stretch(graph, interval->thread, index, time, phase->near_turns);
    *end = MIN(*end, stretch.span.end);
    Cause cause = stretch.cause;
    cause.stack = 0; /* the VMM's call that runs the guest says nothing */
    if (cause.kind == CAUSE_RUNQUEUE &&
        (cause.thread == NO_THREAD || cause.thread == interval->thread))
        return vm_label_cause(cause.name == label_name(LABEL_IDLE) ? VM_WAKEUP_LATENCY
                                                                   : VM_UNTRACED_HOLDER);
    /* A vCPU has its VMM's name until it takes its own. */
    if (cause.kind == CAUSE_CPU || cause.kind == CAUSE_RUNQUEUE)
        cause = (Cause){model_thread(graph_model(graph), cause.thread)->name, cause.kind,
                        .thread = cause.thread};
    return cause;
}
