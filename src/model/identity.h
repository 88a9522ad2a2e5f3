/* Which task an event means by a tid. */
#pragma once

#include "base/units.h"
#include "model/sched_state.h"

#define SWITCH_COMPLETES_WITHIN (500 * MICROSECOND)

/* The live task that records from inside a pid namespace call `tid`, or NULL. */
Task *alias_of(const SchedState *sched, int32_t tid);
/* A thread that calls exec trades tids with its dying leader, some events before the exec's own.
 * Either then shows on its CPU under the other's tid. True if that explains `tid` for `current`. */
bool changed_tid(SchedState *sched, Task *current, int32_t tid);
/* For an exec, before the task on the CPU is looked up: it may only now go by its new tid. */
void settle_exec_tids(SchedState *sched, const Event *event);
/* For a task that an event on another CPU names; NULL for a tid that is none. */
Task *named_task(SchedState *sched, int32_t tid, const Comm *comm);

/* The task that a payload's tid means, or NULL. */
static inline Task *task_of(SchedState *sched, int32_t tid, Cpu *cpu)
{
    if (G_LIKELY(tid_is_valid(tid)))
        return task_table_live(&sched->tasks, tid, sched->now);
    if (tid != 0 || !cpu)
        return NULL;
    if (G_UNLIKELY(!cpu->idle))
        cpu->idle = task_table_add(&sched->tasks, 0, sched->now);
    return cpu->idle;
}

/* The task on the event's CPU, which the event proves to be running. */
static inline Task *running_task(SchedState *sched, int32_t tid, uint16_t number, Cpu *cpu)
{
    Task *task = cpu ? cpu->current : NULL;
    if (G_UNLIKELY(!task || (task->thread.tid != tid && !changed_tid(sched, task, tid)))) {
        task = task_of(sched, tid, cpu);
        if (!task)
            return cpu ? cpu->current : NULL;
        sched_find_running(sched, task, number);
    }
    task->last_on_cpu = sched->now;
    return task;
}

/* A switch is recorded just before it happens. An NMI's sample, or on old ARM kernels any
 * interrupt, can fall in between, in the name of the task that has left. */
static inline bool is_amid_switch(const SchedState *sched, const Event *event, Cpu *cpu)
{
    if (!cpu || !cpu->leaving)
        return false;
    if (cpu->leaving->thread.tid == event->tid && cpu->leaving->last_on_cpu == cpu->last_switch &&
        event->kind != EVENT_RENAME && event->kind != EVENT_EXEC &&
        sched->now - cpu->last_switch < SWITCH_COMPLETES_WITHIN &&
        (event->kind == EVENT_SAMPLE || (event->context != CONTEXT_TASK && !sched->trace->scoped)))
        return true;
    cpu->leaving = NULL;
    return false;
}

static inline Task *current_task(SchedState *sched, const Event *event, Cpu *cpu)
{
    int32_t tid = event->tid;
    if (G_UNLIKELY(sched->aliases)) {
        const Task *known = alias_of(sched, tid);
        tid = known ? known->thread.tid : NO_TID;
    }
    if (G_UNLIKELY(event->kind == EVENT_SAMPLE) && tid_is_valid(tid)) {
        Task *sampled = task_table_last(&sched->tasks, tid);
        if (sampled)
            sampled->sampled = true;
    }
    Task *task = running_task(sched, tid, event->cpu, cpu);
    if (task && event->tgid > 0 && event->tid == task->thread.tid && event->tid > 0)
        task->thread.pid = event->tgid;
    return task;
}
