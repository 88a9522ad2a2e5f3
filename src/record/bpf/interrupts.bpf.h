/* Keeps track of the interrupt that each CPU is in, so that a wake-up can name its cause without
 * a record for every interrupt. */
#pragma once

#include "record/bpf/output.bpf.h"

static __always_inline Bracket *innermost(Cpu *cpu)
{
    __u64 index = (__u64)cpu->depth - 1;
    if (index >= MAX_BRACKETS)
        return NULL;
    OPAQUE(index);
    return &cpu->brackets[index % MAX_BRACKETS];
}

static __always_inline __u8 context_of(Cpu *cpu)
{
    const Bracket *bracket = innermost(cpu);
    return bracket ? bracket->context : RAW_TASK;
}

static __always_inline bool is_receiving(const Bracket *bracket)
{
    return bracket->origin == ORIGIN_SOFTIRQ && bracket->source == NET_RX_SOFTIRQ;
}

/* The kernel skips a program that is already running on the CPU, and a hard interrupt can cut into
 * a softirq's. So each kind of bracket has programs of its own. */
typedef enum {
    OPENER_DEVICE,
    OPENER_SOFTIRQ,
    OPENER_HRTIMER,
    OPENER_TIMER,
    OPENER_CALL_FUNCTION,
    OPENER_IRQ_WORK,
    OPENER_IPI,
} Opener;

static __always_inline int enter(Opener opener, RawOrigin origin, __u64 source)
{
    Cpu *cpu = this_cpu();
    if (!cpu)
        return 0;
    /* Packets from outside may now be mixed with the sender's. */
    if (origin == ORIGIN_DEVICE || origin == ORIGIN_VECTOR)
        cpu->sender = 0;
    if (cpu->depth >= MAX_BRACKETS)
        return 0;
    cpu->depth++;
    barrier(); /* an interrupt from here on takes the next place */
    Bracket *bracket = innermost(cpu);
    if (bracket) {
        bool soft = opener == OPENER_SOFTIRQ || opener == OPENER_TIMER;
        bracket->source = source;
        bracket->origin = origin;
        bracket->context = soft ? RAW_SOFTIRQ : RAW_HARDIRQ;
        bracket->opener = opener;
    }
    return 0;
}

/* Closes the innermost bracket of the kind, and any within it. An entry or an exit that was skipped
 * therefore misleads no longer than the bracket around it lasts. */
static __always_inline int leave(Opener opener)
{
    Cpu *cpu = this_cpu();
    for (__u32 i = MAX_BRACKETS; cpu && i-- > 0;) {
        if (i < cpu->depth && cpu->brackets[i].opener == opener) {
            cpu->depth = i;
            break;
        }
    }
    return 0;
}

#define BRACKET_PROGRAMS(name, opener, origin, source)                                             \
    SEC("raw_tp") int enter_##name(UNUSED __u64 *arguments)                                        \
    {                                                                                              \
        return enter(opener, origin, source);                                                      \
    }                                                                                              \
    SEC("raw_tp") int leave_##name(UNUSED void *context)                                           \
    {                                                                                              \
        return leave(opener);                                                                      \
    }

static __always_inline __u64 function_of_hrtimer(__u64 timer)
{
    return (__u64)BPF_CORE_READ((struct hrtimer *)timer, function);
}

static __always_inline __u64 function_of_timer(__u64 timer)
{
    return (__u64)BPF_CORE_READ((struct timer_list *)timer, function);
}

BRACKET_PROGRAMS(device, OPENER_DEVICE, ORIGIN_DEVICE, (__u32)arguments[0])
BRACKET_PROGRAMS(softirq, OPENER_SOFTIRQ, ORIGIN_SOFTIRQ, (__u32)arguments[0])
BRACKET_PROGRAMS(hrtimer, OPENER_HRTIMER, ORIGIN_TIMER, function_of_hrtimer(arguments[0]))
BRACKET_PROGRAMS(timer, OPENER_TIMER, ORIGIN_TIMER, function_of_timer(arguments[0]))
BRACKET_PROGRAMS(call_function, OPENER_CALL_FUNCTION, ORIGIN_VECTOR, VECTOR_CALL_FUNCTION)
BRACKET_PROGRAMS(irq_work, OPENER_IRQ_WORK, ORIGIN_VECTOR, VECTOR_IRQ_WORK)
BRACKET_PROGRAMS(ipi, OPENER_IPI, ORIGIN_VECTOR, VECTOR_IPI)

/* A preempted softirq stays on its CPU, and keeps out others, so one place is enough for it. */
static __always_inline void switch_brackets(Cpu *cpu, __u64 prev, __u64 next)
{
    cpu->current = next;
    cpu->sender = 0;
    if (cpu->suspended == next) {
        __builtin_memcpy(cpu->brackets, cpu->suspended_brackets, sizeof cpu->brackets);
        cpu->depth = cpu->suspended_depth;
        cpu->suspended = 0;
        return;
    }
    if (cpu->depth && cpu->brackets[0].opener == OPENER_SOFTIRQ) {
        __builtin_memcpy(cpu->suspended_brackets, cpu->brackets, sizeof cpu->brackets);
        cpu->suspended_depth = cpu->depth;
        cpu->suspended = prev;
    }
    cpu->depth = 0;
}

/* A direct load costs far less than a helper's read. */
static __always_inline bool is_current_a_kernel_thread(void)
{
    return !DIRECT_LOADS && HAS_HELPER(get_current_task_btf)
               ? bpf_get_current_task_btf()->flags & PF_KTHREAD
               : is_kernel_thread(current_task());
}

/* Loopback and veth hand a packet over here, and its sender runs the softirq that receives it. */
SEC("raw_tp")
int on_local_packet(UNUSED void *context)
{
    Cpu *cpu = this_cpu();
    if (!cpu)
        return 0;
    const Bracket *bracket = innermost(cpu);
    if (!bracket && !is_current_a_kernel_thread())
        cpu->sender = bpf_get_current_task();
    else if (!bracket || !is_receiving(bracket))
        cpu->sender = 0;
    return 0;
}

/* A tracepoint's arguments are on the stack in use, which is not the task's in most interrupts. */
static __always_inline bool is_on_interrupt_stack(void *arguments, Cpu *cpu)
{
    struct task_struct *task = current_task();
    *(void *volatile *)&cpu->address = arguments;
    __u64 depth = *(volatile __u64 *)&cpu->address - (__u64)BPF_CORE_READ(task, stack);
    return depth >= 4 * THREAD_SIZE; /* the largest that any configuration makes it */
}

static __always_inline void find_origin(void *arguments, Cpu *cpu, RawEvent *event)
{
    const Bracket *bracket = innermost(cpu);
    if (bracket) {
        bool own = is_receiving(bracket) && cpu->sender == bpf_get_current_task();
        event->wake.origin = own ? ORIGIN_LOOPBACK : bracket->origin;
        event->wake.source = bracket->source;
        event->flags = bracket->context;
    } else if (is_on_interrupt_stack(arguments, cpu) || (__u32)bpf_get_current_pid_tgid() == 0) {
        event->wake.origin = ORIGIN_VECTOR;
        event->wake.source = VECTOR_OTHER;
        event->flags = RAW_HARDIRQ;
    } else {
        event->wake.origin = ORIGIN_THREAD;
        event->flags = RAW_TASK;
    }
}
