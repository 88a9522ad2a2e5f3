/* What --private leaves of paths, addresses and arguments. Each takes an interned name or NULL, and
 * gives the same. */
#pragma once

#include "event/resource.h"

/* Of a program, library or source file: the last part of its path. */
const char *private_program(const char *path);
/* The program's name without its arguments. */
const char *private_command(const char *command);
/* A label such as "file #3fa2c1", which is the same for equal names within one run of whywait. A
 * name that holds no path or address, such as a lock's symbol, stays. */
const char *private_resource_name(ResourceKind kind, const char *name);
