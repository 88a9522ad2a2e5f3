#include "record/wait_stacks.h"

enum { MAX_LENDERS = 64 };

static Lender *find_lender(GHashTable **lenders, uint32_t key, bool create)
{
    Lender *lender = *lenders ? g_hash_table_lookup(*lenders, GUINT_TO_POINTER(key)) : NULL;
    if (lender || !create)
        return lender;
    if (!*lenders)
        *lenders = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    if (g_hash_table_size(*lenders) == MAX_LENDERS)
        g_hash_table_remove_all(*lenders);
    lender = g_new0(Lender, 1);
    g_hash_table_insert(*lenders, GUINT_TO_POINTER(key), lender);
    return lender;
}

void wait_stacks_clear(WaitStacks *waits)
{
    g_clear_pointer(&waits->lenders, g_hash_table_unref);
    g_clear_pointer(&waits->waker_lenders, g_hash_table_unref);
}

void wait_stacks_begin(WaitStacks *waits, const RawEvent *change, Ticket departure)
{
    RawState state = change->change.state;
    waits->start = (int64_t)change->time;
    waits->departure = departure;
    waits->sort = (uint32_t)change->site.call << 16 | (uint32_t)change->site.flags << 8 |
                  MAX(state, RAW_YIELDED);
    waits->owed = change->flags & RAW_STACK_SKIPPED;
    waits->overdue = false;
}

void wait_stacks_end(WaitStacks *waits, const RawEvent *change, Holdback *held)
{
    waits->length = (int64_t)change->time - waits->start;
    if (!waits->owed || (change->flags & RAW_STACK_FOLLOWS))
        return;
    Lender *lender = find_lender(&waits->lenders, waits->sort, false);
    wait_stacks_settle(waits, lender ? lender_lend(lender, waits->length) : 0, 0, held);
}

void wait_stacks_settle(WaitStacks *waits, StackId stack, uint32_t stands_for, Holdback *held)
{
    if (!waits->owed)
        return;
    waits->owed = false;
    holdback_set_stack(held, waits->departure, stack);
    if (stands_for)
        lender_add(find_lender(&waits->lenders, waits->sort, true), stack,
                   stands_for - waits->length);
}

static Lender *waker_lender(WaitStacks *waits, const RawEvent *waking, bool create)
{
    RawOrigin origin = waking->wake.origin;
    return find_lender(&waits->waker_lenders,
                       origin <= ORIGIN_LOOPBACK ? (uint32_t)waking->tid : -origin, create);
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
