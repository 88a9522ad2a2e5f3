/* A vCPU's life as stretches, ranked by how well each explains why its VM takes long. */
#pragma once

#include "graph/vm/vm_causes.h"

/* Where a VM's vCPUs do different things, the highest rank explains the moment. */
typedef enum {
    RANK_ABSENT,     /* the thread does not exist */
    RANK_STARTING,   /* its VMM is setting it up */
    RANK_IDLE,       /* halted, with no request in flight */
    RANK_DOUBTFUL,   /* halted, and either idle or waiting */
    RANK_BRIEF,      /* handling a tick or an interrupt, or held up on the way */
    RANK_UNANSWERED, /* or in a state that the trace does not show */
    RANK_WORKING,    /* doing the guest's work, or held up in it */
    RANK_LOST,       /* events were lost, so it may be waiting */
    RANK_WAITING,    /* for a request */
    RANK_COUNT,
} Rank;

typedef struct {
    const WaitGraph *graph;
    const VcpuWaits *vcpu;
    uint32_t next_interval;
    guint next_halt, next_wait;
    uint32_t *near_turns; /* as for graph_stretch(); may be NULL */

    /* The phase that it is at. */
    int64_t end;
    Rank rank;
    Interval interval;
    const Halt *halt;        /* or NULL */
    const RequestWait *wait; /* or NULL */
} Phase;

Phase phase_before_start(const WaitGraph *graph, ThreadId vcpu);
/* Moves on to the phase that holds `time`, which never runs backwards. */
void phase_advance(Phase *phase, int64_t time);

/* Finding who holds a CPU costs by the length of its queue, so it is left to those who ask. */
typedef enum { WITHOUT_HOLDERS, WITH_HOLDERS } HolderDetail;

/* The cause at `time`. Shortens `*end` to where that changes. */
Cause phase_cause(const Phase *phase, int64_t time, HolderDetail detail, int64_t *end);
