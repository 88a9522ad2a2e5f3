#pragma once

#include <glib.h>

/* The few keys of `names` that are most like `wanted`, as "a, b, c"; "" if there are none. */
char *nearest_names(const char *wanted, GHashTable *names);
