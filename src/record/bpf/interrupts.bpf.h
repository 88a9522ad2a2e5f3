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

static __always_inline int enter(RawOrigin origin, __u64 source, __u8 context)
{
    Cpu *cpu = this_cpu();
    if (!cpu)
        return 0;
    /* Packets from outside may now be mixed with the sender's. */
    if (origin == ORIGIN_DEVICE || origin == ORIGIN_VECTOR)
        cpu->sender = 0;
    cpu->depth++;
    barrier(); /* an interrupt from here on takes the next place */
    Bracket *bracket = innermost(cpu);
    if (bracket) {
        bracket->source = source;
        bracket->origin = origin;
        bracket->context = context;
    }
    return 0;
}

SEC("raw_tp")
int leave_interrupt(UNUSED void *context)
{
    Cpu *cpu = this_cpu();
    if (cpu && cpu->depth > 0)
        cpu->depth--;
    return 0;
}

SEC("raw_tp")
int BPF_PROG(enter_device, __u64 irq)
{
    return enter(ORIGIN_DEVICE, (__u32)irq, RAW_HARDIRQ);
}

SEC("raw_tp")
int BPF_PROG(enter_softirq, __u64 number)
{
    return enter(ORIGIN_SOFTIRQ, (__u32)number, RAW_SOFTIRQ);
}

SEC("raw_tp")
int BPF_PROG(enter_hrtimer, struct hrtimer *timer)
{
    return enter(ORIGIN_TIMER, (__u64)BPF_CORE_READ(timer, function), RAW_HARDIRQ);
}

SEC("raw_tp")
int BPF_PROG(enter_timer, struct timer_list *timer)
{
    return enter(ORIGIN_TIMER, (__u64)BPF_CORE_READ(timer, function), RAW_SOFTIRQ);
}

SEC("raw_tp")
int enter_call_function(UNUSED void *context)
{
    return enter(ORIGIN_VECTOR, VECTOR_CALL_FUNCTION, RAW_HARDIRQ);
}

SEC("raw_tp")
int enter_irq_work(UNUSED void *context)
{
    return enter(ORIGIN_VECTOR, VECTOR_IRQ_WORK, RAW_HARDIRQ);
}

SEC("raw_tp")
int enter_ipi(UNUSED void *context)
{
    return enter(ORIGIN_VECTOR, VECTOR_IPI, RAW_HARDIRQ);
}

/* Loopback and veth hand a packet over here, and its sender runs the softirq that receives it. */
SEC("raw_tp")
int on_local_packet(UNUSED void *context)
{
    Cpu *cpu = this_cpu();
    if (!cpu)
        return 0;
    const Bracket *bracket = innermost(cpu);
    struct task_struct *task = current_task();
    if (!bracket && !is_kernel_thread(task))
        cpu->sender = (__u64)task;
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
