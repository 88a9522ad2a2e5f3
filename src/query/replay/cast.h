/* The threads that a focus depends on, and what ties them together. A script is written from it. */
#pragma once

#include "base/record_set.h"
#include "query/prediction.h"
#include "query/replay/script.h"
#include "query/wait_cause.h"

/* A stretch of a thread's history that is replayed. */
typedef struct {
    int64_t start, end;
    uint32_t first, last; /* its intervals, which may stick out */
    ThreadId requester;   /* outside the focus: whose wait it serves, */
    int64_t requested;    /* and since when */
} Scene;

/* An action at a recorded time. An await's signal is never later than it, so none can deadlock. */
typedef struct {
    int64_t time;
    Action action;
    uint32_t slept : 30; /* for a wake-up: how long its sleeper had waited, up to MAX_SLEPT */
    uint32_t is_wakeup : 1;
    uint32_t is_reply : 1; /* it went through a socket */
} Cue;
enum { MAX_SLEPT = (1 << 30) - 1 };

/* Timer sleeps whose number is not fixed: they go on until something else has happened. */
typedef struct {
    int64_t start, end;
    uint8_t readings; /* in which they are replayed all the same */
} Vigil;

enum { QUEUE_SAMPLES = 8 };

typedef struct {
    const Thread *thread;
    bool in_focus;
    bool forked;        /* by another role */
    GArray *scenes;     /* Scene, latest first */
    GArray *cues;       /* Cue */
    GArray *vigils;     /* Vigil, in order; may be NULL */
    GArray *collisions; /* uint32_t, likewise: the waits for another thread that were chance */

    ThreadId last_waker; /* and its channel, to save looking it up */
    uint32_t last_channel;

    /* Within its scenes. */
    int64_t running, queued;
    int64_t independent_since; /* the end of its last wait for a thread that was not chance, */
    int64_t collided;          /* and its time in those since that were */
    uint32_t outside_waits;
    uint32_t exchanges;     /* wake-ups, by it and of it */
    ThreadId partner;       /* the other thread in most of them, if there is one such, */
    uint32_t partner_votes; /* by majority vote */
    ThreadId last_supplier; /* the last thread to wake it, parent and children aside */
    int64_t last_supplied;
    uint32_t long_queues;
    uint32_t queue_samples[QUEUE_SAMPLES]; /* intervals, drawn evenly from the long queues */

    int64_t reaped_at; /* when its exit woke its parent, or -1 */
    /* The readings in which its waits of each kind end on a schedule, however late they begin. */
    uint8_t paced[CAUSE_KIND_COUNT];
    double crew_speed;     /* the factor on its work, once its crew has shared the jobs out anew, */
    uint8_t crew_readings; /* in these readings */
    uint8_t stopped;       /* the readings in which it ran until it was told to stop */
    uint32_t pool;
} Role;

typedef struct {
    const Model *model;
    const History *history;
    const Focus *focus;
    GPtrArray *roles;
    Role **role_of;     /* by ThreadId; NULL for a bystander */
    RecordSet channels; /* for wake-ups, by waker and sleeper */
} Cast;

/* Finds the focus's wakers, and theirs, and cues their wake-ups and forks. */
Cast *cast_new(const Model *model, const History *history, const Focus *focus);
void cast_free(Cast *cast);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Cast, cast_free)

uint32_t cast_wakeup_channel(Cast *cast, ThreadId waker, Role *sleeper);
uint32_t cast_new_channel(Cast *cast);
/* In `readings`, `to` does not get past `to_time` until `from` has got to `from_time`. */
void cast_tie(Cast *cast, Role *from, int64_t from_time, Role *to, int64_t to_time,
              unsigned readings);
void role_cue(Role *role, int64_t time, StepKind kind, unsigned readings, uint32_t channel);
/* By time, and signals before awaits. */
void role_sort_cues(Role *role);

/* The scene's interval, clipped to it. A wait that outlasts the scene is INTERVAL_OPEN_END. */
static inline Interval scene_interval(const Cast *cast, const Role *role, const Scene *scene,
                                      uint32_t index)
{
    Interval interval = history_interval(cast->history, role->thread->id, index);
    if (interval.flags & (INTERVAL_GUESSED_WAKER | INTERVAL_NO_WAKEUP))
        interval = reviewed_interval(cast->history, role->thread->id, index);
    if (interval.end > scene->end) {
        interval.flags |= INTERVAL_OPEN_END;
        interval.wake = WAKE_UNKNOWN;
    }
    interval.start = CLAMP(interval.start, scene->start, scene->end);
    interval.end = CLAMP(interval.end, scene->start, scene->end);
    return interval;
}

/* From the start of its first scene to the end of its last. */
static inline Span role_span(const Role *role)
{
    return (Span){g_array_index(role->scenes, Scene, role->scenes->len - 1).start,
                  g_array_index(role->scenes, Scene, 0).end};
}

static inline bool role_exits(const Role *role)
{
    return role->thread->exited && role_span(role).end == role->thread->end;
}

/* When a thread that exits tells its parent so. */
static inline int64_t role_exit_time(const Role *role)
{
    return role->reaped_at < 0 ? role->thread->end : role->reaped_at;
}

/* The last time at which an await still holds that up. */
static inline int64_t role_last_moment(const Role *role)
{
    return role_exit_time(role) - 1;
}

/* Whether its work takes up a CPU in the replay. Of a thread that mostly did other things, the
 * recorded waits for a CPU are kept instead, both its own and those that it caused. */
static inline bool role_competes(const Role *role)
{
    return role && (role->in_focus || 2 * role->running >= role->thread->ns[STATE_RUNNING]);
}

static inline bool role_is_busy(const Role *role)
{
    Span span = role_span(role);
    return role->running > 0 && role->running + role->queued >= (span.end - span.start) / 5 * 4;
}

static inline bool interval_is_off_queue(const Interval *interval)
{
    return interval->state >= STATE_SLEEP;
}

/* Whether another thread ended this wait, and can be followed. */
bool cast_follows(const Cast *cast, const Interval *wait);
/* Whether that thread did so by exiting, as the sleeper's child. */
bool cast_is_reaping(const Cast *cast, const Interval *wait);

/* Whether, after `time`, the thread did no more than die. */
bool cast_is_exiting(const Cast *cast, const Thread *thread, int64_t time);

/* What the trace implies but does not show. */
void cast_tie_families(Cast *cast);
void cast_find_vigils(Cast *cast);
void cast_find_paces(Cast *cast);
void cast_find_crews(Cast *cast, const Change *changes, size_t count);

/* Takes the cues. NULL if there are more channels than an Action can name. */
Script *cast_write_script(Cast *cast, const Change *changes, size_t count);
