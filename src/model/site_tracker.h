/* Completes a wait's site. It starts from what the recorder saw, if anything, and adds what the
 * task's state and the well-known functions on its stack say. */
#pragma once

#include "base/record_set.h"
#include "event/trace.h"
#include "model/thread.h"

typedef struct {
    Trace *trace;
    GArray *by_stack;        /* the most telling functions of each stack */
    GHashTable *by_function; /* interned name -> WaitFunction, or NULL */
    RecordSet questions;     /* each distinct set of arguments, since nearly all repeat */
    GArray *answers;         /* beside `questions` */
} SiteTracker;

void site_tracker_init(SiteTracker *tracker, Trace *trace);
void site_tracker_clear(SiteTracker *tracker);

/* The site of a wait that `thread` is in. The stack may also show the thread's role. */
WaitSiteId site_of_wait(SiteTracker *tracker, Thread *thread, WaitSiteId recorded, StackId stack,
                        TaskState state);
/* The site of a wait for a CPU: a limit, or 0. */
WaitSiteId site_of_cpu_wait(SiteTracker *tracker, Thread *thread, WaitSiteId recorded,
                            StackId stack);
/* The site of a wait that `waker` ended. That shows which child, or who is behind a socket. */
WaitSiteId site_woken_by(SiteTracker *tracker, WaitSiteId id, const Thread *waker);
