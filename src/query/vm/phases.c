#include "query/vm/phases.h"

#include "base/intern.h"

PhaseNames phase_names(void)
{
    return (PhaseNames){
        .idle = intern_string("<guest idle>"),
        .idle_or_waiting = intern_string("<guest idle or waiting>"),
        .overdue = intern_string("<unanswered request>"),
        .stalled = intern_string("<held up in the host>"),
        .latency = intern_string("<wake-up latency>"),
        .unseen_holder = intern_string("<untraced tasks>"),
        .starting = intern_string("<VM start-up>"),
        .paused = intern_string("<paused>"),
        .unnamed = intern_string("<unnamed>"),
        .absent = intern_string("<no vCPU>"),
    };
}

PhaseCursor phase_cursor(const WaitGraph *graph, const VmWaits *vm_waits, ThreadId vcpu,
                         const PhaseNames *names)
{
    return (PhaseCursor){graph, vm_waits, vcpu_waits(vm_waits, vcpu), names,
                         model_capabilities(vm_waits->model).wakers};
}

static Cause labelled(CauseKind kind, const char *label)
{
    return (Cause){label, kind, .thread = NO_THREAD};
}

/* The first turn that ends after `time` on the CPU that the vCPU wants. */
static Turn turn_from(PhaseCursor *cursor, int64_t time)
{
    const History *history = cursor->vm_waits->history;
    uint16_t cpu = cursor->interval.cpu;
    if (cursor->turn_for != cursor->next_interval)
        cursor->turn = history_find_turn(history, cpu, time);
    cursor->turn_for = cursor->next_interval;
    for (; cursor->turn < history_turn_count(history, cpu); cursor->turn++) {
        Turn turn = history_turn(history, cpu, cursor->turn);
        if (turn.end > time)
            return turn;
    }
    return (Turn){INT64_MAX};
}

Phase holder_at(PhaseCursor *cursor, int64_t time, ThreadId *holder)
{
    const VmWaits *vm_waits = cursor->vm_waits;
    const Interval *wait = &cursor->interval;
    Phase phase = {wait->end, .cause = labelled(CAUSE_RUNQUEUE, cursor->names->unseen_holder)};
    *holder = NO_THREAD;
    if (wait->cpu == NO_CPU)
        return phase;
    Turn turn = turn_from(cursor, time);
    phase.end = MIN(phase.end, turn.start > time ? turn.start : turn.end);
    if (turn.start <= time && turn.thread != wait->thread) {
        *holder = phase.cause.thread = turn.thread;
        phase.cause.name = model_thread(vm_waits->model, turn.thread)->name;
    } else if (!model_trace(vm_waits->model)->scoped) {
        phase.cause.name = cursor->names->latency;
    }
    return phase;
}

/* Shortens `*end` to where being in the span changes. */
static bool is_within(Span span, int64_t time, int64_t *end)
{
    *end = MIN(*end, span.start > time ? span.start : span.end);
    return span.start <= time;
}

static const RequestWait *wait_at(PhaseCursor *cursor, int64_t time, int64_t *end)
{
    for (const GArray *waits = cursor->cpu->waits; cursor->wait < waits->len; cursor->wait++) {
        const RequestWait *wait = &g_array_index(waits, RequestWait, cursor->wait);
        if (wait->end > time)
            return is_within((Span){wait->start, wait->end}, time, end) ? wait : NULL;
    }
    return NULL;
}

static const Halt *halt_around(PhaseCursor *cursor, int64_t time, int64_t *end)
{
    for (const GArray *halts = cursor->cpu->halts; cursor->halt < halts->len; cursor->halt++) {
        const Halt *halt = &g_array_index(halts, Halt, cursor->halt);
        if (halt->resumed > time)
            return is_within((Span){halt->start, halt->resumed}, time, end) ? halt : NULL;
    }
    return NULL;
}

/* By the work that the vCPU is in, or that follows its halt. */
static Rank rank_of_work(const PhaseCursor *cursor, bool halted)
{
    guint after = cursor->halt + halted;
    return after && g_array_index(cursor->cpu->halts, Halt, after - 1).work_after <=
                        cursor->cpu->vm->brief_ns
               ? RANK_BRIEF
               : RANK_WORKING;
}

static bool find_interval(PhaseCursor *cursor, int64_t time)
{
    const History *history = cursor->vm_waits->history;
    while (cursor->interval.end <= time) {
        if (cursor->next_interval == history_count(history, cursor->cpu->thread))
            return false;
        cursor->interval = history_interval(history, cursor->cpu->thread, cursor->next_interval++);
    }
    return true;
}

static Phase halted_phase(const PhaseCursor *cursor, const Halt *halt, int64_t end)
{
    if (halt->woken <= cursor->cpu->started)
        return (Phase){end, RANK_STARTING, labelled(CAUSE_UNKNOWN, cursor->names->starting)};
    if (halt->paused)
        return (Phase){end, RANK_WORKING, labelled(CAUSE_UNKNOWN, cursor->names->paused)};
    if (halt->in_host)
        return (Phase){end, RANK_WORKING, labelled(CAUSE_UNKNOWN, cursor->names->stalled)};
    if (!cursor->kicks_are_known)
        return (Phase){end, RANK_IDLE, labelled(CAUSE_UNKNOWN, cursor->names->idle_or_waiting)};
    return (Phase){end, RANK_IDLE, labelled(CAUSE_TIMER, cursor->names->idle)};
}

static Phase waiting_phase(const PhaseCursor *cursor, const RequestWait *wait, int64_t end)
{
    const Request *request = wait->request;
    const VmWaits *waits = cursor->vm_waits;
    if (request->kind == REQUEST_UNANSWERED)
        return (Phase){end, RANK_UNKNOWN, labelled(CAUSE_UNKNOWN, cursor->names->overdue)};
    if (request->kind > REQUEST_UNANSWERED)
        return (Phase){end, RANK_DOUBTFUL, labelled(CAUSE_UNKNOWN, cursor->names->idle_or_waiting)};
    if (request->kind == REQUEST_PAGE_FAULT)
        return (Phase){end, RANK_WAITING, labelled(CAUSE_DISK, cursor->names->unnamed), wait};
    CauseKind kind = request->kind == REQUEST_NETWORK ? CAUSE_NETWORK : CAUSE_DEVICE;
    return (Phase){end,
                   RANK_WAITING,
                   {model_thread(waits->model, request->device)->name, kind, RULE_VM_REQUESTS,
                    request->device},
                   wait};
}

Phase phase_at(PhaseCursor *cursor, int64_t time)
{
    const Model *model = cursor->vm_waits->model;
    const PhaseNames *names = cursor->names;
    const Interval *interval = &cursor->interval;
    if (!find_interval(cursor, time))
        return (Phase){INT64_MAX, RANK_ABSENT, labelled(CAUSE_UNKNOWN, names->absent)};
    if (interval->start > time)
        return (Phase){interval->start, RANK_ABSENT, labelled(CAUSE_UNKNOWN, names->absent)};
    int64_t end = interval->end;
    if (interval->state == STATE_UNKNOWN && !is_first_wait(interval))
        return (Phase){end, RANK_UNKNOWN, graph_wait_cause(cursor->graph, interval)};

    const RequestWait *wait = wait_at(cursor, time, &end);
    if (wait)
        return waiting_phase(cursor, wait, end);

    const Halt *halt = halt_around(cursor, time, &end);
    Phase phase = {end, rank_of_work(cursor, halt != NULL)};
    if (state_wants_cpu(interval->state)) {
        ThreadId holder;
        Phase held = holder_at(cursor, time, &holder);
        phase.end = MIN(end, held.end);
        phase.cause = held.cause;
    } else if (interval->state == STATE_BLOCKED) {
        phase.cause = interval->wake == WAKE_THREAD ? labelled(CAUSE_UNKNOWN, names->stalled)
                                                    : graph_wait_cause(cursor->graph, interval);
    } else if (halt) {
        phase = halted_phase(cursor, halt, end);
    } else {
        phase.cause = (Cause){model_thread(model, cursor->cpu->thread)->name, CAUSE_CPU,
                              .thread = cursor->cpu->thread};
    }
    return phase;
}
