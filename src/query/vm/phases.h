/* A vCPU's life as stretches that each have one cause. */
#pragma once

#include "graph/graph.h"
#include "graph/vm/vcpu_waits.h"

/* Where a VM's vCPUs do different things, the highest rank explains the moment. */
typedef enum {
    RANK_ABSENT,   /* the thread does not exist */
    RANK_STARTING, /* its VMM is setting it up */
    RANK_IDLE,     /* halted, with no request in flight */
    RANK_DOUBTFUL, /* halted, and either idle or waiting */
    RANK_BRIEF,    /* handling a tick or an interrupt, or held up on the way */
    RANK_UNKNOWN,  /* events are missing */
    RANK_WORKING,  /* doing the guest's work, or held up in it */
    RANK_WAITING,  /* for a device */
    RANK_COUNT,
} Rank;

typedef struct {
    int64_t end;
    Rank rank;
    Cause cause;
    const RequestWait *wait; /* with RANK_WAITING */
} Phase;

/* The names of what is no thread's doing, interned. */
typedef struct {
    const char *idle, *idle_or_waiting, *overdue, *stalled, *latency, *unseen_holder, *absent,
        *starting, *paused, *unnamed;
} PhaseNames;

PhaseNames phase_names(void);

typedef struct {
    const WaitGraph *graph;
    const VmWaits *vm_waits;
    const VcpuWaits *cpu;
    const PhaseNames *names;
    bool kicks_are_known;
    Interval interval;
    uint32_t next_interval;
    guint halt, wait;
    uint32_t turn, turn_for; /* the last turn looked at, and `next_interval` at that time */
} PhaseCursor;

PhaseCursor phase_cursor(const WaitGraph *graph, const VmWaits *vm_waits, ThreadId vcpu,
                         const PhaseNames *names);
/* The phase from `time` on, which never runs backwards. It ends after `time`. */
Phase phase_at(PhaseCursor *cursor, int64_t time);
/* For a cursor whose vCPU wants a CPU at `time`: who holds it, and until when. */
Phase holder_at(PhaseCursor *cursor, int64_t time, ThreadId *holder);
