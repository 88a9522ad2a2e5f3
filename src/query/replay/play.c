/* Plays a script. The threads that have work to do share their pool's CPUs equally, which is what a
 * fair scheduler comes to. */
#include "query/replay/script.h"

#include "base/merge_heap.h"

#define FOREVER (INT64_C(1) << 61)

typedef enum { PHASE_WORK, PHASE_ACT, PHASE_DELAY } Phase;

typedef struct Actor {
    const Step *step, *end;
    const Part *part;
    Phase phase;
    double speed;
    int64_t deadline;
    struct Actor *next_ready;
} Actor;

typedef struct {
    int64_t balance; /* signals less awaits */
    Actor *waiting;  /* the receiver, or a sender that waits to meet it */
} Channel;

typedef struct {
    GArray *working;  /* a heap of Actor *, by the `progress` at which each is done */
    int64_t progress; /* the CPU time that a thread would have had by now */
    uint32_t size;
    double load; /* the weights of the working threads */
    double slowdown;
} Pool;

typedef struct {
    const Script *script;
    unsigned reading; /* as a set */
    bool as_recorded;
    int64_t now;
    Actor *ready;
    GArray *delayed; /* a heap of Actor *, by time */
    Pool *pools;
    Channel *channels;
    uint32_t unfinished;
} Stage;

static int64_t later_by(int64_t time, double span)
{
    int64_t later = time + (span < (double)FOREVER ? (int64_t)span : FOREVER);
    return MIN(later, FOREVER);
}

static double factor_of(const Stage *stage, Action action)
{
    return stage->as_recorded ? 1 : g_array_index(stage->script->factors, double, action.operand);
}

static double weight_of(const Stage *stage, const Actor *actor)
{
    return stage->as_recorded ? 1 : actor->part->weight;
}

static void make_ready(Stage *stage, Actor *actor)
{
    actor->next_ready = stage->ready;
    stage->ready = actor;
}

/* The thread that was waited for has come. */
static void release(Stage *stage, Channel *channel)
{
    if (channel->waiting)
        make_ready(stage, g_steal_pointer(&channel->waiting));
}

/* Returns whether the actor stops. */
static bool hold(Stage *stage, Actor *actor, Channel *channel, Action action)
{
    if (action.readings & stage->reading)
        channel->waiting = actor;
    return action.readings & stage->reading;
}

/* Each of these returns whether the actor goes on at once. */

static bool take_signal(Stage *stage, Actor *actor, Action action)
{
    Channel *channel = &stage->channels[action.operand];
    if (channel->balance >= 0 && hold(stage, actor, channel, action))
        return false;
    actor->phase = PHASE_DELAY;
    if (action.kind == STEP_SIGNAL && ++channel->balance == 0)
        release(stage, channel);
    return true;
}

static bool take_await(Stage *stage, Actor *actor, Action action)
{
    Channel *channel = &stage->channels[action.operand];
    actor->phase = PHASE_DELAY;
    if (--channel->balance == -1)
        release(stage, channel);
    return channel->balance >= 0 || !hold(stage, actor, channel, action);
}

static bool take_action(Stage *stage, Actor *actor)
{
    Action action = actor->step->action;
    if (action.kind == STEP_SIGNAL || action.kind == STEP_MEET)
        return take_signal(stage, actor, action);
    if (action.kind == STEP_AWAIT)
        return take_await(stage, actor, action);
    if (action.kind == STEP_SPEED && (action.readings & stage->reading))
        actor->speed = factor_of(stage, action);
    actor->phase = PHASE_DELAY;
    return true;
}

static bool take_work(Stage *stage, Actor *actor)
{
    const Step *step = actor->step;
    double work = step->work * actor->speed;
    actor->phase = PHASE_ACT;
    if (work < 1 || (step->action.kind == STEP_PAUSE && !(step->action.readings & stage->reading)))
        return true;
    Pool *pool = &stage->pools[actor->part->pool];
    merge_heap_add(pool->working, (MergeHead){later_by(pool->progress, work), 0, actor});
    pool->load += weight_of(stage, actor);
    return false;
}

static bool take_delay(Stage *stage, Actor *actor)
{
    const Step *step = actor->step++;
    Action action = step->action;
    actor->phase = PHASE_WORK;
    int64_t until = later_by(stage->now, step->delay);
    if (action.kind == STEP_PAUSE || action.kind == STEP_DEADLINE) {
        double delay = step->delay * factor_of(stage, action);
        bool follows_deadline = action.kind == STEP_DEADLINE && step->delay > 0;
        until = later_by(follows_deadline ? actor->deadline : stage->now, delay);
        if (action.kind == STEP_DEADLINE)
            actor->deadline = until;
        if (!(action.readings & stage->reading))
            return true;
    }
    if (until > stage->now)
        merge_heap_add(stage->delayed, (MergeHead){until, 0, actor});
    return until <= stage->now;
}

static void act(Stage *stage, Actor *actor)
{
    while (actor->step < actor->end) {
        if ((actor->phase == PHASE_WORK && !take_work(stage, actor)) ||
            (actor->phase == PHASE_ACT && !take_action(stage, actor)) || !take_delay(stage, actor))
            return;
    }
    stage->unfinished -= (actor->part->required & stage->reading) != 0;
}

/* Threads that may run anywhere use the CPUs that the confined ones leave, or share with them. */
static void share_cpus(Stage *stage)
{
    uint32_t count = stage->script->pool_sizes->len;
    Pool *shared = &stage->pools[SHARED_POOL];
    double queueing = stage->as_recorded ? 1 : stage->script->queueing;
    double spare = shared->size;
    double total = shared->load;
    for (Pool *pool = shared + 1; pool < shared + count; pool++) {
        spare -= MIN(pool->load, pool->size);
        total += pool->load;
    }
    double crowding = shared->load <= spare ? 1 : total / shared->size;
    if (crowding > 1 && spare > 0 && count > 1)
        crowding = MIN(crowding, shared->load / spare);
    for (Pool *pool = shared; pool < shared + count; pool++) {
        double own = pool != shared && pool->load > pool->size ? pool->load / pool->size : 1;
        pool->slowdown = 1 + (MAX(own, crowding) - 1) * queueing;
    }
}

/* Moves on to the next moment at which a thread ends some work or a delay, if there is one. */
static bool advance(Stage *stage)
{
    share_cpus(stage);
    Pool *end = stage->pools + stage->script->pool_sizes->len;
    Pool *first = NULL;
    int64_t next = stage->delayed->len ? merge_heap_first(stage->delayed)->time : INT64_MAX;
    for (Pool *pool = stage->pools; pool < end; pool++) {
        if (!pool->working->len)
            continue;
        int64_t left = MAX(merge_heap_first(pool->working)->time - pool->progress, 0);
        int64_t done = later_by(stage->now, left * pool->slowdown);
        if (done < next) {
            next = done;
            first = pool;
        }
    }
    if (next == INT64_MAX)
        return false;
    for (Pool *pool = stage->pools; pool < end; pool++) {
        if (pool != first && pool->working->len)
            pool->progress = later_by(pool->progress, (next - stage->now) / pool->slowdown);
    }
    stage->now = next;
    GArray *heap = first ? first->working : stage->delayed;
    MergeHead head = *merge_heap_first(heap);
    merge_heap_remove_first(heap);
    if (first) {
        first->progress = MAX(first->progress, head.time);
        first->load = heap->len ? first->load - weight_of(stage, head.source) : 0;
    }
    make_ready(stage, head.source);
    return true;
}

static void perform(Stage *stage)
{
    do {
        while (stage->ready) {
            Actor *actor = stage->ready;
            stage->ready = actor->next_ready;
            act(stage, actor);
        }
    } while (stage->unfinished && advance(stage));
}

int64_t script_play(const Script *script, Reading reading, bool as_recorded)
{
    g_autofree Actor *actors = g_new(Actor, script->parts->len);
    g_autofree Pool *pools = g_new(Pool, script->pool_sizes->len);
    g_autofree Channel *channels = g_new0(Channel, script->channel_count);
    g_autoptr(GArray) delayed = merge_heap_new();
    Stage stage = {script,         1U << reading,       as_recorded, .delayed = delayed,
                   .pools = pools, .channels = channels};
    for (uint32_t i = 0; i < script->pool_sizes->len; i++)
        pools[i] = (Pool){merge_heap_new(), .size = g_array_index(script->pool_sizes, uint32_t, i)};
    for (uint32_t i = 0; i < script->parts->len; i++) {
        const Part *part = &g_array_index(script->parts, Part, i);
        const Step *steps = (const Step *)part->steps->data;
        actors[i] = (Actor){steps, steps + part->steps->len, part, .speed = 1};
        make_ready(&stage, &actors[i]);
        stage.unfinished += (part->required & stage.reading) != 0;
    }
    perform(&stage);
    for (uint32_t i = 0; i < script->pool_sizes->len; i++)
        g_array_unref(pools[i].working);
    return stage.unfinished ? -1 : stage.now;
}
