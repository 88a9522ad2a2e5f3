/* The timeline at one fixed zoom, for a static chart. */
#pragma once

#include "present/timeline/grid.h"
#include "present/timeline/timeline.h"

typedef enum { STRIP_CAUSES, STRIP_CPU, STRIP_DISK, STRIP_BAR } StripKind;

typedef struct {
    StripKind kind;
    char *name;
    char *aside; /* what follows the name and is never cut; may be NULL */
    /* Keyed by CauseKind, by the keys of a thread's states, or by KEY_READ and KEY_WRITE. */
    Grid *grid;
    double full; /* the rate that fills the strip */

    const DiskRequests *disk; /* of STRIP_DISK */

    /* Of STRIP_BAR: */
    const Thread *thread; /* whose names it carries; NULL for a VM */
    Span life;
    uint32_t depth;
    bool in_focus;
    int64_t running_ns, scheduler_ns, blocked_ns, sleep_ns;
    Grid *causes;  /* by CauseKind: its time on the path of causes; NULL if it has none */
    bool has_lead; /* it is the thread with most of the cause that the verdict names */
} Strip;

typedef struct {
    GArray *strips;       /* Strip, top to bottom */
    uint32_t idle;        /* processes left out as idle */
    uint32_t least_busy;  /* processes left out for want of room */
    ThreadId lead_thread; /* that of the strip with `has_lead`, or NO_THREAD */
    Span longest_lead;    /* its longest step of that cause */
} Overview;

Overview *overview_new(const Timeline *timeline, uint32_t box_count, uint32_t max_processes);
void overview_free(Overview *overview);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Overview, overview_free)
