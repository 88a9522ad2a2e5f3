/* Which waits get a stack. docs/recording.md gives the reasoning. */
#pragma once

#include "record/bpf/unwind.bpf.h"

enum {
    /* A thread that switches out less often than this gets a stack each time. */
    SLOW_PACE = 500000,
    LONGEST_PACE = 16000000,
    /* The period grows with each stack taken, so that short runs are accurate and long ones cheap.
     */
    PERIOD_GROWTH = 1024,
    LONG_WAIT = 500000,
    WAKER_PERIODS = 4,

    /* Many threads that each switch at a modest pace would still add up. So a CPU earns a stack
     * each STACK_PRICE, and can save SAVED_STACKS. In debt, it samples with a period that grows
     * with the debt. */
    STACK_PRICE = 4000000,
    SAVED_STACKS = 2000,
    LONGEST_PERIOD = 32000000,
    DEBT_PER_PERIOD = 16,
    /* A wait of this many times its thread's pace is unusual, and is what an analysis looks for. */
    UNUSUAL_PACES = 4,
};

static __always_inline void pay_for_stack(Cpu *cpu, __u64 now)
{
    __s64 debt = cpu->stacks_paid_until - now;
    __s64 least = -(__s64)SAVED_STACKS * STACK_PRICE,
          most = (__s64)LONGEST_PERIOD * DEBT_PER_PERIOD;
    debt = debt < least || !cpu->stacks_paid_until ? least : debt > most ? most : debt;
    cpu->stacks_paid_until = now + debt + STACK_PRICE;
}

static __always_inline __u32 shortest_period(const Cpu *cpu, __u64 now)
{
    __s64 debt = cpu->stacks_paid_until - now;
    return debt > 0 ? (__u64)debt / DEBT_PER_PERIOD : 0;
}

static __always_inline bool wants_stacks(const Thread *thread)
{
    return settings.stacks && thread->distance != BYSTANDER;
}

static __always_inline bool switches_fast(const Cpu *cpu, const Thread *thread, __u64 now)
{
    __u32 pace = thread->pace;
    return control.resume_hook &&
           (pace < SLOW_PACE || (pace < LONGEST_PACE / 4 * 3 && pace < shortest_period(cpu, now)));
}

static __always_inline void note_pace(Thread *thread, __u64 now)
{
    __u64 step = now - thread->left_at;
    thread->pace += (step < LONGEST_PACE ? step : LONGEST_PACE) / 8 - thread->pace / 8;
}

static __always_inline Pool pool_of(RawState state)
{
    if (state == RAW_BLOCKED || state == RAW_IO_BLOCKED)
        return POOL_BLOCKED;
    return state <= RAW_YIELDED ? POOL_RUNNABLE : POOL_SLEEPING;
}

/* Whether a wait that ends now is one of very many, on a CPU that is in debt. */
static __always_inline bool is_routine(const Cpu *cpu, const Thread *thread, __u64 now)
{
    __u64 ns = now - thread->left_at;
    return ns < shortest_period(cpu, now) / 2 && ns < (__u64)UNUSUAL_PACES * thread->pace;
}

/* Whether a wait that ends now gets a stack. A long one does. A short one does with a chance in
 * proportion to its length, and then `stands_for` one period of such waits. */
static __always_inline bool draw(const Cpu *cpu, Thread *thread, Pool pool, __u64 now,
                                 __u32 *stands_for)
{
    __u64 ns = now - thread->left_at;
    __u32 shortest = shortest_period(cpu, now);
    *stands_for = 0;
    if (ns >= LONG_WAIT && (ns >= shortest / 2 ||
                            (pool != POOL_RUNNABLE && ns >= (__u64)UNUSUAL_PACES * thread->pace)))
        return true;
    __u32 period = thread->period > shortest ? thread->period : shortest;
    period *= pool == POOL_WAKERS ? WAKER_PERIODS : 1;
    if (ns < period / 2) {
        __s32 *due = &thread->due[at_most(pool, POOL_COUNT - 1)];
        *due -= (__s32)ns;
        if (*due > 0)
            return false;
        /* The jitter keeps the samples from falling into step with a loop. */
        *due += period / 2 + bpf_get_prandom_u32() % period;
        *stands_for = period;
    }
    if (thread->period < 2 * LONG_WAIT && pool != POOL_WAKERS)
        thread->period += thread->period / PERIOD_GROWTH;
    return true;
}
