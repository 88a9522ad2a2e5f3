/* How many TLB flushes each vCPU of a QEMU made, and how long they waited. */
#pragma once

#include "base/histogram.h"
#include "event/trace.h"

/* A series holds waits, from the request to the start of the work. The first are the TlbKinds. */
enum {
    TLB_SYNCED = TLB_KIND_COUNT, /* origin and remote together */
    TLB_WORK,                    /* not a wait: every flush, from its start to its end */
    TLB_SERIES_COUNT,
};

typedef struct {
    Histogram series[TLB_SERIES_COUNT];
    uint64_t unmatched; /* queued flushes whose request was not seen: they are only in TLB_WORK */
} TlbTally;

typedef struct {
    int32_t index;
    TlbTally running, startup;
} TlbVcpu;

typedef struct {
    GPtrArray *vcpus; /* TlbVcpu by index; NULL for one that made no flush */
    uint64_t flushes, unmatched;
    uint64_t whole_modes; /* MMU modes named in whole-TLB flushes, as QEMU's `info jit` counts */
} TlbStats;

TlbStats *tlb_stats_new(void);
void tlb_stats_free(TlbStats *stats);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(TlbStats, tlb_stats_free)

/* Takes an EVENT_TLB; in any order. */
void tlb_stats_add(TlbStats *stats, const Event *event);

typedef enum { FIGURE_AVERAGE, FIGURE_MEDIAN, FIGURE_P99, FIGURE_MAX, FIGURE_COUNT } TlbFigure;

/* 0 for an empty series. */
int64_t tlb_figure(const Histogram *series, TlbFigure figure);

/* What the probes said of themselves. A number is -1 if the trace does not tell. */
typedef struct {
    const char *points; /* "symbols", "scan" or NULL */
    int64_t cost, pending, lost;
} TlbProbing;

TlbProbing tlb_probing(const Trace *trace);
/* Below this, half of a time or more may be the probes' own. 0 if their cost is unknown. */
int64_t tlb_trust_limit(const TlbProbing *probing);
