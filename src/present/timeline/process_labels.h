/* What processes are called. A build is many rows of one name, whose command lines begin alike.
 * This finds what differs. */
#pragma once

#include "event/stack.h"

#include <glib.h>
#include <stdbool.h>

/* Sets the `name`, `command` and `hint` of each Process. `scoped` is as in Trace. */
void label_processes(GPtrArray *processes, bool scoped);

/* Threads of a process that share a name get the function in which each waited longest. `waits` has
 * that wait's stack by ThreadId. */
void label_threads(GPtrArray *processes, const StackTable *stacks, const StackId *waits);
