/* Turns an event into the transition that it stands for. */
#pragma once

#include "model/sched_state.h"

/* As in ResolvedEvent; either may be NULL. */
typedef struct {
    Task *current, *target;
} EventTasks;

/* `cpu` is the event's, or NULL. */
EventTasks apply_event(SchedState *sched, const Event *event, Cpu *cpu);
/* The idle task never sleeps, so a kernel that mostly says it does records every state too high. */
void weigh_idle_state(SchedState *sched, TaskState state);
