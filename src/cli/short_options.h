/* What GLib's parser lacks of getopt: a value attached to its letter, as in -j4 or -ad10. */
#pragma once

#include <glib.h>
#include <stdbool.h>

/* Whether `word`, which starts with a dash, is followed by a value of its own. */
bool option_takes_next_word(const GOptionEntry *entries, const char *word);
/* A new argument list, in which each attached value is a word. The words are interned. */
GPtrArray *detach_option_values(const GOptionEntry *entries, int argc, char **argv);
