/* Turns an event into the transition that it stands for. */
#pragma once

#include "model/machine.h"

/* As in Occurrence; either may be NULL. */
typedef struct {
    Task *current, *target;
} Parties;

/* `cpu` is the event's, or NULL. */
Parties apply_event(Machine *machine, const Event *event, Cpu *cpu);
