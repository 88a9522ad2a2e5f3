/* Gives a thread's waits the stacks that were not taken as they began: a wait's own, which arrives
 * later, or that of a sample. A zeroed WaitStacks is ready. */
#pragma once

#include "record/raw.h"
#include "record/reorder_buffer.h"
#include "record/stack_sampler.h"

typedef struct {
    GHashTable *by_key;   /* may be NULL */
    StackSampler *latest; /* the last that was found, or NULL: most threads repeat themselves */
    uint32_t latest_key;
} Samplers;

typedef struct {
    /* The latest wait. */
    int64_t start, length;
    Ticket departure;
    uint32_t sort; /* the key of its sampler */
    bool owed;     /* it has no stack yet */
    bool overdue;  /* and that has been asked for */

    /* A sample is used only for a wait in the same state and system call. */
    Samplers samplers;
    Samplers waker_samplers; /* by the waker's tid, or minus a RawOrigin */
} WaitStacks;

/* Forgets every sample. */
void wait_stacks_clear(WaitStacks *waits);

/* These take the RAW_SWITCH in which the thread leaves, and that in which it returns. */
void wait_stacks_begin(WaitStacks *waits, const RawEvent *change, Ticket departure);
void wait_stacks_end(WaitStacks *waits, const RawEvent *change, ReorderBuffer *held);
/* The wait's own stack. `stands_for` is as in RawStack. */
void wait_stacks_settle(WaitStacks *waits, StackId stack, uint32_t stands_for, ReorderBuffer *held);
/* The stack for a RAW_WAKING of this thread: `own` if one was taken, or else one of an earlier
 * wake-up by the same waker. */
StackId wait_stacks_of_waker(WaitStacks *waits, const RawEvent *waking, StackId own);
