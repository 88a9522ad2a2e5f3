/* Taking a stack. */
#pragma once

#include "record/bpf/python.bpf.h"
#include "record/bpf/sampling.bpf.h"
#include "record/bpf/unwind.bpf.h"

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

/* Only the kernel knows how to follow such a program's frames. The start is 0 during an exec. */
static __always_inline bool is_32_bit(struct mm_struct___unwind *mm)
{
    return BPF_CORE_READ(mm, start_stack) - 1 < 0xffffffff;
}

/* Takes the current stack, and gives the size of the whole record. `stacked` is that of `slot`. */
static __always_inline __u64 take_stack(void *context, StackedEvent *stacked, Slot slot, bool user)
{
    RawStack *stack = &stacked->stack;
    __u64 count = frame_count(bpf_get_stack(context, stack->words, FRAME_BYTES, 0));
    __u64 size = sizeof *stacked + count * WORD;
    stack->kernel_count = count;
    struct task_struct *task = current_task();
    struct mm_struct___unwind *mm =
        user && !is_kernel_thread(task) ? (void *)BPF_CORE_READ(task, mm) : NULL;
    if (!mm)
        return size;
    if (settings.unwind != RAW_UNWIND_FRAME_POINTERS && !is_32_bit(mm))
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
    if (event->kind != RAW_SAMPLE)
        pay_for_stack(cpu, event->time);
    __u64 size = take_stack(context, stacked, request->slot, request->user);
    if (request->user)
        send_python_frames(request->slot);
    send_rest_of_stack(request->slot);
    return emit(cpu, &stacked->event, size);
}
