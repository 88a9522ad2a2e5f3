/* Names the cause of a wait that no thread ended. */
#pragma once

#include "query/diagnosis.h"

typedef struct {
    CauseKind kind;
    const char *name; /* interned */
} CauseName;

/* For a sleep, blocked or unknown interval whose `wake` is not WAKE_THREAD. A disk is named as in
 * Interval.source, a timer by the thread that slept on it, and an unknown by why it is unknown. */
CauseName wait_cause(const Model *model, const Interval *wait);

/* Who holds a CPU that no thread is seen to hold. Interned. */
const char *name_between_turns(const Trace *trace);

/* The thread's interval, with a second look at a waker that was only a guess. Where the trace has
 * no interrupt flags, a timer that fires on top of a thread looks like a wake-up by that thread;
 * a nearby sleep of the same length that a timer did end gives it away, and regular sleeps that a
 * busy stranger seems to end are left unknown. */
Interval reviewed_interval(const History *history, ThreadId thread, uint32_t index);

/* The function in `stack` that a reader would call the one that waited: the innermost of the
 * program's own, else a library's, else the kernel's outside the scheduler. NULL if none is named.
 */
const char *waiting_function(const StackTable *stacks, StackId stack);
