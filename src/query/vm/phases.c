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
        .absent = intern_string("<no vCPU>"),
    };
}

PhaseCursor phase_cursor(const Guests *guests, ThreadId vcpu, const PhaseNames *names)
{
    return (PhaseCursor){guests, guest_cpu(guests, vcpu), names,
                         model_capabilities(guests->model).wakers};
}

/* The first turn that ends after `time` on the CPU that the vCPU wants. */
static Turn turn_from(PhaseCursor *cursor, int64_t time)
{
    const History *history = cursor->guests->history;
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
    const Guests *guests = cursor->guests;
    const Interval *wait = &cursor->interval;
    Phase phase = {wait->end, .cause = {CAUSE_RUNQUEUE, cursor->names->unseen_holder}};
    *holder = NO_THREAD;
    if (wait->cpu == NO_CPU)
        return phase;
    Turn turn = turn_from(cursor, time);
    phase.end = MIN(phase.end, turn.start > time ? turn.start : turn.end);
    if (turn.start <= time && turn.thread != wait->thread) {
        *holder = turn.thread;
        phase.cause.name = model_thread(guests->model, turn.thread)->name;
    } else if (!model_trace(guests->model)->scoped) {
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

static const DeviceWait *wait_at(PhaseCursor *cursor, int64_t time, int64_t *end)
{
    for (const GArray *waits = cursor->cpu->waits; cursor->wait < waits->len; cursor->wait++) {
        const DeviceWait *wait = &g_array_index(waits, DeviceWait, cursor->wait);
        if (wait->end > time)
            return is_within((Span){wait->start, wait->end}, time, end) ? wait : NULL;
    }
    return NULL;
}

static const Halt *halt_at(PhaseCursor *cursor, int64_t time, int64_t *end)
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
    return after && g_array_index(cursor->cpu->halts, Halt, after - 1).work_after <= BRIEF_WORK
               ? RANK_BRIEF
               : RANK_WORKING;
}

static bool find_interval(PhaseCursor *cursor, int64_t time)
{
    const History *history = cursor->guests->history;
    while (cursor->interval.end <= time) {
        if (cursor->next_interval == history_count(history, cursor->cpu->thread))
            return false;
        cursor->interval = history_interval(history, cursor->cpu->thread, cursor->next_interval++);
    }
    return true;
}

static Phase halted_phase(const PhaseCursor *cursor, const Halt *halt, int64_t end)
{
    if (halt->stalled)
        return (Phase){end, RANK_WORKING, {CAUSE_UNKNOWN, cursor->names->stalled}};
    if (!cursor->kicks_are_known)
        return (Phase){end, RANK_IDLE, {CAUSE_UNKNOWN, cursor->names->idle_or_waiting}};
    return (Phase){end, RANK_IDLE, {CAUSE_TIMER, cursor->names->idle}};
}

Phase phase_at(PhaseCursor *cursor, int64_t time)
{
    const Model *model = cursor->guests->model;
    const PhaseNames *names = cursor->names;
    const Interval *interval = &cursor->interval;
    if (!find_interval(cursor, time))
        return (Phase){INT64_MAX, RANK_ABSENT, {CAUSE_UNKNOWN, names->absent}};
    if (interval->start > time)
        return (Phase){interval->start, RANK_ABSENT, {CAUSE_UNKNOWN, names->absent}};
    int64_t end = interval->end;
    if (interval->state == STATE_UNKNOWN && !is_first_wait(interval))
        return (Phase){end, RANK_UNKNOWN, wait_cause(model, interval)};

    const DeviceWait *wait = wait_at(cursor, time, &end);
    if (wait && wait->device == NO_THREAD)
        return (Phase){end, RANK_UNKNOWN, {CAUSE_UNKNOWN, names->overdue}};
    if (wait)
        return (Phase){
            end, RANK_WAITING, {CAUSE_DEVICE, model_thread(model, wait->device)->name}, wait};

    const Halt *halt = halt_at(cursor, time, &end);
    Phase phase = {end, rank_of_work(cursor, halt != NULL)};
    if (state_wants_cpu(interval->state)) {
        ThreadId holder;
        Phase held = holder_at(cursor, time, &holder);
        phase.end = MIN(end, held.end);
        phase.cause = held.cause;
    } else if (interval->state == STATE_BLOCKED) {
        phase.cause = interval->wake == WAKE_THREAD ? (CauseName){CAUSE_UNKNOWN, names->stalled}
                                                    : wait_cause(model, interval);
    } else if (halt) {
        phase = halted_phase(cursor, halt, end);
    } else {
        phase.cause = (CauseName){CAUSE_CPU, model_thread(model, cursor->cpu->thread)->name};
    }
    return phase;
}
