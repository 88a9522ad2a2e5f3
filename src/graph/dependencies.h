/* The part of the wait graph that a query's threads depend on, as synchronisation to be replayed.
 *
 * It starts from the query's threads, and takes in any other only for the stretches in which they
 * waited for it, directly or not. Each wake-up becomes a signal on a channel and an await for it.
 * A trace shows only the waits that happened, so the rules of graph/infer then add those that a
 * change could bring about. Most can be read two ways, and say under which assumptions they hold.
 */
#pragma once

#include "base/record_set.h"
#include "graph/graph.h"

typedef enum { ASSUME_LIKELY, ASSUME_FEWEST, ASSUME_MOST, ASSUMPTIONS_COUNT } Assumptions;

/* Sets of assumptions: the likely dependencies, the fewest, and the most. */
enum {
    IN_LIKELY = 1 << ASSUME_LIKELY,
    IN_FEWEST = 1 << ASSUME_FEWEST,
    IN_MOST = 1 << ASSUME_MOST,
    IN_ALL = IN_LIKELY | IN_FEWEST | IN_MOST,
};

/* A channel is a semaphore with one receiver: its nth await ends at its nth signal. */
typedef enum {
    STEP_SIGNAL,   /* signals a channel, and where it is assumed first does a STEP_MEET */
    STEP_MEET,     /* waits until the channel's receiver is waiting for it */
    STEP_AWAIT,    /* waits for a channel's signal */
    STEP_PAUSE,    /* where it is not assumed, its work and its delay are dropped */
    STEP_DEADLINE, /* counts its delay from the previous deadline */
} StepKind;

enum { CHANNEL_BITS = 26 };

typedef struct {
    uint32_t kind : 3;    /* StepKind */
    uint32_t assumed : 3; /* the set of assumptions under which it holds the thread up */
    uint32_t channel : CHANNEL_BITS;
} Action;

/* Wake-ups share a channel only if a change cannot tell them apart. */
typedef struct {
    ThreadId waker, sleeper;
    WaitSiteId site;
    StackId stack;
} ChannelKey;

/* An action at a recorded time. An await's signal is never later than it, so none can deadlock. */
typedef struct {
    int64_t time;
    Action action;
    uint32_t slept : 30; /* for a wake-up: how long its sleeper had waited, up to MAX_SLEPT */
    uint32_t is_wakeup : 1;
    uint32_t is_reply : 1; /* it went through a socket */
} SyncPoint;
enum { MAX_SLEPT = (1 << 30) - 1 };

/* A stretch of a thread's history that is replayed. */
typedef struct {
    int64_t start, end;
    uint32_t first, last; /* its intervals, which may stick out */
    ThreadId requester;   /* outside the query: whose wait it serves, */
    int64_t requested;    /* and since when */
} HistorySlice;

enum { ALL_CPUS }; /* the set of all the CPUs, less what the threads of other sets take */

typedef struct {
    const Thread *thread;
    bool in_query;
    bool forked;    /* by another of these */
    GArray *slices; /* HistorySlice, latest first */
    GArray *points; /* SyncPoint; by time, and signals before awaits */

    ChannelKey last_channel_key; /* to save looking it up */
    uint32_t last_channel;

    /* Within its slices. */
    int64_t running, queued;
    uint32_t outside_waits;
    uint32_t exchanges;     /* wake-ups, by it and of it */
    ThreadId partner;       /* the other thread in most of them, if there is one such, */
    uint32_t partner_votes; /* by majority vote */
    ThreadId last_supplier; /* the last thread to wake it, parent and children aside */
    int64_t last_supplied;
    int64_t reaped_at; /* when its exit woke its parent, or -1 */

    /* What the rules found. Each uint8_t is a set of assumptions. */
    GArray *poll_loops;                 /* Span, in order: sleeps whose number is not fixed */
    uint8_t periodic[CAUSE_KIND_COUNT]; /* such waits end on a schedule, however late they begin */
    uint8_t stopped;                    /* it ran until it was told to stop */
    uint8_t pooled;                     /* it shares its jobs */
    uint32_t worker_pool;               /* with the others of this number, from 1 */
    double jobs;                        /* its share of them */
    uint32_t cpu_set;
} ReplayThread;

typedef struct {
    const WaitGraph *graph;
    const Model *model;
    const History *history;
    Query query;
    GPtrArray *threads;    /* ReplayThread; the query's come first */
    ReplayThread **by_id;  /* NULL for a thread that takes no part */
    RecordSet channels;    /* ChannelKey */
    GArray *cpu_set_sizes; /* uint32_t */
    uint32_t worker_pool_count;
    int64_t rule_ns[RULE_COUNT]; /* the threads' time that each rule bears on */
} Dependencies;

/* Time and memory are linear in the intervals that it takes in. `query`'s threads outlive it. */
Dependencies *deps_new(const WaitGraph *graph, const Query *query);
void deps_free(Dependencies *deps);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Dependencies, deps_free)

/* As graph_wait(), clipped to the slice. A wait that outlasts the slice is INTERVAL_OPEN_END. The
 * last part of a repeated wait stands for all of it, and the others are empty. */
Interval slice_interval(const Dependencies *deps, const ReplayThread *replayed,
                        const HistorySlice *slice, uint32_t index);

/* Whether another thread ended this wait, and can be followed. */
bool deps_follows(const Dependencies *deps, const Interval *wait);
/* Of such a wait: whether that thread ended it by exiting, as the sleeper's child. */
bool deps_is_join(const Dependencies *deps, const Interval *wait, uint32_t index);
/* Likewise: whether it is no dependency. */
bool deps_is_chance(const Dependencies *deps, const Interval *wait, uint32_t index);

/* From the start of its first slice to the end of its last. */
static inline Span replay_span(const ReplayThread *replayed)
{
    return (Span){g_array_index(replayed->slices, HistorySlice, replayed->slices->len - 1).start,
                  g_array_index(replayed->slices, HistorySlice, 0).end};
}

static inline bool replay_exits(const ReplayThread *replayed)
{
    return replayed->thread->exited && replay_span(replayed).end == replayed->thread->end;
}

/* When a thread that exits tells its parent so. */
static inline int64_t replay_exit_time(const ReplayThread *replayed)
{
    return replayed->reaped_at < 0 ? replayed->thread->end : replayed->reaped_at;
}

/* The last time at which an await still holds that up. */
static inline int64_t replay_last_moment(const ReplayThread *replayed)
{
    return replay_exit_time(replayed) - 1;
}

/* Whether its work takes up a CPU in the replay. Of a thread that mostly did other things, the
 * recorded waits for a CPU are kept instead, both its own and those that it caused. */
static inline bool replay_competes(const ReplayThread *replayed)
{
    return replayed &&
           (replayed->in_query || 2 * replayed->running >= replayed->thread->ns[STATE_RUNNING]);
}

static inline bool replay_is_busy(const ReplayThread *replayed)
{
    Span span = replay_span(replayed);
    return replayed->running > 0 &&
           replayed->running + replayed->queued >= (span.end - span.start) / 5 * 4;
}

static inline bool interval_is_off_queue(const Interval *interval)
{
    return interval->state >= STATE_SLEEP;
}

/* For the rules. */

uint32_t deps_wakeup_channel(Dependencies *deps, const Interval *wait);
uint32_t deps_new_channel(Dependencies *deps);
/* Where it is `assumed`, `to` does not get past `to_time` until `from` has got to `from_time`. */
void deps_tie(Dependencies *deps, ReplayThread *from, int64_t from_time, ReplayThread *to,
              int64_t to_time, unsigned assumed);
void add_sync_point(ReplayThread *replayed, int64_t time, StepKind kind, unsigned assumed,
                    uint32_t channel);
void sort_sync_points(ReplayThread *replayed);

/* The rules that depend on the question, in the order in which they run. */
void infer_fork_joins(Dependencies *deps);
void infer_poll_loops(Dependencies *deps);
void infer_periodic_waits(Dependencies *deps);
void infer_worker_pools(Dependencies *deps);
void infer_affinity(Dependencies *deps);
