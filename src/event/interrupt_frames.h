/* What the names in a kernel stack say of interrupts. */
#pragma once

#include <stdbool.h>

/* "apic_timer_interrupt" for the x86 entry point of that vector; NULL for any other function. */
const char *vector_entered_by(const char *function);
/* Signals are delivered on the way back from an interrupt. That is the task's own work, though the
 * interrupt's entry is still on the stack, above this function. */
bool returns_to_task(const char *function);
