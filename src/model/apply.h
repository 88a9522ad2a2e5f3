/* Turns an event into the transition that it stands for. */
#pragma once

#include "model/machine.h"

/* As in Occurrence; either may be NULL. */
typedef struct {
    Task *current, *target;
} Parties;

/* `cpu` is the event's, or NULL. */
Parties apply_event(Machine *machine, const Event *event, Cpu *cpu);
/* The idle task never sleeps, so a kernel that mostly says it does records every state too high. */
void weigh_idle_state(Machine *machine, TaskState state);
