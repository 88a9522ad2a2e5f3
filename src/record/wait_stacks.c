#include "record/wait_stacks.h"

enum { MAX_WAKERS = 64 };

void wait_stacks_clear(WaitStacks *waits)
{
    memset(waits->lenders, 0, sizeof waits->lenders);
    g_clear_pointer(&waits->waker_lenders, g_hash_table_unref);
}

void wait_stacks_begin(WaitStacks *waits, const RawEvent *change, Ticket departure)
{
    RawState state = change->change.state;
    waits->start = (int64_t)change->time;
    waits->departure = departure;
    if (state == RAW_BLOCKED || state == RAW_IO_BLOCKED)
        waits->lender = LENDER_BLOCKED;
    else
        waits->lender = state <= RAW_YIELDED ? LENDER_RUNNABLE : LENDER_SLEEPING;
    waits->owed = change->flags & RAW_STACK_SKIPPED;
    waits->overdue = false;
}

void wait_stacks_end(WaitStacks *waits, const RawEvent *change, Holdback *held)
{
    waits->length = (int64_t)change->time - waits->start;
    if (waits->owed && !(change->flags & RAW_STACK_FOLLOWS))
        wait_stacks_settle(waits, lender_lend(&waits->lenders[waits->lender], waits->length), 0,
                           held);
}

void wait_stacks_settle(WaitStacks *waits, StackId stack, uint32_t stands_for, Holdback *held)
{
    if (!waits->owed)
        return;
    waits->owed = false;
    holdback_set_stack(held, waits->departure, stack);
    if (stands_for)
        lender_add(&waits->lenders[waits->lender], stack, stands_for - waits->length);
}

static Lender *waker_lender(WaitStacks *waits, const RawEvent *waking, bool create)
{
    RawOrigin origin = waking->wake.origin;
    void *waker = GINT_TO_POINTER(origin <= ORIGIN_LOOPBACK ? waking->tid : -(int)origin);
    if (!waits->waker_lenders)
        waits->waker_lenders = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    Lender *lender = g_hash_table_lookup(waits->waker_lenders, waker);
    if (!lender && create) {
        if (g_hash_table_size(waits->waker_lenders) == MAX_WAKERS)
            g_hash_table_remove_all(waits->waker_lenders);
        lender = g_new0(Lender, 1);
        g_hash_table_insert(waits->waker_lenders, waker, lender);
    }
    return lender;
}

StackId wait_stacks_of_waker(WaitStacks *waits, const RawEvent *waking, StackId own)
{
    int64_t asleep = (int64_t)waking->time - waits->start;
    const RawStack *taken = raw_stack(waking);
    if (taken && taken->stands_for)
        lender_add(waker_lender(waits, waking, true), own, taken->stands_for - asleep);
    if (!(waking->flags & RAW_STACK_SKIPPED) || !waits->owed)
        return own;
    Lender *lender = waker_lender(waits, waking, false);
    return lender ? lender_lend(lender, asleep) : 0;
}
