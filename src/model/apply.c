#include "model/apply.h"

#include "model/identity.h"

void weigh_idle_state(SchedState *sched, TaskState state)
{
    sched->shift_evidence += (state == TASK_SLEEPING) - (state == TASK_RUNNABLE);
    sched->trace->quality.shifted_states = sched->shift_evidence > 0;
}

static TaskState true_state(SchedState *sched, const Task *prev, const Event *event)
{
    Quality *quality = &sched->trace->quality;
    TaskState state =
        event->change.prev_state < TASK_STATE_COUNT ? event->change.prev_state : TASK_STATE_UNKNOWN;
    if (thread_is_idle(&prev->thread)) {
        weigh_idle_state(sched, state);
        quality->impossible_states += state == TASK_SLEEPING && !quality->shifted_states;
    }
    return G_UNLIKELY(quality->shifted_states) ? task_state_unshifted(state) : state;
}

static EventTasks apply_switch(SchedState *sched, const Event *event, Cpu *cpu)
{
    Task *prev = running_task(sched, event->change.prev_tid, event->cpu, cpu);
    if (prev) {
        if (G_LIKELY(event->tid == event->change.prev_tid)) {
            prev->thread.pid = event->tgid > 0 && event->tid > 0 ? event->tgid : prev->thread.pid;
        } else if (tid_is_valid(event->tid)) {
            sched->aliases = sched->aliases ? sched->aliases : g_hash_table_new(NULL, NULL);
            g_hash_table_insert(sched->aliases, GINT_TO_POINTER(event->tid), prev);
        }
        task_note_name(prev, &event->change.prev_comm, sched->now);
    }
    Task *next = task_of(sched, event->change.next_tid, cpu);
    if (prev)
        sched_switch_out(sched, prev, true_state(sched, prev, event), event, next);
    if (next && !next->ended) {
        task_note_name(next, &event->change.next_comm, sched->now);
        sched_switch_in(sched, next, event->cpu);
    }
    if (cpu) {
        interrupts_reset(&cpu->interrupts, &sched->interrupt_events);
        cpu->leaving = prev == next ? NULL : prev;
        cpu->last_switch = sched->now;
    }
    return (EventTasks){prev, next};
}

/* These may repeat what a sched_switch has just said. */
static EventTasks apply_half_switch(SchedState *sched, const Event *event, Cpu *cpu)
{
    Task *task = alias_of(sched, event->tid);
    if (!task && !sched->aliases) {
        const Task *last = task_table_find(&sched->tasks, event->tid);
        if (!(last && last->ended && event->kind == EVENT_SWITCH_OUT))
            task = task_of(sched, event->tid, cpu);
    }
    if (!task)
        return (EventTasks){0};
    if (event->tgid > 0 && event->tid == task->thread.tid && event->tid > 0)
        task->thread.pid = event->tgid;
    bool running = task->started && task->open.state == STATE_RUNNING;
    if (event->kind == EVENT_SWITCH_IN) {
        sched->seen_switch = true;
        if (!running || (cpu && cpu->current != task))
            sched_switch_in(sched, task, event->cpu);
    } else if (thread_is_idle(&task->thread)) {
        cpu->current = cpu->current == task ? NULL : cpu->current;
    } else if (running || !task->started || task->open.state == STATE_UNKNOWN) {
        if (!running || (cpu && cpu->current != task))
            sched_find_running(sched, task, event->cpu);
        TaskState state = MIN(event->change.prev_state, TASK_WAITING);
        sched_switch_out(sched, task, state, event, NULL);
    }
    return (EventTasks){task, task};
}

static Waker waker_of(SchedState *sched, const Event *event, const Cpu *cpu, const Task *current,
                      const Task *sleeper)
{
    static const CpuInterrupts none;
    StackClues *clues = &sched->clues;
    return find_waker(&(WakeEvidence){
        .event = event,
        .trace = sched->trace,
        .cpu = cpu ? &cpu->interrupts : &none,
        .seen = &sched->interrupt_events,
        .current = current ? &current->thread : NULL,
        .wait = &sleeper->open,
        .waker_clues = stack_clues(clues, event->stack),
        .sleeper_clues = stack_clues(clues, sleeper->open.stack),
    });
}

static Task *apply_wake(SchedState *sched, const Event *event, const Cpu *cpu, const Task *current)
{
    Task *task = named_task(sched, event->wake.tid, &event->wake.comm);
    if (!task)
        return NULL;
    sched->seen_waking |= event->kind == EVENT_WAKING;
    bool second_news = event->kind == EVENT_WAKEUP && task->started &&
                       (task->has_early || state_wants_cpu(task->open.state)) && sched->seen_waking;
    if (G_UNLIKELY(event->site) && state_is_wait(task->open.state))
        sched_set_site(sched, task, event->site);
    if (!second_news) {
        Waker waker = waker_of(sched, event, cpu, current, task);
        sched_wake(sched, task, &waker);
    }
    if (event->kind == EVENT_WAKEUP) {
        sched_enqueue(sched, task, event->wake.target_cpu);
        /* It never slept; and here the wake-up of its next sleep may go unrecorded. */
        task->has_early &= !sched->trace->scoped;
    }
    return task;
}

static Task *apply_wait_stat(SchedState *sched, const Event *event, const Cpu *cpu,
                             const Task *current)
{
    Task *task = named_task(sched, event->wait_stat.tid, &event->wait_stat.comm);
    if (!task)
        return NULL;
    Waker waker = event->wait_stat.sleeper_stack ? (Waker){.current = NO_THREAD, .cpu = NO_CPU}
                                                 : waker_of(sched, event, cpu, current, task);
    sched->seen_iowait_stat |= event->wait_stat.iowait != ANSWER_UNKNOWN;
    sched_account_wait(sched, task, event, &waker);
    return task;
}

static Task *apply_birth(SchedState *sched, int32_t tid, const Comm *comm, const Task *parent)
{
    if (!tid_is_valid(tid) || (parent && parent->thread.tid == tid))
        return NULL;
    Task *child = sched_fork(sched, tid, parent);
    task_note_name(child, comm, sched->now);
    if (child->thread.names->len == 0 && parent && parent->thread.names->len)
        task_rename(child, &parent->comm, sched->now);
    return child;
}

static Task *apply_fork(SchedState *sched, const Event *event, const Task *parent)
{
    Task *child = apply_birth(sched, event->fork.tid, &event->fork.comm, parent);
    if (child && event->fork.is_thread == ANSWER_NO)
        child->thread.pid = child->thread.tid;
    else if (child && event->fork.is_thread == ANSWER_YES && parent && parent->thread.pid > 0)
        child->thread.pid = parent->thread.pid;
    return child;
}

static Task *apply_exec(SchedState *sched, const Event *event)
{
    Task *task = task_of(sched, event->exec.tid, NULL);
    if (task) {
        task->thread.pid = task->thread.tid;
        task->thread.executable = event->exec.filename;
        task->thread.command = NULL; /* until the recorder tells the new one */
        if (task->thread.first_exec < 0)
            task->thread.first_exec = sched->now;
    }
    return task;
}

static Task *apply_rename(SchedState *sched, const Event *event, Task *current)
{
    Task *task = task_of(sched, event->rename.tid, NULL);
    /* With no tid it may be a write to another thread's /proc/PID/task/TID/comm. */
    if (!task && current && !thread_is_idle(&current->thread) &&
        (current->thread.names->len == 0 ||
         memcmp(&current->comm, &event->rename.old_comm, sizeof(Comm)) == 0))
        task = current;
    if (task) {
        if (task->thread.names->len == 0)
            task_note_name(task, &event->rename.old_comm, sched->now);
        task_rename(task, &event->rename.new_comm, sched->now);
    }
    return task;
}

static Task *apply_exit(SchedState *sched, const Event *event)
{
    const Task *last = task_table_find(&sched->tasks, event->task.tid);
    if (last && last->ended)
        return NULL;
    Task *task = named_task(sched, event->task.tid, &event->task.comm);
    sched->seen_exit = true;
    if (!task)
        return NULL;
    task->exiting = true;
    const Thread *thread = &task->thread;
    Task *parent = thread->parent == NO_THREAD ? NULL : sched->tasks.tasks->pdata[thread->parent];
    if (parent) {
        parent->last_exited_child = thread->id;
        parent->last_child_exit = sched->now;
    }
    return task;
}

static void apply_loss(SchedState *sched, const Event *event)
{
    Quality *quality = &sched->trace->quality;
    quality->gaps++;
    quality->lost_events += MIN(event->lost.count, UINT64_MAX - quality->lost_events);
    for (uint32_t number = 0; number < sched->cpus->len; number++) {
        if (event->cpu == number || event->cpu >= MAX_CPUS) {
            sched_lose_events(sched, number);
            sched_cpu(sched, number)->interrupts = (CpuInterrupts){0};
        }
    }
}

/* For the events that happen on a CPU, in the name of the task there. Returns their target. */
static inline Task *apply_in_context(SchedState *sched, const Event *event, Cpu *cpu, Task *current)
{
    Task *target = NULL;
    switch (event->kind) {
    case EVENT_WAKING:
    case EVENT_WAKEUP:
        return apply_wake(sched, event, cpu, current);
    case EVENT_WAKEUP_NEW:
        target = apply_birth(sched, event->wake.tid, &event->wake.comm, current);
        break;
    case EVENT_MIGRATE:
        target = task_table_find(&sched->tasks, event->wake.tid);
        if (target && (target->ended || !state_wants_cpu(target->open.state)))
            return target;
        break;
    case EVENT_WAIT_STAT:
        return apply_wait_stat(sched, event, cpu, current);
    case EVENT_FORK:
        return apply_fork(sched, event, current);
    case EVENT_EXEC:
        return apply_exec(sched, event);
    case EVENT_EXIT:
        return apply_exit(sched, event);
    case EVENT_RENAME:
        return apply_rename(sched, event, current);
    case EVENT_IRQ_ENTRY:
        if (cpu)
            interrupts_enter(&cpu->interrupts, &sched->interrupt_events, event);
        break;
    case EVENT_IRQ_EXIT:
        if (cpu)
            interrupts_exit(&cpu->interrupts, &sched->interrupt_events, event);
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
        sched_enqueue(sched, target, event->wake.target_cpu);
    return target;
}

/* For the events that tell of a task without its being on a CPU. */
static EventTasks apply_remark(SchedState *sched, const Event *event)
{
    Task *task = task_of(sched, event->tid, NULL);
    if (task && event->tgid > 0)
        task->thread.pid = event->tgid;
    if (task && event->kind == EVENT_ASLEEP)
        sched_find_asleep(sched, task, event);
    else if (task && event->kind == EVENT_WAIT_SITE)
        sched_set_site(sched, task, event->site);
    else if (task && event->kind == EVENT_EARLIER_WAIT)
        sched_add_earlier_wait(sched, task, event);
    return (EventTasks){task, task};
}

/* A program writes its markers itself, so their pid may be that of a container. */
static EventTasks apply_marker(SchedState *sched, const Event *event)
{
    Task *task = task_table_find(&sched->tasks, event->tid);
    if (!task || (task->ended && event->marker.begins))
        task = task_of(sched, event->tid, NULL);
    if (task && task->thread.pid == NO_TID && tid_is_valid(event->tgid))
        task->thread.pid = event->tgid;
    return (EventTasks){task, task};
}

EventTasks apply_event(SchedState *sched, const Event *event, Cpu *cpu)
{
    switch (event->kind) {
    case EVENT_SWITCH:
        return apply_switch(sched, event, cpu);
    case EVENT_SWITCH_IN:
    case EVENT_SWITCH_OUT:
        return apply_half_switch(sched, event, cpu);
    case EVENT_ASLEEP:
    case EVENT_WAIT_SITE:
    case EVENT_EARLIER_WAIT:
    case EVENT_WAIT_TOTAL:
    case EVENT_TLB:
        return apply_remark(sched, event);
    case EVENT_SAMPLE:
        if (event->sample.inexact)
            return apply_remark(sched, event);
        break;
    case EVENT_MARKER:
        return apply_marker(sched, event);
    case EVENT_LOST:
        apply_loss(sched, event);
        return (EventTasks){0};
    case EVENT_WAIT_STAT:
        /* Recent Android kernels give the reason in the sleeper's name, just after its switch. */
        if (event->wait_stat.sleeper_stack ||
            (event->wait_stat.delay < 0 && event->wait_stat.tid == event->tid))
            return (EventTasks){NULL, apply_wait_stat(sched, event, cpu, NULL)};
        break;
    case EVENT_EXEC:
        settle_exec_tids(sched, event);
        break;
    default:
        break;
    }
    Event interrupting;
    Task *current;
    if (G_UNLIKELY(is_amid_switch(sched, event, cpu))) {
        interrupting = *event;
        interrupting.context = CONTEXT_HARDIRQ;
        event = &interrupting;
        current = cpu->leaving;
    } else {
        current = current_task(sched, event, cpu);
    }
    return (EventTasks){current, apply_in_context(sched, event, cpu, current)};
}
