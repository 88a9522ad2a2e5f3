#include "present/wrap.h"

#include "present/escape.h"

GPtrArray *wrap_text(const char *text, int columns)
{
    GPtrArray *lines = g_ptr_array_new_with_free_func(g_free);
    g_auto(GStrv) words = g_strsplit(printable(text), " ", -1);
    g_autoptr(GString) line = g_string_new(NULL);
    for (char **word = words; *word; word++) {
        g_string_append_printf(line, "%s%s", line->len ? " " : "", *word);
        if (word[1] && display_width(line->str) + display_width(word[1]) < columns)
            continue;
        g_ptr_array_add(lines, g_strdup(line->str));
        g_string_truncate(line, 0);
    }
    return lines;
}
