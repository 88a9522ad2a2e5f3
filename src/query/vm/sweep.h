/* Gives each moment of wall-clock time to one of several vCPUs, and so to one cause. */
#pragma once

#include "query/path.h"
#include "query/vm/phases.h"

/* A few vCPUs of equal rank divide each turn evenly, and many take turns. So many turns are fine
 * enough for a report, and being prime they stay out of step with the scheduler's slices. */
enum { SWEEP_TURNS = 10007 };

typedef struct {
    Span span;
    const Phase *phase;
    Cause cause;
    bool others_work; /* it waits for a request while another vCPU has work */
    Sharing sharing;
} Moment;

typedef struct {
    HolderDetail detail;
    uint32_t turns;
    void (*visit)(void *data, const Moment *moment);
    void *data;
} MomentVisitor;

/* The query's threads are vCPUs. The moments tile its span, in order. */
void sweep_vcpus(const WaitGraph *graph, const Query *query, MomentVisitor visitor);
