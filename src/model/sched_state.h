/* The state machine's transitions; docs/architecture.md has their table. All take effect at `now`.
 */
#pragma once

#include "model/interval_buffer.h"
#include "model/site_tracker.h"
#include "model/stack_clues.h"
#include "model/task_table.h"

typedef struct {
    Task *current; /* NULL if unknown */
    Task *idle;
    Task *leaving; /* switched out at `last_switch`, with no sign yet of the next task */
    int64_t last_switch;
    int64_t last_event;   /* -1 before the first */
    uint64_t last_ticket; /* the interval buffer's, at that event */
    CpuInterrupts interrupts;
} Cpu;

typedef struct {
    Trace *trace;
    TaskTable tasks;
    IntervalBuffer closed;
    StackClues clues;
    SiteTracker sites;
    GArray *cpus;      /* Cpu */
    GPtrArray *listed; /* Task: see Task.listed */
    InterruptEvents interrupt_events;
    /* In a pid namespace a record's own tid is not the kernel's, which payloads use. */
    GHashTable *aliases; /* tid -> Task; NULL until the two differ */
    int64_t start, now;
    int64_t shift_evidence; /* see weigh_idle_state() */
    bool seen_switch, seen_idle_leave, seen_waking, seen_exit, seen_iowait, seen_iowait_stat;
} SchedState;

void sched_init(SchedState *sched, Trace *trace);
void sched_clear(SchedState *sched);

void sched_add_cpus(SchedState *sched, uint32_t count);

/* Valid until a higher CPU is asked for. NULL for NO_CPU. */
static inline Cpu *sched_cpu(SchedState *sched, uint16_t number)
{
    if (G_UNLIKELY(number >= sched->cpus->len)) {
        if (number >= MAX_CPUS)
            return NULL;
        sched_add_cpus(sched, number + 1U);
    }
    return &g_array_index(sched->cpus, Cpu, number);
}

/* An event shows `task` on `cpu`, where it was not seen to arrive. */
void sched_find_running(SchedState *sched, Task *task, uint16_t cpu);
void sched_switch_in(SchedState *sched, Task *task, uint16_t cpu);
/* `next` may be NULL. */
void sched_switch_out(SchedState *sched, Task *task, TaskState state, const Event *event,
                      const Task *next);
/* The first news of a wake-up: sched_waking, where the kernel has it. */
void sched_wake(SchedState *sched, Task *task, const Waker *waker);
/* The task has been put on a CPU's run queue. */
void sched_enqueue(SchedState *sched, Task *task, uint16_t cpu);
/* The kernel's own account of a wait that has just ended. */
void sched_account_wait(SchedState *sched, Task *task, const Event *event, const Waker *waker);
void sched_find_asleep(SchedState *sched, Task *task, const Event *event);
/* Later news of what the task's open wait is for. */
void sched_set_site(SchedState *sched, Task *task, WaitSiteId recorded);
void sched_add_earlier_wait(SchedState *sched, Task *task, const Event *event);
Task *sched_fork(SchedState *sched, int32_t tid, const Task *parent);
/* Events of `cpu` are missing since its last one. */
void sched_lose_events(SchedState *sched, uint16_t number);
/* Closes what is open of the task, which no later event will be about. */
void sched_finish_task(SchedState *sched, Task *task);
void sched_finish(SchedState *sched);
