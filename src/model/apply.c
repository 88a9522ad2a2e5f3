#include "model/apply.h"

#include "model/identity.h"

void weigh_idle_state(Machine *machine, TaskState state)
{
    machine->shift_evidence += (state == TASK_SLEEPING) - (state == TASK_RUNNABLE);
    machine->trace->quality.shifted_states = machine->shift_evidence > 0;
}

static TaskState true_state(Machine *machine, const Task *prev, const Event *event)
{
    Quality *quality = &machine->trace->quality;
    TaskState state =
        event->change.prev_state < TASK_STATE_COUNT ? event->change.prev_state : TASK_STATE_UNKNOWN;
    if (thread_is_idle(&prev->thread)) {
        weigh_idle_state(machine, state);
        quality->impossible_states += state == TASK_SLEEPING && !quality->shifted_states;
    }
    return G_UNLIKELY(quality->shifted_states) ? task_state_unshifted(state) : state;
}

static Parties apply_switch(Machine *machine, const Event *event, Cpu *cpu)
{
    Task *prev = running_task(machine, event->change.prev_tid, event->cpu, cpu);
    if (prev) {
        if (G_LIKELY(event->tid == event->change.prev_tid)) {
            prev->thread.pid = event->tgid > 0 && event->tid > 0 ? event->tgid : prev->thread.pid;
        } else if (tid_is_valid(event->tid)) {
            machine->aliases = machine->aliases ? machine->aliases : g_hash_table_new(NULL, NULL);
            g_hash_table_insert(machine->aliases, GINT_TO_POINTER(event->tid), prev);
        }
        task_note_name(prev, &event->change.prev_comm, machine->now);
    }
    Task *next = task_of(machine, event->change.next_tid, cpu);
    if (prev)
        machine_switch_out(machine, prev, true_state(machine, prev, event), event, next);
    if (next && !next->ended) {
        task_note_name(next, &event->change.next_comm, machine->now);
        machine_switch_in(machine, next, event->cpu);
    }
    if (cpu) {
        interrupts_reset(&cpu->interrupts, &machine->interrupt_events);
        cpu->leaving = prev == next ? NULL : prev;
        cpu->last_switch = machine->now;
    }
    return (Parties){prev, next};
}

/* These may repeat what a sched_switch has just said. */
static Parties apply_half_switch(Machine *machine, const Event *event, Cpu *cpu)
{
    Task *task = alias_of(machine, event->tid);
    if (!task && !machine->aliases) {
        const Task *last = task_table_find(&machine->tasks, event->tid);
        if (!(last && last->ended && event->kind == EVENT_SWITCH_OUT))
            task = task_of(machine, event->tid, cpu);
    }
    if (!task)
        return (Parties){0};
    if (event->tgid > 0 && event->tid == task->thread.tid && event->tid > 0)
        task->thread.pid = event->tgid;
    bool running = task->started && task->open.state == STATE_RUNNING;
    if (event->kind == EVENT_SWITCH_IN) {
        machine->seen_switch = true;
        if (!running || (cpu && cpu->current != task))
            machine_switch_in(machine, task, event->cpu);
    } else if (thread_is_idle(&task->thread)) {
        cpu->current = cpu->current == task ? NULL : cpu->current;
    } else if (running || !task->started || task->open.state == STATE_UNKNOWN) {
        if (!running || (cpu && cpu->current != task))
            machine_find_running(machine, task, event->cpu);
        TaskState state = MIN(event->change.prev_state, TASK_WAITING);
        machine_switch_out(machine, task, state, event, NULL);
    }
    return (Parties){task, task};
}

static Waker waker_of(Machine *machine, const Event *event, const Cpu *cpu, const Task *current,
                      const Task *sleeper)
{
    static const CpuInterrupts none;
    StackClues *clues = &machine->clues;
    return find_waker(&(WakeEvidence){
        .event = event,
        .trace = machine->trace,
        .cpu = cpu ? &cpu->interrupts : &none,
        .seen = &machine->interrupt_events,
        .current = current ? &current->thread : NULL,
        .wait = &sleeper->open,
        .waker_clues = stack_clues(clues, event->stack),
        .sleeper_clues = stack_clues(clues, sleeper->open.stack),
    });
}

static Task *apply_wake(Machine *machine, const Event *event, const Cpu *cpu, const Task *current)
{
    Task *task = named_task(machine, event->wake.tid, &event->wake.comm);
    if (!task)
        return NULL;
    machine->seen_waking |= event->kind == EVENT_WAKING;
    bool second_news = event->kind == EVENT_WAKEUP && task->started &&
                       (task->has_early || state_wants_cpu(task->open.state)) &&
                       machine->seen_waking;
    if (G_UNLIKELY(event->site) && state_is_wait(task->open.state))
        machine_set_site(machine, task, event->site);
    if (!second_news) {
        Waker waker = waker_of(machine, event, cpu, current, task);
        machine_wake(machine, task, &waker);
    }
    if (event->kind == EVENT_WAKEUP) {
        machine_enqueue(machine, task, event->wake.target_cpu);
        /* It never slept; and here the wake-up of its next sleep may go unrecorded. */
        task->has_early &= !machine->trace->scoped;
    }
    return task;
}

static Task *apply_wait_stat(Machine *machine, const Event *event, const Cpu *cpu,
                             const Task *current)
{
    Task *task = named_task(machine, event->wait_stat.tid, &event->wait_stat.comm);
    if (!task)
        return NULL;
    Waker waker = event->wait_stat.sleeper_stack ? (Waker){.current = NO_THREAD, .cpu = NO_CPU}
                                                 : waker_of(machine, event, cpu, current, task);
    machine->seen_iowait_stat |= event->wait_stat.iowait != ANSWER_UNKNOWN;
    machine_account_wait(machine, task, event, &waker);
    return task;
}

static Task *apply_birth(Machine *machine, int32_t tid, const Comm *comm, const Task *parent)
{
    if (!tid_is_valid(tid) || (parent && parent->thread.tid == tid))
        return NULL;
    Task *child = machine_fork(machine, tid, parent);
    task_note_name(child, comm, machine->now);
    if (child->thread.names->len == 0 && parent && parent->thread.names->len)
        task_rename(child, &parent->comm, machine->now);
    return child;
}

static Task *apply_fork(Machine *machine, const Event *event, const Task *parent)
{
    Task *child = apply_birth(machine, event->fork.tid, &event->fork.comm, parent);
    if (child && event->fork.is_thread == ANSWER_NO)
        child->thread.pid = child->thread.tid;
    else if (child && event->fork.is_thread == ANSWER_YES && parent && parent->thread.pid > 0)
        child->thread.pid = parent->thread.pid;
    return child;
}

static Task *apply_exec(Machine *machine, const Event *event)
{
    Task *task = task_of(machine, event->exec.tid, NULL);
    if (task) {
        task->thread.pid = task->thread.tid;
        task->thread.executable = event->exec.filename;
        task->thread.command = NULL; /* until the recorder tells the new one */
        if (task->thread.first_exec < 0)
            task->thread.first_exec = machine->now;
    }
    return task;
}

static Task *apply_rename(Machine *machine, const Event *event, Task *current)
{
    Task *task = task_of(machine, event->rename.tid, NULL);
    /* With no tid it may be a write to another thread's /proc/PID/task/TID/comm. */
    if (!task && current && !thread_is_idle(&current->thread) &&
        (current->thread.names->len == 0 ||
         memcmp(&current->comm, &event->rename.old_comm, sizeof(Comm)) == 0))
        task = current;
    if (task) {
        if (task->thread.names->len == 0)
            task_note_name(task, &event->rename.old_comm, machine->now);
        task_rename(task, &event->rename.new_comm, machine->now);
    }
    return task;
}

static Task *apply_exit(Machine *machine, const Event *event)
{
    const Task *last = task_table_find(&machine->tasks, event->task.tid);
    if (last && last->ended)
        return NULL;
    Task *task = named_task(machine, event->task.tid, &event->task.comm);
    machine->seen_exit = true;
    if (!task)
        return NULL;
    task->exiting = true;
    const Thread *thread = &task->thread;
    Task *mourner =
        thread->parent == NO_THREAD ? NULL : machine->tasks.tasks->pdata[thread->parent];
    if (mourner) {
        mourner->last_mourned = thread->id;
        mourner->last_mourned_at = machine->now;
    }
    return task;
}

static void apply_loss(Machine *machine, const Event *event)
{
    Quality *quality = &machine->trace->quality;
    quality->gaps++;
    quality->lost_events += MIN(event->lost.count, UINT64_MAX - quality->lost_events);
    for (uint32_t number = 0; number < machine->cpus->len; number++) {
        if (event->cpu == number || event->cpu >= MAX_CPUS) {
            machine_lose_events(machine, number);
            machine_cpu(machine, number)->interrupts = (CpuInterrupts){0};
        }
    }
}

/* For the events that happen on a CPU, in the name of the task there. Returns their target. */
static inline Task *apply_in_context(Machine *machine, const Event *event, Cpu *cpu, Task *current)
{
    Task *target = NULL;
    switch (event->kind) {
    case EVENT_WAKING:
    case EVENT_WAKEUP:
        return apply_wake(machine, event, cpu, current);
    case EVENT_WAKEUP_NEW:
        target = apply_birth(machine, event->wake.tid, &event->wake.comm, current);
        break;
    case EVENT_MIGRATE:
        target = task_table_find(&machine->tasks, event->wake.tid);
        if (target && (target->ended || !state_wants_cpu(target->open.state)))
            return target;
        break;
    case EVENT_WAIT_STAT:
        return apply_wait_stat(machine, event, cpu, current);
    case EVENT_FORK:
        return apply_fork(machine, event, current);
    case EVENT_EXEC:
        return apply_exec(machine, event);
    case EVENT_EXIT:
        return apply_exit(machine, event);
    case EVENT_RENAME:
        return apply_rename(machine, event, current);
    case EVENT_IRQ_ENTRY:
        if (cpu)
            interrupts_enter(&cpu->interrupts, &machine->interrupt_events, event);
        break;
    case EVENT_IRQ_EXIT:
        if (cpu)
            interrupts_exit(&cpu->interrupts, &machine->interrupt_events, event);
        break;
    case EVENT_BLOCK_COMPLETE:
        if (cpu)
            interrupts_complete_block(&cpu->interrupts, event);
        break;
    case EVENT_SAMPLE:
        if (current)
            current->sampled = true;
        break;
    default:
        break;
    }
    if (target)
        machine_enqueue(machine, target, event->wake.target_cpu);
    return target;
}

/* For the events that tell of a task without its being on a CPU. */
static Parties apply_remark(Machine *machine, const Event *event)
{
    Task *task = task_of(machine, event->tid, NULL);
    if (task && event->tgid > 0)
        task->thread.pid = event->tgid;
    if (task && event->kind == EVENT_ASLEEP)
        machine_find_asleep(machine, task, event);
    else if (task && event->kind == EVENT_WAIT_SITE)
        machine_set_site(machine, task, event->site);
    else if (task && event->kind == EVENT_EARLIER_WAIT)
        machine_add_earlier_wait(machine, task, event);
    return (Parties){task, task};
}

/* A program writes its markers itself, so their pid may be that of a container. */
static Parties apply_marker(Machine *machine, const Event *event)
{
    Task *task = task_table_find(&machine->tasks, event->tid);
    if (!task || (task->ended && event->marker.begins))
        task = task_of(machine, event->tid, NULL);
    if (task && task->thread.pid == NO_TID && tid_is_valid(event->tgid))
        task->thread.pid = event->tgid;
    return (Parties){task, task};
}

Parties apply_event(Machine *machine, const Event *event, Cpu *cpu)
{
    switch (event->kind) {
    case EVENT_SWITCH:
        return apply_switch(machine, event, cpu);
    case EVENT_SWITCH_IN:
    case EVENT_SWITCH_OUT:
        return apply_half_switch(machine, event, cpu);
    case EVENT_ASLEEP:
    case EVENT_WAIT_SITE:
    case EVENT_EARLIER_WAIT:
    case EVENT_WAIT_TOTAL:
    case EVENT_TLB:
        return apply_remark(machine, event);
    case EVENT_SAMPLE:
        if (event->sample.inexact)
            return apply_remark(machine, event);
        break;
    case EVENT_MARKER:
        return apply_marker(machine, event);
    case EVENT_LOST:
        apply_loss(machine, event);
        return (Parties){0};
    case EVENT_WAIT_STAT:
        if (event->wait_stat.sleeper_stack)
            return (Parties){NULL, apply_wait_stat(machine, event, cpu, NULL)};
        break;
    case EVENT_EXEC:
        settle_exec_tids(machine, event);
        break;
    default:
        break;
    }
    Event interrupting;
    Task *current;
    if (G_UNLIKELY(is_amid_switch(machine, event, cpu))) {
        interrupting = *event;
        interrupting.context = CONTEXT_HARDIRQ;
        event = &interrupting;
        current = cpu->leaving;
    } else {
        current = current_task(machine, event, cpu);
    }
    return (Parties){current, apply_in_context(machine, event, cpu, current)};
}
