/* Time by call stack: a tree of named frames, and the weight that ends at each. Flame graphs,
 * folded stacks and pprof files are all written from it. */
#pragma once

#include "base/record_set.h"

#include <stdbool.h>

/* What a weight was spent on, in the order of a graph from left to right. */
typedef enum {
    ACTIVITY_RUNNING,
    ACTIVITY_RUNNABLE,
    ACTIVITY_PREEMPTED,
    ACTIVITY_IOWAIT,
    ACTIVITY_BLOCKED, /* and not known to be I/O */
    ACTIVITY_SLEEP,
    ACTIVITY_UNKNOWN,
    /* A difference has these alone. */
    ACTIVITY_UNCHANGED,
    ACTIVITY_ADDED,
    ACTIVITY_REMOVED,
    ACTIVITY_COUNT,
} Activity;

typedef enum {
    NODE_THREAD,
    NODE_USER,
    NODE_KERNEL,
    NODE_REMARK, /* no code, but a state or a cause in square brackets */
    NODE_WAKER,  /* a frame or the name of what ended the wait below it */
} NodeKind;

/* Dense. 0 is the root, and a parent's id is less than its children's. */
typedef uint32_t NodeId;

typedef struct {
    _Alignas(8) const char *name; /* interned */
    NodeId parent;
    uint32_t kind; /* NodeKind */
} ProfileNode;

typedef struct {
    int64_t weight;
    uint64_t count; /* samples, or waits */
} Amount;

typedef struct {
    NodeId node;
    Activity activity;
    bool off_cpu; /* known to be: true of some unknown time too */
    Amount amount;
} ProfileEntry;

typedef enum { PROFILE_DEFAULT, PROFILE_ON, PROFILE_OFF, PROFILE_WALL } ProfileMode;

/* What a profile is of. Its strings are interned. */
typedef struct {
    ProfileMode mode;
    const char *unit;  /* NULL for nanoseconds; else "samples" or an event's name */
    const char *event; /* whose samples give the CPU's stacks; may be NULL */
    const char *focus; /* NULL for all threads */
    bool critical, differential;
    int64_t duration;
    int64_t wall_clock_start; /* nanoseconds since 1970; 0 if unknown */
} ProfileSubject;

typedef struct {
    ProfileSubject subject;
    RecordSet nodes;
    GPtrArray *modules; /* by node: interned, or NULL */
    GArray *entries;    /* ProfileEntry; several may share a node and an activity */
} Profile;

Profile *profile_new(ProfileSubject subject);
void profile_free(Profile *profile);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Profile, profile_free)

/* `name` and `module` are interned. Frames of one name merge, and keep the first module. */
NodeId profile_child(Profile *profile, NodeId parent, NodeKind kind, const char *name,
                     const char *module);
/* Likewise, for the frame `id` of another profile. */
NodeId profile_copy_node(Profile *to, NodeId parent, const Profile *from, NodeId id);
/* Leaves out an entry of no weight. */
void profile_add(Profile *profile, ProfileEntry entry);

/* By node: the weight of all the stacks through it. */
double *profile_widths(const Profile *profile);
/* Each stack from its leaf to its thread. */
Profile *profile_reversed(const Profile *profile);

/* "running", "runnable", "preempted", "iowait", "blocked", "sleep", "unknown", ... */
const char *activity_name(Activity activity);
/* Interned: "[running]". */
const char *activity_remark(Activity activity);

static inline ProfileNode profile_node(const Profile *profile, NodeId id)
{
    return *(const ProfileNode *)record_set_at(&profile->nodes, id);
}

/* A damaged trace can claim any period, so sums stop at the largest weight. */
static inline void amount_add(Amount *sum, Amount more)
{
    sum->weight += MIN(more.weight, INT64_MAX - sum->weight);
    sum->count += MIN(more.count, INT64_MAX - sum->count);
}
