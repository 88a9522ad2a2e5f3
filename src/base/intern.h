/* One copy of each string for the life of the process, so that equal names are equal pointers. */
#pragma once

#include <glib.h>
#include <stddef.h>

/* Safe from any thread. The text ends at its first NUL, if it has one. Never sort by address. */
const char *intern(const char *text, size_t length);
const char *intern_string(const char *text);
const char *intern_printf(const char *format, ...) G_GNUC_PRINTF(1, 2);
