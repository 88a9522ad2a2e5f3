/* Simulates a plan, event by event. The threads that have work to do share their set of CPUs
 * equally, which is what a fair scheduler comes to. */
#include "query/predict/plan.h"

#include "base/merge_heap.h"

#define FOREVER (INT64_C(1) << 61)

typedef enum { PHASE_WORK, PHASE_ACT, PHASE_DELAY } Phase;

typedef struct SimThread {
    const Step *step, *end;
    const ThreadPlan *plan;
    Phase phase;
    MajorityVote path; /* over its critical path so far, of threads' work and delays */
    int64_t since;     /* when it last stopped */
    int64_t deadline;
    struct SimThread *next_ready;
} SimThread;

typedef struct {
    int64_t balance;    /* signals less awaits */
    SimThread *waiting; /* the receiver, or a sender that waits to meet it */
} Channel;

typedef struct {
    GArray *working;  /* a heap of SimThread *, by the `progress` at which each is done */
    int64_t progress; /* the CPU time that a thread would have had by now */
    uint32_t size;
    double load; /* the weights of the working threads */
    double slowdown;
} CpuSet;

typedef struct {
    const Plan *plan;
    Assumptions assumptions;
    uint32_t set_count;
    int64_t now;
    SimThread *ready;
    GArray *delayed; /* a heap of SimThread *, by time */
    CpuSet *cpu_sets;
    Channel *channels;
    uint32_t unfinished;
    MajorityVote path; /* of the last thread to end */
} Simulator;

static int64_t later_by(int64_t time, double span)
{
    int64_t later = time + (span < (double)FOREVER ? (int64_t)span : FOREVER);
    return MIN(later, FOREVER);
}

static bool is_assumed(const Simulator *simulator, unsigned set)
{
    return set & 1U << simulator->assumptions;
}

static void make_ready(Simulator *simulator, SimThread *thread)
{
    thread->next_ready = simulator->ready;
    simulator->ready = thread;
}

/* The thread that was waited for has come. */
static void release(Simulator *simulator, Channel *channel, const SimThread *comer)
{
    if (!channel->waiting)
        return;
    channel->waiting->path = comer->path;
    make_ready(simulator, g_steal_pointer(&channel->waiting));
}

/* Returns whether the thread stops. */
static bool hold(Simulator *simulator, SimThread *thread, Channel *channel, Action action)
{
    if (is_assumed(simulator, action.assumed))
        channel->waiting = thread;
    return is_assumed(simulator, action.assumed);
}

/* Each of these returns whether the thread goes on at once. */

static bool take_signal(Simulator *simulator, SimThread *thread, Action action)
{
    Channel *channel = &simulator->channels[action.channel];
    if (channel->balance >= 0 && hold(simulator, thread, channel, action))
        return false;
    thread->phase = PHASE_DELAY;
    if (action.kind == STEP_SIGNAL && ++channel->balance == 0)
        release(simulator, channel, thread);
    return true;
}

static bool take_await(Simulator *simulator, SimThread *thread, Action action)
{
    Channel *channel = &simulator->channels[action.channel];
    thread->phase = PHASE_DELAY;
    if (--channel->balance == -1)
        release(simulator, channel, thread);
    return channel->balance >= 0 || !hold(simulator, thread, channel, action);
}

static bool take_action(Simulator *simulator, SimThread *thread)
{
    Action action = thread->step->action;
    if (action.kind == STEP_SIGNAL || action.kind == STEP_MEET)
        return take_signal(simulator, thread, action);
    if (action.kind == STEP_AWAIT)
        return take_await(simulator, thread, action);
    thread->phase = PHASE_DELAY;
    return true;
}

static bool take_work(Simulator *simulator, SimThread *thread)
{
    const Step *step = thread->step;
    double work = step->work * thread->plan->speed[simulator->assumptions];
    thread->phase = PHASE_ACT;
    if (work < 1 ||
        (step->action.kind == STEP_PAUSE && !is_assumed(simulator, step->action.assumed)))
        return true;
    CpuSet *cpu_set = &simulator->cpu_sets[thread->plan->replayed->cpu_set];
    merge_heap_add(cpu_set->working, (MergeHead){later_by(cpu_set->progress, work), 0, thread});
    cpu_set->load += thread->plan->weight;
    return false;
}

static bool take_delay(Simulator *simulator, SimThread *thread)
{
    const Step *step = thread->step++;
    Action action = step->action;
    thread->phase = PHASE_WORK;
    int64_t until = later_by(simulator->now, step->delay);
    if (action.kind == STEP_PAUSE || action.kind == STEP_DEADLINE) {
        bool follows_deadline = action.kind == STEP_DEADLINE && step->delay > 0;
        until = later_by(follows_deadline ? thread->deadline : simulator->now, step->delay);
        if (action.kind == STEP_DEADLINE)
            thread->deadline = until;
        if (!is_assumed(simulator, action.assumed))
            return true;
    }
    if (until > simulator->now)
        merge_heap_add(simulator->delayed, (MergeHead){until, 0, thread});
    return until <= simulator->now;
}

static void take_steps(Simulator *simulator, SimThread *thread)
{
    thread->since = simulator->now;
    while (thread->step < thread->end) {
        if ((thread->phase == PHASE_WORK && !take_work(simulator, thread)) ||
            (thread->phase == PHASE_ACT && !take_action(simulator, thread)) ||
            !take_delay(simulator, thread))
            return;
    }
    simulator->unfinished -= is_assumed(simulator, thread->plan->required);
    if (is_assumed(simulator, thread->plan->required))
        simulator->path = thread->path;
}

/* Threads that may run anywhere use the CPUs that the confined ones leave, or share with them. */
static void share_cpus(Simulator *simulator)
{
    uint32_t count = simulator->set_count;
    CpuSet *shared = &simulator->cpu_sets[ALL_CPUS];
    double queueing = simulator->plan->queueing;
    double spare = shared->size;
    double total = shared->load;
    for (CpuSet *cpu_set = shared + 1; cpu_set < shared + count; cpu_set++) {
        spare -= MIN(cpu_set->load, cpu_set->size);
        total += cpu_set->load;
    }
    double crowding = shared->load <= spare ? 1 : total / shared->size;
    if (crowding > 1 && spare > 0 && count > 1)
        crowding = MIN(crowding, shared->load / spare);
    for (CpuSet *cpu_set = shared; cpu_set < shared + count; cpu_set++) {
        double own =
            cpu_set != shared && cpu_set->load > cpu_set->size ? cpu_set->load / cpu_set->size : 1;
        cpu_set->slowdown = 1 + (MAX(own, crowding) - 1) * queueing;
    }
}

/* Moves on to the next moment at which a thread ends some work or a delay, if there is one. */
static bool advance(Simulator *simulator)
{
    share_cpus(simulator);
    CpuSet *end = simulator->cpu_sets + simulator->set_count;
    CpuSet *first = NULL;
    int64_t next = simulator->delayed->len ? merge_heap_first(simulator->delayed)->time : INT64_MAX;
    for (CpuSet *cpu_set = simulator->cpu_sets; cpu_set < end; cpu_set++) {
        if (!cpu_set->working->len)
            continue;
        int64_t left = MAX(merge_heap_first(cpu_set->working)->time - cpu_set->progress, 0);
        int64_t done = later_by(simulator->now, left * cpu_set->slowdown);
        if (done < next) {
            next = done;
            first = cpu_set;
        }
    }
    if (next == INT64_MAX)
        return false;
    for (CpuSet *cpu_set = simulator->cpu_sets; cpu_set < end; cpu_set++) {
        if (cpu_set != first && cpu_set->working->len)
            cpu_set->progress =
                later_by(cpu_set->progress, (next - simulator->now) / cpu_set->slowdown);
    }
    simulator->now = next;
    GArray *heap = first ? first->working : simulator->delayed;
    MergeHead head = *merge_heap_first(heap);
    merge_heap_remove_first(heap);
    SimThread *thread = head.source;
    majority_vote(&thread->path,
                  2 * (uint64_t)(thread->plan - (ThreadPlan *)simulator->plan->threads->data) +
                      !first,
                  (double)(next - thread->since));
    if (first) {
        first->progress = MAX(first->progress, head.time);
        first->load = heap->len ? first->load - thread->plan->weight : 0;
    }
    make_ready(simulator, thread);
    return true;
}

static void run_to_end(Simulator *simulator)
{
    do {
        while (simulator->ready) {
            SimThread *thread = simulator->ready;
            simulator->ready = thread->next_ready;
            take_steps(simulator, thread);
        }
    } while (simulator->unfinished && advance(simulator));
}

static Cause pace_of(const Plan *plan, MajorityVote path)
{
    if (path.lead <= 0)
        return (Cause){0};
    const ThreadPlan *voted = &g_array_index(plan->threads, ThreadPlan, path.candidate / 2);
    const Thread *thread = voted->replayed->thread;
    return path.candidate % 2 ? voted->main_delay
                              : (Cause){thread->name, CAUSE_CPU, .thread = thread->id};
}

Outcome simulate(const Plan *plan, Assumptions assumptions)
{
    const GArray *sizes = plan->deps->cpu_set_sizes;
    g_autofree SimThread *threads = g_new(SimThread, plan->threads->len);
    g_autofree CpuSet *cpu_sets = g_new(CpuSet, sizes->len);
    g_autofree Channel *channels = g_new0(Channel, plan->deps->channels.count);
    g_autoptr(GArray) delayed = merge_heap_new();
    Simulator simulator = {plan,
                           assumptions,
                           sizes->len,
                           .delayed = delayed,
                           .cpu_sets = cpu_sets,
                           .channels = channels};
    for (uint32_t i = 0; i < sizes->len; i++)
        cpu_sets[i] = (CpuSet){merge_heap_new(), .size = g_array_index(sizes, uint32_t, i)};
    for (uint32_t i = 0; i < plan->threads->len; i++) {
        const ThreadPlan *planned = &g_array_index(plan->threads, ThreadPlan, i);
        const Step *steps = (const Step *)planned->steps->data;
        threads[i] = (SimThread){steps, steps + planned->steps->len, planned};
        make_ready(&simulator, &threads[i]);
        simulator.unfinished += is_assumed(&simulator, planned->required);
    }
    run_to_end(&simulator);
    for (uint32_t i = 0; i < sizes->len; i++)
        g_array_unref(cpu_sets[i].working);
    for (uint32_t i = 0; i < plan->threads->len; i++) {
        const ThreadPlan *planned = &g_array_index(plan->threads, ThreadPlan, i);
        if (is_assumed(&simulator, planned->required))
            simulator.now = MAX(simulator.now, later_by(0, planned->overlapped));
    }
    return (Outcome){simulator.unfinished ? -1 : simulator.now, pace_of(plan, simulator.path)};
}
