/* Gives a thread's waits the stacks that were not taken as they began: a wait's own, which arrives
 * later, or one lent by a sample. A zeroed WaitStacks is ready. */
#pragma once

#include "record/holdback.h"
#include "record/lender.h"
#include "record/raw.h"

typedef struct {
    /* The latest wait. */
    int64_t start, length;
    Ticket departure;
    uint32_t sort; /* the key of its lender */
    bool owed;     /* it has no stack yet */
    bool overdue;  /* and that has been asked for */

    /* A stack is lent only to a wait in the same state and system call. Both may be NULL. */
    GHashTable *lenders;
    GHashTable *waker_lenders; /* the waker's tid, or minus a RawOrigin -> Lender */
} WaitStacks;

/* Forgets every sample. */
void wait_stacks_clear(WaitStacks *waits);

/* These take the RAW_SWITCH in which the thread leaves, and that in which it returns. */
void wait_stacks_begin(WaitStacks *waits, const RawEvent *change, Ticket departure);
void wait_stacks_end(WaitStacks *waits, const RawEvent *change, Holdback *held);
/* The wait's own stack. `stands_for` is as in RawStack. */
void wait_stacks_settle(WaitStacks *waits, StackId stack, uint32_t stands_for, Holdback *held);
/* The stack for a RAW_WAKING of this thread: `own` if one was taken, or else one of an earlier
 * wake-up by the same waker. */
StackId wait_stacks_of_waker(WaitStacks *waits, const RawEvent *waking, StackId own);
