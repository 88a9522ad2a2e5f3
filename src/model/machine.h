/* The state machine's transitions; docs/architecture.md has their table. All take effect at `now`.
 */
#pragma once

#include "model/ledger.h"
#include "model/site_tracker.h"
#include "model/stack_clues.h"
#include "model/task_table.h"

typedef struct {
    Task *current; /* NULL if unknown */
    Task *idle;
    Task *leaving; /* switched out at `last_switch`, with no sign yet of the next task */
    int64_t last_switch;
    int64_t last_event;   /* -1 before the first */
    uint64_t last_ticket; /* the ledger's, at that event */
    CpuInterrupts interrupts;
} Cpu;

typedef struct {
    Trace *trace;
    TaskTable tasks;
    Ledger ledger;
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
} Machine;

void machine_init(Machine *machine, Trace *trace);
void machine_clear(Machine *machine);

void machine_add_cpus(Machine *machine, uint32_t count);

/* Valid until a higher CPU is asked for. NULL for NO_CPU. */
static inline Cpu *machine_cpu(Machine *machine, uint16_t number)
{
    if (G_UNLIKELY(number >= machine->cpus->len)) {
        if (number >= MAX_CPUS)
            return NULL;
        machine_add_cpus(machine, number + 1U);
    }
    return &g_array_index(machine->cpus, Cpu, number);
}

/* An event shows `task` on `cpu`, where it was not seen to arrive. */
void machine_find_running(Machine *machine, Task *task, uint16_t cpu);
void machine_switch_in(Machine *machine, Task *task, uint16_t cpu);
/* `next` may be NULL. */
void machine_switch_out(Machine *machine, Task *task, TaskState state, const Event *event,
                        const Task *next);
/* The first news of a wake-up: sched_waking, where the kernel has it. */
void machine_wake(Machine *machine, Task *task, const Waker *waker);
/* The task has been put on a CPU's run queue. */
void machine_enqueue(Machine *machine, Task *task, uint16_t cpu);
/* The kernel's own account of a wait that has just ended. */
void machine_account_wait(Machine *machine, Task *task, const Event *event, const Waker *waker);
void machine_find_asleep(Machine *machine, Task *task, const Event *event);
/* Later news of what the task's open wait is for. */
void machine_set_site(Machine *machine, Task *task, WaitSiteId recorded);
void machine_add_earlier_wait(Machine *machine, Task *task, const Event *event);
Task *machine_fork(Machine *machine, int32_t tid, const Task *parent);
/* Events of `cpu` are missing since its last one. */
void machine_lose_events(Machine *machine, uint16_t number);
void machine_finish(Machine *machine);
