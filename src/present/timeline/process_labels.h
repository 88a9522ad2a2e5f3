/* What processes are called. A build is many rows of one name, whose command lines begin alike.
 * This finds what differs. */
#pragma once

#include <glib.h>
#include <stdbool.h>

/* Sets the `name`, `command` and `hint` of each Process. `scoped` is as in Trace. */
void label_processes(GPtrArray *processes, bool scoped);
