/* What processes are called. A build is many rows of one name, whose command lines begin alike.
 * This finds what differs. */
#pragma once

#include <glib.h>

/* Sets the `name`, `command` and `hint` of each Process. */
void label_processes(GPtrArray *processes);
