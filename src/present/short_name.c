#include "present/short_name.h"

#include "base/intern.h"
#include "present/escape.h"

#include <stdbool.h>
#include <string.h>

enum { LONG_NAME_BYTES = 48 };

/* The length of "operator<<" or the like at `at`, whose brackets open nothing; else 0. */
static size_t operator_length(const char *at)
{
    if (!g_str_has_prefix(at, "operator"))
        return 0;
    size_t length = strlen("operator");
    return length + strspn(at + length, "<>-=");
}

/* Past the bracket that closes the one at `open`; NULL if none does. */
static const char *after_arguments(const char *open)
{
    int depth = 0;
    for (const char *at = open; *at; at += MAX(1, operator_length(at))) {
        depth += *at == '<' ? 1 : *at == '>' && at[-1] != '-' ? -1 : 0;
        if (depth == 0)
            return at + 1;
    }
    return NULL;
}

static void append_without_arguments(GString *text, const char *name)
{
    for (const char *at = name; *at;) {
        /* Rust's "<Type as Trait>::method" opens with what tells it apart. */
        if (*at != '<' || at == name) {
            size_t length = MAX(1, operator_length(at));
            g_string_append_len(text, at, (gssize)length);
            at += length;
            continue;
        }
        const char *after = after_arguments(at);
        g_string_append(text, after ? "<…>" : at);
        at = after ? after : at + strlen(at);
    }
}

/* Only a template's name holds its return type, which ends at the last space outside brackets. */
static const char *after_return_type(const char *name)
{
    const char *start = name;
    int depth = 0;
    for (const char *at = name; *at && !operator_length(at); at++) {
        depth += strchr("(<{[", *at) ? 1 : strchr(")>}]", *at) ? -1 : 0;
        if (*at == ' ' && depth == 0 && strstr(at, "<…>"))
            start = at + 1;
    }
    return start;
}

const char *short_name(const char *name)
{
    if (strlen(name) <= LONG_NAME_BYTES || !strchr(name, '<'))
        return name;
    g_autoptr(GString) text = g_string_new(NULL);
    append_without_arguments(text, name);
    const char *shorter = after_return_type(text->str);
    return strlen(shorter) < strlen(name) ? intern_string(shorter) : name;
}

char *fit_name(const char *name, int columns)
{
    GString *label = g_string_new(name);
    for (const char *scope = name;
         display_width(label->str) > columns && (scope = strstr(scope, "::"));) {
        scope += strlen("::");
        g_string_printf(label, "…%s", scope);
    }
    if (display_width(label->str) > columns) {
        const char *end = label->str;
        while ((columns -= 1 + g_unichar_iswide(g_utf8_get_char(end))) > 0)
            end = g_utf8_next_char(end);
        g_string_append(g_string_truncate(label, (gsize)(end - label->str)), "…");
    }
    return g_string_free(label, false);
}
