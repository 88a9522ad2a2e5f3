#include "record/wait_stacks.h"

enum { MAX_SAMPLERS = 64 };

static void clear_samplers(Samplers *samplers)
{
    g_clear_pointer(&samplers->by_key, g_hash_table_unref);
    samplers->latest = NULL;
}

static StackSampler *find_sampler(Samplers *samplers, uint32_t key, bool create)
{
    if (samplers->by_key && (!samplers->latest || samplers->latest_key != key))
        samplers->latest = g_hash_table_lookup(samplers->by_key, GUINT_TO_POINTER(key));
    samplers->latest_key = key;
    if (samplers->latest || !create)
        return samplers->latest;
    if (!samplers->by_key)
        samplers->by_key = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    if (g_hash_table_size(samplers->by_key) == MAX_SAMPLERS)
        g_hash_table_remove_all(samplers->by_key);
    samplers->latest = g_new0(StackSampler, 1);
    g_hash_table_insert(samplers->by_key, GUINT_TO_POINTER(key), samplers->latest);
    return samplers->latest;
}

void wait_stacks_clear(WaitStacks *waits)
{
    clear_samplers(&waits->samplers);
    clear_samplers(&waits->waker_samplers);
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

void wait_stacks_end(WaitStacks *waits, const RawEvent *change, ReorderBuffer *held)
{
    waits->length = (int64_t)change->time - waits->start;
    if (!waits->owed || (change->flags & RAW_STACK_FOLLOWS))
        return;
    StackSampler *sampler = find_sampler(&waits->samplers, waits->sort, false);
    wait_stacks_settle(waits, sampler ? stack_sampler_take(sampler, waits->length) : 0, 0, held);
}

void wait_stacks_settle(WaitStacks *waits, StackId stack, uint32_t stands_for, ReorderBuffer *held)
{
    if (!waits->owed)
        return;
    waits->owed = false;
    reorder_buffer_set_stack(held, waits->departure, stack);
    if (stands_for)
        stack_sampler_add(find_sampler(&waits->samplers, waits->sort, true), stack,
                          stands_for - waits->length);
}

static StackSampler *waker_sampler(WaitStacks *waits, const RawEvent *waking, bool create)
{
    RawOrigin origin = waking->wake.origin;
    return find_sampler(&waits->waker_samplers,
                        origin <= ORIGIN_LOOPBACK ? (uint32_t)waking->tid : -origin, create);
}

StackId wait_stacks_of_waker(WaitStacks *waits, const RawEvent *waking, StackId own)
{
    int64_t asleep = (int64_t)waking->time - waits->start;
    const RawStack *taken = raw_stack(waking);
    if (taken && taken->stands_for)
        stack_sampler_add(waker_sampler(waits, waking, true), own, taken->stands_for - asleep);
    if (!(waking->flags & RAW_STACK_SKIPPED) || !waits->owed)
        return own;
    StackSampler *sampler = waker_sampler(waits, waking, false);
    return sampler ? stack_sampler_take(sampler, asleep) : 0;
}
