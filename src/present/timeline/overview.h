/* The timeline at one fixed zoom, for a static chart. */
#pragma once

#include "present/timeline/grid.h"
#include "present/timeline/timeline.h"

typedef enum { STRIP_CAUSES, STRIP_CPU, STRIP_DISK, STRIP_BAR } StripKind;

typedef struct {
    StripKind kind;
    char *name;
    /* Keyed by CauseKind, by the keys of a thread's states, or by KEY_READ and KEY_WRITE. */
    Grid *grid;
    double full; /* the rate that fills the strip */

    const DiskRequests *disk; /* of STRIP_DISK */

    /* Of STRIP_BAR: */
    const Thread *thread; /* whose names it carries; NULL for a VM */
    Span life;
    uint32_t depth;
    bool in_focus;
    int64_t running_ns, scheduler_ns, blocked_ns;
} Strip;

typedef struct {
    GArray *strips;      /* Strip, top to bottom */
    uint32_t idle;       /* processes left out as idle */
    uint32_t least_busy; /* processes left out for want of room */
} Overview;

Overview *overview_new(const Timeline *timeline, uint32_t box_count, uint32_t max_processes);
void overview_free(Overview *overview);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Overview, overview_free)
