/* The timeline's rows: threads grouped into processes and VMs, in the order of who forked whom. */
#pragma once

#include "present/timeline/track.h"

typedef enum { ROLE_NONE, ROLE_VCPU, ROLE_DEVICE } Role;

typedef struct {
    const Thread *thread;
    Role role;
    bool in_focus;
    int64_t path_ns;  /* its part of the path of causes */
    bool idle;        /* folded away until asked for */
    int32_t vcpu;     /* the one whose TLB it flushes; -1 for none, or several */
    const char *hint; /* the function that tells it from siblings of its name; or NULL */
    const Track *states;
    const Track *flushes, *flush_waits, *samples; /* may be NULL */
    /* A track for each depth of its markers, with consecutive ids. */
    uint32_t first_marker_track, marker_track_count;
} ThreadRow;

typedef struct {
    const char *vm; /* its name, or NULL for an ordinary process */
    /* These three are interned. */
    const char *name;
    const char *command; /* or NULL */
    const char *hint;    /* the arguments that tell it from others of its name; or NULL */
    int32_t pid;         /* its first thread's tid where the trace does not tell */
    GPtrArray *threads;  /* ThreadRow: the leader first, or a VM's vCPUs and then its devices */
    Span span;
    uint32_t depth;
    bool idle;        /* so are all its threads and descendants */
    bool open;        /* it shows its threads until asked otherwise */
    const Track *sum; /* of its threads; NULL where they are few enough to add up while drawing */
} Process;

/* Process, parents before children. `rows` is by ThreadId, with `in_focus` and `path_ns` set; the
 * roles and `idle` are set here. `vms` holds Vm. */
GPtrArray *process_tree(const Model *model, ThreadRow *rows, const GPtrArray *vms);
