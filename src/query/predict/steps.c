#include "query/predict/steps.h"

#include "graph/infer/event_loop.h"
#include "graph/infer/thresholds.h"

#include <string.h>

/* A thread's speed under a change to a function is its mean over this many samples. */
enum { SAMPLES_A_BLOCK = 16 };

/* Where the planning of one thread has got to. */
typedef struct {
    const Planner *planner;
    const WaitGraph *graph;
    const ReplayThread *replayed;
    ThreadPlan *plan;
    bool competes, is_lead;

    uint32_t point, poll_loop; /* the next of each */
    const CpuSample *samples;  /* from the next block on */
    uint32_t sample_count;
    int64_t block_end;
    double block_speed;

    double speed;                     /* of the latest work */
    double recorded_work, total_work; /* so far */
    double work;                      /* not in a step yet, */
    int64_t recorded_since_step;      /* the same as it was recorded, */
    int64_t work_since;               /* and when it began */
    int64_t awaited_until;            /* the time of the last await */
    int64_t asleep_until;             /* the end of the last wait */
    unsigned assumed;                 /* under which that wait is replayed */
    double wait_factor;               /* of the changes that cover all of that wait */
    int64_t last_deadline;            /* or -1 */
    bool was_woken;                   /* by a thread, since it last woke one */
    uint32_t broadcast_size;
    int64_t broadcast_start, broadcast_gap;
    MajorityVote delays;
} StepBuilder;

static double factor_of(const StepBuilder *builder, const Cause *cause)
{
    return change_factor(builder->planner->changes, builder->planner->count, cause);
}

static void note_delay(StepBuilder *builder, const Cause *cause, double delay)
{
    if (majority_vote(&builder->delays, (uintptr_t)cause->name + cause->kind, delay))
        builder->plan->main_delay = *cause;
}

/* Threads that are woken together were at a barrier, which opens only when all have arrived. */
static void close_broadcast(StepBuilder *builder)
{
    GArray *steps = builder->plan->steps;
    uint32_t size = builder->broadcast_size;
    builder->broadcast_size = 0;
    if (size < 2)
        return;
    uint32_t first = steps->len - size;
    g_array_set_size(steps, first + 2 * size);
    Step *meetings = &g_array_index(steps, Step, first);
    Step *signals = memcpy(meetings + size, meetings, size * sizeof(Step));
    for (uint32_t i = 0; i < size; i++) {
        meetings[i] = (Step){
            i ? 0 : signals->work, 0, {STEP_MEET, IN_LIKELY | IN_MOST, signals[i].action.channel}};
        signals[i].action.assumed = 0;
    }
    signals->work = 0;
}

static void append_step(StepBuilder *builder, Action action, double delay)
{
    g_array_append_val(builder->plan->steps, ((Step){builder->work, delay, action}));
    builder->work = 0;
    builder->recorded_since_step = 0;
}

static void add_step(StepBuilder *builder, Action action, double delay)
{
    close_broadcast(builder);
    append_step(builder, action, delay);
}

static void add_pause(StepBuilder *builder, double delay, unsigned assumed)
{
    add_step(builder, (Action){STEP_PAUSE, assumed}, delay);
}

/* Time off the CPUs whose exact place among the work does not matter. */
static void add_delay(StepBuilder *builder, double delay)
{
    if (delay <= 0)
        return;
    GArray *steps = builder->plan->steps;
    Step *last = &g_array_index(steps, Step, steps->len - 1);
    if (last->action.kind < STEP_PAUSE ||
        (last->action.kind == STEP_PAUSE && last->action.assumed == builder->assumed)) {
        last->delay += delay;
        return;
    }
    close_broadcast(builder);
    g_array_append_val(steps, ((Step){0, delay, {STEP_PAUSE, builder->assumed}}));
}

/* A waker that was itself woken has shown what it waits for. One that always found its input
 * ready, or arrived last, has not: it is taken to need its sleeper to be waiting. */
static void add_wakeup(StepBuilder *builder, const SyncPoint *point)
{
    Action action = point->action;
    int64_t since = point->time - point->slept;
    if (builder->planner->channel_factors[action.channel] != 1)
        return;
    if (point->slept == 0 || point->time <= builder->asleep_until) {
        add_step(builder, action, 0);
        return;
    }
    if (builder->recorded_since_step > builder->broadcast_gap ||
        since >= builder->broadcast_start || point->is_reply)
        close_broadcast(builder);
    if (point->is_reply && since < builder->work_since) {
        /* The request was in before the work on it began. */
        Step meeting = {0, 0, {STEP_MEET, IN_LIKELY | IN_MOST, action.channel}};
        g_array_append_val(builder->plan->steps, meeting);
    }
    action.assumed = builder->was_woken ? IN_MOST : IN_LIKELY | IN_MOST;
    if (builder->broadcast_size++ == 0) {
        builder->broadcast_start = point->time;
        builder->broadcast_gap = MAX(graph_wakeup_latency(builder->graph) * BROADCAST_LATENCIES,
                                     builder->recorded_since_step / BROADCAST_PART);
    }
    append_step(builder, action, 0);
    builder->was_woken = false;
}

static void add_point(StepBuilder *builder, const SyncPoint *point)
{
    if (point->is_wakeup)
        add_wakeup(builder, point);
    else
        add_step(builder, point->action, 0);
    if (point->action.kind == STEP_AWAIT)
        builder->awaited_until = point->time;
    builder->work_since = point->time;
}

/* The next sync point, if it is before `time` or is a signal at that time. */
static const SyncPoint *take_point(StepBuilder *builder, int64_t time)
{
    const GArray *points = builder->replayed->points;
    if (builder->point == points->len)
        return NULL;
    const SyncPoint *point = &g_array_index(points, SyncPoint, builder->point);
    if (point->time > time || (point->time == time && point->action.kind != STEP_SIGNAL))
        return NULL;
    builder->point++;
    return point;
}

static void add_points(StepBuilder *builder, int64_t time)
{
    for (const SyncPoint *point; (point = take_point(builder, time));)
        add_point(builder, point);
}

/* The factor on computing at `time`. May shorten `*end` to where that changes. */
static double speed_at(StepBuilder *builder, Cause cause, int64_t time, int64_t *end)
{
    if (!builder->samples || cause.kind != CAUSE_CPU)
        return factor_of(builder, &cause);
    while (time >= builder->block_end) {
        uint32_t size =
            builder->sample_count < 2 * SAMPLES_A_BLOCK ? builder->sample_count : SAMPLES_A_BLOCK;
        builder->block_speed = 0;
        for (uint32_t i = 0; i < size; i++) {
            cause.stack = builder->samples[i].stack;
            cause.site = builder->samples[i].site;
            builder->block_speed += factor_of(builder, &cause) / size;
        }
        builder->samples += size;
        builder->sample_count -= size;
        builder->block_end = builder->sample_count ? builder->samples->time : INT64_MAX;
    }
    *end = MIN(*end, builder->block_end);
    return builder->block_speed;
}

static double factor_in_host(const StepBuilder *builder, const Stretch *stretch, Span span)
{
    if (stretch->cause.rule != RULE_GUEST_WAITS)
        return 1;
    return factor_behind(&builder->planner->host, &stretch->cause, stretch->waker, span);
}

static void add_work(StepBuilder *builder, uint32_t index, int64_t start, int64_t end)
{
    const Thread *thread = builder->replayed->thread;
    for (int64_t until = end; start < end; start = until) {
        Cause cause = {thread->name, CAUSE_CPU, .thread = thread->id};
        if (builder->planner->count) {
            Stretch stretch = graph_stretch(builder->graph, thread->id, index, start, NULL);
            cause = stretch.cause;
            until = CLAMP(stretch.span.end, start + 1, end);
            builder->speed = speed_at(builder, cause, start, &until);
            builder->speed *= factor_in_host(builder, &stretch, (Span){start, until});
        }
        double work = (double)(until - start) * builder->speed;
        builder->recorded_work += (double)(until - start);
        builder->total_work += work;
        if (builder->competes) {
            builder->work += builder->replayed->pooled ? (double)(until - start) : work;
            builder->recorded_since_step += until - start;
        } else {
            add_pause(builder, work, IN_ALL);
            note_delay(builder, &cause, work);
        }
    }
}

static void add_run(StepBuilder *builder, const Interval *run, uint32_t index)
{
    int64_t at = run->start;
    for (const SyncPoint *point; (point = take_point(builder, run->end));) {
        add_work(builder, index, at, point->time);
        at = MAX(at, point->time);
        add_point(builder, point);
    }
    add_work(builder, index, at, run->end);
}

/* What is left of a wait that no thread is replayed for, and in `largest` its main cause. */
static double scaled_length(const StepBuilder *builder, uint32_t index, Span span, Cause *largest)
{
    double length = 0;
    int64_t most = 0;
    for (int64_t end; span.start < span.end; span.start = end) {
        Stretch stretch =
            graph_stretch(builder->graph, builder->replayed->thread->id, index, span.start, NULL);
        end = CLAMP(stretch.span.end, span.start + 1, span.end);
        length += (double)(end - span.start) * factor_of(builder, &stretch.cause) *
                  factor_in_host(builder, &stretch, (Span){span.start, end});
        *largest = end - span.start > most ? stretch.cause : *largest;
        most = MAX(most, end - span.start);
    }
    return length;
}

/* The wait behind competing threads is left out: the replay makes its own. */
static void add_queue(StepBuilder *builder, const Interval *queue, uint32_t index)
{
    const Planner *planner = builder->planner;
    add_points(builder, queue->start + 1);
    Span span = {queue->start, queue->end};
    Cause cause = {label_name(LABEL_UNNAMED), CAUSE_RUNQUEUE, .thread = NO_THREAD};
    double delay;
    if (queue->site || graph_tags(builder->graph, queue->thread, index) & TAG_THROTTLED) {
        delay = scaled_length(builder, index, span, &cause);
    } else {
        Held held = cpu_contention_within(planner->contention, queue->cpu, span);
        delay = held.scaled;
        if (!builder->competes)
            delay += ((double)(span.end - span.start) - held.recorded) * planner->queueing;
    }
    /* A thread with half as much to do is preempted half as often, and one that no longer waits
     * need not get going again. */
    delay *= queue->state == STATE_PREEMPTED ? builder->speed : MIN(builder->wait_factor, 1);
    add_delay(builder, delay);
    note_delay(builder, &cause, delay);
}

static void add_handover(StepBuilder *builder, const Interval *wait, uint32_t index)
{
    Dependencies *deps = builder->planner->deps;
    bool is_join = deps_is_join(deps, wait, index);
    builder->assumed = IN_ALL;
    if (!is_join && (builder->wait_factor != 1 || deps_is_chance(deps, wait, index))) {
        add_pause(builder, (double)(wait->end - wait->start) * builder->wait_factor, IN_ALL);
        return;
    }
    builder->was_woken = true;
    if (!is_join)
        add_step(builder, (Action){STEP_AWAIT, IN_ALL, deps_wakeup_channel(deps, wait)}, 0);
    /* Where only some tasks are traced, one drops out of sight just before it wakes its parent. */
    add_delay(builder,
              (double)(wait->end - MAX(wait->start, deps->by_id[wait->other]->thread->end)));
}

static bool is_polling(StepBuilder *builder, const Interval *wait)
{
    const GArray *loops = builder->replayed->poll_loops;
    for (; loops && builder->poll_loop < loops->len; builder->poll_loop++) {
        Span loop = g_array_index(loops, Span, builder->poll_loop);
        if (wait->end <= loop.end)
            return wait->start >= loop.start;
    }
    return false;
}

/* Without the lock, the sleeps of all of its connections pass side by side with the thread's work.
 */
static double unlock_sleep(StepBuilder *builder, uint32_t index, double length)
{
    const Planner *planner = builder->planner;
    const LockedSleep *sleep =
        graph_locked_sleep(builder->graph, builder->replayed->thread->id, index);
    if (!sleep)
        return length;
    builder->plan->overlapped += length / (1 + sleep->queued);
    return length * change_wait_factor(builder->graph, planner->changes, planner->count,
                                       sleep->wait.site, sleep->wait.stack);
}

static void add_outside_wait(StepBuilder *builder, const Interval *wait, uint32_t index)
{
    Cause cause = graph_wait_cause(builder->graph, wait);
    Span rest = {MAX(wait->start, builder->awaited_until), wait->end};
    double length = scaled_length(builder, index, rest, &cause);
    if (length == 0 && rest.end > rest.start)
        builder->wait_factor = 0;
    length = unlock_sleep(builder, index, length);
    bool polls = is_polling(builder, wait);
    unsigned periodic = polls ? 0 : builder->replayed->periodic[cause.kind];
    unsigned polling = builder->replayed->thread->role == ROLE_MONITOR ? 0 : IN_MOST;
    unsigned assumed = builder->assumed = polls ? polling : IN_ALL;
    if (polls) {
        builder->last_deadline = -1;
    } else if (cause.kind == CAUSE_UNKNOWN && builder->planner->speeds_up) {
        /* It may have been a wait for the very thing that changes. */
        add_pause(builder, 0, IN_ALL);
        assumed = IN_LIKELY | IN_MOST;
    } else if (periodic && builder->last_deadline >= 0) {
        add_step(builder, (Action){STEP_DEADLINE, periodic},
                 (double)(wait->end - builder->last_deadline) * factor_of(builder, &cause));
        assumed &= ~periodic;
    }
    add_pause(builder, length, assumed);
    note_delay(builder, &cause, polls ? 0 : length);
    if (periodic) {
        if (builder->last_deadline < 0)
            add_step(builder, (Action){STEP_DEADLINE, IN_ALL}, 0);
        builder->last_deadline = wait->end;
    }
}

static void add_wait(StepBuilder *builder, const Interval *wait, uint32_t index)
{
    const Planner *planner = builder->planner;
    /* A thread seen to wake another in its sleep lost events; it can be waited for, no more. */
    add_points(builder, wait->start);
    builder->asleep_until = wait->end;
    /* With a coarse clock, a thread may wake another at the very time of its own wake-up. */
    bool is_handover = deps_follows(planner->deps, wait);
    add_points(builder, is_handover ? wait->end : wait->end - 1);
    close_broadcast(builder);
    builder->wait_factor = change_wait_factor(builder->graph, planner->changes, planner->count,
                                              wait->site, wait->stack);
    if (is_handover)
        add_handover(builder, wait, index);
    else if (builder->is_lead || wait->end < replay_span(builder->replayed).end ||
             builder->point < builder->replayed->points->len)
        add_outside_wait(builder, wait, index);
    builder->work_since = wait->end;
}

static void add_slice(StepBuilder *builder, const HistorySlice *slice)
{
    builder->last_deadline = -1;
    if (!builder->replayed->in_query && !builder->replayed->forked && slice->first == 0) {
        /* It was waited for before the trace shows it. */
        add_points(builder, slice->start);
        add_pause(builder, (double)MAX(slice->start - slice->requested, 0), IN_ALL);
    }
    for (uint32_t index = slice->first; index <= slice->last; index++) {
        Interval interval = slice_interval(builder->planner->deps, builder->replayed, slice, index);
        if (interval.state == STATE_RUNNING)
            add_run(builder, &interval, index);
        else if (state_wants_cpu(interval.state))
            add_queue(builder, &interval, index);
        else
            add_wait(builder, &interval, index);
    }
}

double plan_steps(const Planner *planner, ThreadPlan *plan, bool is_lead)
{
    const Dependencies *deps = planner->deps;
    const ReplayThread *replayed = plan->replayed;
    StepBuilder builder = {planner,
                           deps->graph,
                           replayed,
                           plan,
                           replay_competes(replayed),
                           is_lead,
                           .speed = 1,
                           .asleep_until = -1,
                           .assumed = IN_ALL,
                           .wait_factor = 1};
    plan->steps = g_array_new(false, false, sizeof(Step));
    if (planner->needs_samples)
        builder.samples = samples_within(graph_samples(deps->graph), replayed->thread->id,
                                         replay_span(replayed), &builder.sample_count);
    builder.samples = builder.sample_count ? builder.samples : NULL;
    /* A thread that appears from nowhere does so at the recorded time. */
    int64_t late = replay_span(replayed).start - deps->query.span.start;
    add_pause(&builder, replayed->in_query && !replayed->forked ? (double)late : 0, IN_ALL);
    for (uint32_t i = replayed->slices->len; i-- > 0;)
        add_slice(&builder, &g_array_index(replayed->slices, HistorySlice, i));
    add_points(&builder, INT64_MAX);
    add_pause(&builder, 0, IN_ALL);
    return builder.recorded_work > 0 ? builder.total_work / builder.recorded_work : 1;
}
