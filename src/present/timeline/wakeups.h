/* The wake-ups seen from the waker's side; a History holds them on the sleeper's. */
#pragma once

#include "graph/graph.h"
#include "present/timeline/name_table.h"
#include "present/timeline/track.h"

enum { WAKE_KIND_COUNT = WAKE_INTERRUPT + 1 };

typedef struct {
    ThreadId **first_woken; /* by thread and interval: 1 + whom it woke first; NULL if nobody */
    uint32_t thread_count;
    GArray *by_interrupt[WAKE_KIND_COUNT]; /* Item: an instant, with the woken thread as `other` */
    StackId *longest_waits; /* by thread: the stack of the longest wait that has one */
    bool *wait_stacks;      /* by StackId: whether a thread left a CPU there */
} Wakeups;

/* Adds every Interval.source to `names`. */
Wakeups *wakeups_new(const WaitGraph *graph, NameTable *names);
void wakeups_free(Wakeups *wakeups);

static inline ThreadId wakeups_first_woken(const Wakeups *wakeups, ThreadId waker, uint32_t index)
{
    return wakeups->first_woken[waker] ? wakeups->first_woken[waker][index] - 1 : NO_THREAD;
}
