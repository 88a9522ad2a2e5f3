/* The names of functions in debug information, as their symbols would be demangled. */
#pragma once

#include <elfutils/libdw.h>
#include <glib.h>

/* Interned, or NULL. `known` keeps answers that are slow to find, for the entries of one Dwarf. It
 * has direct keys and values. */
const char *dwarf_function_name(Dwarf_Die *entry, GHashTable *known);
/* An attribute of the entry, or of the one that it is an instance of. NULL if it has none. */
const char *dwarf_text(Dwarf_Die *entry, unsigned name);
