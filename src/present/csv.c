#include "present/csv.h"

#include "base/intern.h"

#include <string.h>

const char *csv_field(const char *text)
{
    if (!text || !*text)
        return "";
    g_autoptr(GString) field = g_string_new(NULL);
    g_autofree char *valid = g_utf8_make_valid(text, -1);
    char first = valid[strspn(valid, " \n")];
    if (first && strchr("=+-@\t\r", first))
        g_string_append_c(field, '\'');
    for (const char *c = valid; *c; c++) {
        /* CSV is often shown on a terminal, where an escape character would act. */
        if (g_ascii_iscntrl(*c) && !strchr("\t\r\n", *c))
            g_string_append_printf(field, "\\x%02x", (guchar)*c);
        else if (*c == '"')
            g_string_append(field, "\"\"");
        else
            g_string_append_c(field, *c);
    }
    if (strpbrk(field->str, ",;\"'\t\r\n ")) {
        g_string_prepend_c(field, '"');
        g_string_append_c(field, '"');
    }
    return intern(field->str, field->len);
}
