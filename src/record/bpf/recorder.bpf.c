/* The recorder's BPF programs: here the scheduler's, in the headers the rest. They keep to what
 * Linux 5.8 allows; what came later is probed for. */
#include "record/bpf/devices.bpf.h"
#include "record/bpf/exits.bpf.h"
#include "record/bpf/lifetimes.bpf.h"
#include "record/bpf/requests.bpf.h"
#include "record/bpf/summary.bpf.h"

char LICENSE[] SEC("license") = "Dual MIT/GPL";

/* Gives the flags of the switch. */
static __always_inline __u8 begin_wait(const Cpu *cpu, Thread *thread, RawState state, __u64 now)
{
    note_pace(thread, now);
    thread->left_at = now;
    thread->woken_at = state <= RAW_YIELDED ? now : 0;
    thread->state = state;
    thread->stack_hash = 0;
    move_to_queue(thread, state <= RAW_YIELDED ? bpf_get_smp_processor_id() : RAW_NO_CPU, true);
    bool wanted = wants_stacks(thread) && state != RAW_DEAD;
    thread->owes_stack = wanted && switches_fast(cpu, thread, now);
    if (!wanted)
        return 0;
    return thread->owes_stack ? RAW_STACK_SKIPPED : RAW_HAS_STACK;
}

/* Gives the flags of the switch. */
static __always_inline __u8 end_wait(Cpu *cpu, Thread *thread, __u64 now, bool in_switch)
{
    Resumption *wait = &cpu->resumption;
    __u8 state = thread->state;
    thread->state = RAW_RUNNING;
    move_to_queue(thread, RAW_NO_CPU, in_switch);
    if (state == RAW_RUNNING)
        return 0;
    wait->state = state;
    wait->stands_for = 0;
    if (settings.summary) {
        __u64 woken_at = thread->woken_at ? thread->woken_at : now;
        wait->waiting_ns = woken_at - thread->left_at;
        wait->runnable_ns = now - woken_at;
        if (!thread->owes_stack && thread->distance == TARGET)
            add_to_total(thread, wait);
    }
    wait->pending = thread->owes_stack && draw(cpu, thread, pool_of(state), now, &wait->stands_for);
    thread->owes_stack = false;
    return wait->pending ? RAW_STACK_FOLLOWS : 0;
}

/* Gives the bits of the wait's RawSite. */
static __always_inline __u64 leave_cpu(Cpu *cpu, Thread *thread, struct task_struct *task,
                                       __u64 now)
{
    if (settings.summary || thread->state == RAW_DEAD)
        return 0;
    check_affinity(cpu, thread, task, now);
    if (thread->state > RAW_YIELDED)
        return site_at_switch(thread, task, thread->state, now);
    thread->throttled_before = throttled_time(task);
    return 0;
}

/* Before Linux 5.18 the state was not passed, and a wake-up may just have overwritten it. */
static __always_inline RawState state_at_switch(const __u64 *arguments, struct task_struct *prev)
{
    return state_of(prev, settings.switch_has_state ? arguments[3] : task_state_bits(prev));
}

SEC("tp_btf/sched_switch")
int BPF_PROG(on_switch, __u64 preempt, struct task_struct *prev, struct task_struct *next)
{
    Cpu *cpu = this_cpu();
    if (!cpu)
        return 0;
    __u64 now = bpf_ktime_get_ns();
    switch_brackets(cpu, (__u64)prev, (__u64)next);
    cpu->resumption.pending = false;
    RawState state = (__u8)preempt ? RAW_PREEMPTED : state_at_switch(ctx, prev);
    Thread *from = prev->pid ? thread_in_scope(prev) : NULL;
    Thread *to = next->pid ? thread_in_scope(next) : NULL;
    if (settings.scope != SCOPE_SYSTEM && !from && prev->pid && this_cpu_is_wanted())
        from = follow(prev, BYSTANDER);
    RawEvent event;
    begin_event(&event, RAW_SWITCH, prev->pid ? RAW_NO_TID : 0, now);
    event.flags = RAW_TASK;
    if (from) {
        event.tid = mention(cpu, prev, from, now);
        event.flags |= begin_wait(cpu, from, state, now);
        event.site.bits = leave_cpu(cpu, from, prev, now);
    } else if (prev->pid) {
        note_untraced_sleep(prev, state, now);
    }
    if (settings.scope != SCOPE_SYSTEM && !to && next->pid && this_cpu_is_wanted())
        to = follow(next, BYSTANDER);
    event.change.next = next->pid ? RAW_NO_TID : 0;
    if (to) {
        event.change.next = mention(cpu, next, to, now);
        check_cpu_limit(cpu, to, next, now);
        event.flags |= end_wait(cpu, to, now, true);
    } else if (next->pid) {
        note_untraced_resumption(next, now);
    }
    cpu->switched_at = now;
    cpu->server = to && to->serves && to->introduced ? to->tid : 0;
    if (to && cpu->server)
        cpu->servers_timer = to->timer;
    event.change.state = state;
    event.change.in_iowait =
        from && state == RAW_SLEEPING && BPF_CORE_READ_BITFIELD(prev, in_iowait);
    event.change.prev_prio = prev->prio;
    event.change.next_prio = next->prio;
    if (settings.summary && from && (event.flags & RAW_HAS_STACK))
        from->stack_hash = hash_stack(ctx, cpu, from, SLOT_INTERRUPTS_OFF);
    else if (!settings.summary && (event.flags & RAW_HAS_STACK))
        emit_with_stack(ctx, cpu, &event, &(StackRequest){0, SLOT_INTERRUPTS_OFF, true});
    else if ((event.tid > 0 || event.change.next > 0) && (!settings.summary || state == RAW_DEAD))
        emit_frequent(cpu, &event);
    if (from && state == RAW_DEAD)
        forget_thread(prev);
    return 0;
}

/* Some kernels leave out a few sched_switch events. Who left is then unknown, but not who came. */
static __noinline int make_up_arrival(Cpu *cpu)
{
    struct task_struct *task = current_task();
    __u64 now = bpf_ktime_get_ns();
    switch_brackets(cpu, cpu->current, (__u64)task);
    cpu->resumption.pending = false;
    cpu->server = 0;
    Thread *thread = thread_in_scope(task);
    if (thread && thread->state != RAW_RUNNING) {
        RawEvent event;
        begin_event(&event, RAW_SWITCH, RAW_NO_TID, now);
        event.change.next = mention(cpu, task, thread, now);
        event.flags = RAW_TASK | end_wait(cpu, thread, now, false);
        if (!settings.summary)
            emit(cpu, &event, sizeof event);
    }
    cpu->switched_at = now;
    return 0;
}

/* Just after a switch, the thread that came in still has the stack that it waited with, and by now
 * the length of that wait is known. */
static __always_inline int resume(void *context)
{
    Cpu *cpu = this_cpu();
    if (cpu && cpu->current && cpu->current != bpf_get_current_task())
        make_up_arrival(cpu);
    if (!cpu || !cpu->resumption.pending)
        return 0;
    cpu->resumption.pending = false;
    Thread *thread = find_thread(current_task());
    if (!thread)
        return 0;
    if (settings.summary) {
        thread->stack_hash = hash_stack(context, cpu, thread, SLOT_RESUME);
        return add_to_total(thread, &cpu->resumption);
    }
    RawEvent event;
    begin_event(&event, RAW_WAIT_STACK, thread->tid, cpu->switched_at + 1);
    emit_with_stack(context, cpu, &event,
                    &(StackRequest){cpu->resumption.stands_for, SLOT_RESUME, true});
    return 0;
}

SEC("raw_tp")
int on_resume(void *context)
{
    return resume(context);
}

/* For kernels before 6.16, which lack the tracepoint. */
SEC("kprobe")
int on_resume_probe(void *context)
{
    return resume(context);
}

static __always_inline void begin_wake(RawEvent *event, RawKind kind, struct task_struct *task,
                                       __u64 now)
{
    begin_event(event, kind, RAW_NO_TID, now);
    event->wake.cpu = task_cpu(task);
    event->wake.prio_plus_one = task->prio + 1;
}

static __always_inline void emit_waking(void *context, Cpu *cpu, RawEvent *event,
                                        const Thread *waker, Thread *sleeper)
{
    bool user = event->wake.origin <= ORIGIN_LOOPBACK && waker && wants_stacks(waker);
    StackRequest request = {0, SLOT_INTERRUPTS_OFF, user};
    /* A thread that wakes itself may have interrupts on, and a sample would take its slot. */
    bool wanted = wants_stacks(sleeper) && sleeper->distance < FARTHEST_WAKER && sleeper != waker;
    if (wanted && switches_fast(cpu, sleeper, event->time)) {
        wanted = sleeper->state != RAW_RUNNING &&
                 draw(cpu, sleeper, POOL_WAKERS, event->time, &request.stands_for);
        event->flags |= wanted ? 0 : RAW_STACK_SKIPPED;
    }
    if (wanted)
        emit_with_stack(context, cpu, event, &request);
    else
        emit_frequent(cpu, event);
}

/* A process that a target sets to work is recorded from then on, in case its answer is waited for.
 */
static __always_inline Thread *follow_woken(void *context, Cpu *cpu, struct task_struct *task)
{
    if (settings.scope == SCOPE_SYSTEM || settings.summary || (task->flags & PF_KTHREAD))
        return NULL;
    const Thread *waker = find_thread(current_task());
    if (!waker || waker->distance + 1 >= FARTHEST_WAKER || visible_tgid(task) == settings.own_pid)
        return NULL;
    RawEvent event;
    find_origin(context, cpu, &event);
    return event.wake.origin <= ORIGIN_LOOPBACK && !is_kernel_thread(current_task())
               ? follow(task, waker->distance + 1)
               : NULL;
}

SEC("tp_btf/sched_waking")
int BPF_PROG(on_waking, struct task_struct *task)
{
    Cpu *cpu = this_cpu();
    if (!cpu)
        return 0;
    __u64 now = now_before_loads();
    Thread *sleeper = thread_in_scope(task);
    if (!sleeper || sleeper->distance == BYSTANDER)
        sleeper = follow_woken(ctx, cpu, task) ?: sleeper;
    if (!sleeper) {
        note_untraced_waking(ctx, cpu, task, now);
        return 0;
    }
    if (sleeper->state != RAW_RUNNING && !sleeper->woken_at && now >= sleeper->left_at) {
        sleeper->woken_at = now;
        sleeper->throttled_before = throttled_time(task);
        move_to_queue(sleeper, task_cpu(task), task != current_task());
    }
    if (settings.summary)
        return 0;
    RawEvent event;
    begin_wake(&event, RAW_WAKING, task, now);
    find_origin(ctx, cpu, &event);
    struct task_struct *current = current_task();
    Thread *waker = thread_in_scope(current);
    __u32 distance = sleeper->distance + 1;
    if (event.wake.origin <= ORIGIN_LOOPBACK && distance <= FARTHEST_WAKER &&
        (!waker || waker->distance > distance))
        waker = follow(current, distance);
    event.tid = mention(cpu, current, waker, now);
    event.wake.tid = mention(cpu, task, sleeper, now);
    if (sleeper->is_watching)
        event.site.bits = site_at_waking(cpu, sleeper, task, &event);
    emit_waking(ctx, cpu, &event, waker, sleeper);
    return 0;
}

static __always_inline int enqueue(RawKind kind, struct task_struct *task, __u32 destination)
{
    Cpu *cpu = this_cpu();
    Thread *thread = cpu ? find_thread(task) : NULL;
    if (!thread)
        return 0;
    if (thread->state != RAW_RUNNING && thread->woken_at)
        move_to_queue(thread, destination, false);
    __u64 now = bpf_ktime_get_ns();
    struct task_struct *current = current_task();
    RawEvent event;
    begin_wake(&event, kind, task, now);
    event.flags = context_of(cpu);
    event.tid = mention(cpu, current, thread_in_scope(current), now);
    event.wake.tid = mention(cpu, task, thread, now);
    event.wake.cpu = destination;
    emit(cpu, &event, sizeof event);
    return 0;
}

SEC("tp_btf/sched_wakeup_new")
int BPF_PROG(on_wakeup_new, struct task_struct *task)
{
    return enqueue(RAW_WAKEUP_NEW, task, task_cpu(task));
}

SEC("tp_btf/sched_migrate_task")
int BPF_PROG(on_migrate, struct task_struct *task, int destination)
{
    return enqueue(RAW_MIGRATE, task, destination);
}

SEC("perf_event")
int on_sample(void *context)
{
    Cpu *cpu = this_cpu();
    if (!cpu)
        return 0;
    struct task_struct *task = current_task();
    Thread *thread = thread_in_scope(task);
    /* It may keep the CPU for long, and a switch would tell of it too late. */
    if (!thread && settings.scope != SCOPE_SYSTEM && this_cpu_is_wanted())
        thread = follow(task, BYSTANDER);
    if (!thread)
        return 0;
    __u64 now = bpf_ktime_get_ns();
    RawEvent event;
    begin_event(&event, RAW_SAMPLE, mention(cpu, task, thread, now), now);
    event.flags = RAW_TASK;
    if (wants_stacks(thread) && ((const __s64 *)context)[PC_WORD] < 0) /* in the kernel */
        event.site.bits = site_at_sample(cpu, thread, now);
    if (wants_stacks(thread))
        emit_with_stack(context, cpu, &event, &(StackRequest){0, SLOT_INTERRUPTS_OFF, true});
    return 0;
}
