/* Which waits get a stack, and taking one. docs/recording.md gives the reasoning. */
#pragma once

#include "record/bpf/threads.bpf.h"

enum {
    /* A thread that switches out less often than this gets a stack each time. */
    SLOW_PACE = 500000,
    LONGEST_PACE = 4000000,
    /* The period grows with each stack taken, so that short runs are accurate and long ones cheap.
     */
    PERIOD_GROWTH = 1024,
    LONG_WAIT = 500000,
    WAKER_PERIODS = 4,
    WORD = sizeof(__u64),
    FRAME_BYTES = RAW_MAX_FRAMES * WORD,
    REGISTER_BYTES = RAW_REGISTER_WORDS * WORD,
};

#ifdef __TARGET_ARCH_x86
enum { STACK_POINTER_WORD = 19, USER_REGISTER_BYTES = 21 * WORD };
#else
enum { STACK_POINTER_WORD = 31, USER_REGISTER_BYTES = REGISTER_BYTES };
#endif

typedef struct {
    RawEvent event;
    RawStack stack;
} StackedEvent;

/* The programs of one slot never interrupt each other. */
typedef enum { SLOT_INTERRUPTS_OFF, SLOT_RESUME, SLOT_SCAN, SLOT_COUNT } Slot;

struct {
    __uint(type, BPF_MAP_TYPE_PERCPU_ARRAY);
    __uint(max_entries, SLOT_COUNT);
    __uint(key_size, sizeof(__u32));
    /* The last page is never written, but the verifier cannot tell. */
    __uint(value_size,
           sizeof(StackedEvent) + FRAME_BYTES + REGISTER_BYTES + RAW_STACK_COPY + PAGE_SIZE);
} scratch SEC(".maps");

static __always_inline __u64 at_most(__u64 value, __u64 limit)
{
    OPAQUE(value);
    if (value > limit)
        value = limit;
    OPAQUE(value);
    return value;
}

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

/* Before bpf_task_pt_regs(), they are found where the default configuration has them. */
static __always_inline void *guess_user_registers(struct task_struct *task)
{
    return BPF_CORE_READ(task, stack) + THREAD_SIZE - bpf_core_type_size(struct pt_regs);
}

/* Goes page by page, since the stack may end at any of them. Gives the bytes copied. */
static __always_inline __u64 copy_user_stack(__u8 *to, __u64 from)
{
    __u64 copied = 0;
    for (int i = 0; i < RAW_STACK_COPY / PAGE_SIZE; i++) {
        __u64 size = at_most(PAGE_SIZE - (from + copied) % PAGE_SIZE, PAGE_SIZE);
        if (bpf_probe_read_user(to + copied, size, (void *)(from + copied)) != 0)
            break;
        copied += size;
    }
    return copied & ~(__u64)(WORD - 1);
}

static __always_inline __u64 add_user_state(RawStack *stack, __u64 *registers)
{
    void *saved = HAS_HELPER(task_pt_regs) ? (void *)bpf_task_pt_regs(bpf_get_current_task_btf())
                                           : guess_user_registers(current_task());
    bpf_probe_read_kernel(registers, USER_REGISTER_BYTES, saved);
    __u64 copied =
        copy_user_stack((__u8 *)&registers[RAW_REGISTER_WORDS], registers[STACK_POINTER_WORD]);
    stack->has_registers = true;
    stack->copied = copied;
    return REGISTER_BYTES + copied;
}

static __always_inline StackedEvent *begin_stacked(Slot slot, const RawEvent *event)
{
    __u32 key = slot;
    StackedEvent *stacked = bpf_map_lookup_elem(&scratch, &key);
    if (stacked) {
        stacked->event = *event;
        stacked->event.flags |= RAW_HAS_STACK;
        __builtin_memset(&stacked->stack, 0, sizeof stacked->stack);
    }
    return stacked;
}

/* Takes the current stack, and gives the size of the whole record. */
static __always_inline __u64 take_stack(void *context, StackedEvent *stacked, bool user)
{
    RawStack *stack = &stacked->stack;
    __u64 count = frame_count(bpf_get_stack(context, stack->words, FRAME_BYTES, 0));
    __u64 size = sizeof *stacked + count * WORD;
    stack->kernel_count = count;
    struct task_struct *task = current_task();
    if (!user || is_kernel_thread(task) || !BPF_CORE_READ(task, mm))
        return size;
    if (settings.copy_user_stacks)
        return size + add_user_state(stack, &stack->words[count]);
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
    return emit(cpu, &stacked->event, take_stack(context, stacked, request->user));
}
