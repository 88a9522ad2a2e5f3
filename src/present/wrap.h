/* Breaks sentences into lines, for pictures, which cannot do so themselves. */
#pragma once

#include <glib.h>

/* Lines of printable() text, as char *. Only a single word can be wider than `columns`. */
GPtrArray *wrap_text(const char *text, int columns);
