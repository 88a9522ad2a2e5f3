/* Which waits get a stack, and taking one. docs/recording.md gives the reasoning. */
#pragma once

#include "record/bpf/python.bpf.h"
#include "record/bpf/threads.bpf.h"
#include "record/bpf/unwind.bpf.h"

enum {
    /* A thread that switches out less often than this gets a stack each time. */
    SLOW_PACE = 500000,
    LONGEST_PACE = 4000000,
    /* The period grows with each stack taken, so that short runs are accurate and long ones cheap.
     */
    PERIOD_GROWTH = 1024,
    LONG_WAIT = 500000,
    WAKER_PERIODS = 4,
};

static __always_inline bool wants_stacks(const Thread *thread)
{
    return settings.stacks && thread->distance != BYSTANDER;
}

static __always_inline bool switches_fast(const Thread *thread)
{
    return control.resume_hook && thread->pace < SLOW_PACE;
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

/* Whether a wait that has just ended gets a stack. A long one does. A short one does with a chance
 * in proportion to its length, and then `stands_for` one period of such waits. */
static __always_inline bool draw(Thread *thread, Pool pool, __u64 ns, __u32 *stands_for)
{
    *stands_for = 0;
    if (ns >= LONG_WAIT)
        return true;
    __u32 period = thread->period * (pool == POOL_WAKERS ? WAKER_PERIODS : 1);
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
        thread->period += period / PERIOD_GROWTH;
    return true;
}

static __always_inline __u64 frame_count(long bytes)
{
    return bytes > 0 ? at_most((__u64)bytes / WORD, RAW_MAX_FRAMES) : 0;
}

static __always_inline StackedEvent *begin_stacked(Slot slot, const RawEvent *event)
{
    Scratch *room = scratch_of(slot);
    if (!room)
        return NULL;
    StackedEvent *stacked = &room->stacked;
    stacked->event = *event;
    stacked->event.flags |= RAW_HAS_STACK;
    __builtin_memset(&stacked->stack, 0, sizeof stacked->stack);
    return stacked;
}

/* Takes the current stack, and gives the size of the whole record. `stacked` is that of `slot`. */
static __always_inline __u64 take_stack(void *context, StackedEvent *stacked, Slot slot, bool user)
{
    RawStack *stack = &stacked->stack;
    __u64 count = frame_count(bpf_get_stack(context, stack->words, FRAME_BYTES, 0));
    __u64 size = sizeof *stacked + count * WORD;
    stack->kernel_count = count;
    struct task_struct *task = current_task();
    if (!user || is_kernel_thread(task) || !BPF_CORE_READ(task, mm))
        return size;
    if (settings.unwind != RAW_UNWIND_FRAME_POINTERS)
        return sizeof *stacked + at_most(unwind_user_stack(slot), MAX_STACK_WORDS) * WORD;
    count =
        frame_count(bpf_get_stack(context, &stack->words[count], FRAME_BYTES, BPF_F_USER_STACK));
    stack->user_count = count;
    return size + count * WORD;
}

typedef struct {
    __u32 stands_for;
    __u8 slot;
    bool user;
} StackRequest;

static __noinline int emit_with_stack(void *context, Cpu *cpu, const RawEvent *event,
                                      const StackRequest *request)
{
    StackedEvent *stacked = begin_stacked(request->slot, event);
    if (!stacked)
        return false;
    stacked->stack.stands_for = request->stands_for;
    __u64 size = take_stack(context, stacked, request->slot, request->user);
    if (request->user)
        send_python_frames(request->slot);
    send_rest_of_stack(request->slot);
    return emit(cpu, &stacked->event, size);
}
