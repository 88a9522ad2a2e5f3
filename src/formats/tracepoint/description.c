#include "formats/tracepoint/description.h"

#include "base/intern.h"

#include <stdio.h>

enum { MAX_NAMES = 1024 };

bool description_identify(const char *text, size_t size, const char **name, uint16_t *id)
{
    char head[512] = "";
    char word[400];
    char digits[6];
    memcpy(head, text, MIN(size, sizeof head - 1));
    guint64 number;
    if (sscanf(head, "name: %399s ID: %5[0-9]", word, digits) != 2 ||
        !g_ascii_string_to_unsigned(digits, 10, 0, UINT16_MAX, &number, NULL))
        return false;
    *name = intern_string(word);
    *id = number;
    return true;
}

static const GRegex *compiled(GRegex **regex, const char *pattern)
{
    if (g_once_init_enter(regex))
        g_once_init_leave(regex, g_regex_new(pattern, G_REGEX_MULTILINE | G_REGEX_RAW, 0, NULL));
    return *regex;
}

static uint32_t captured_number(const GMatchInfo *match, int group)
{
    g_autofree char *digits = g_match_info_fetch(match, group);
    return digits ? g_ascii_strtoull(digits, NULL, 10) : 0;
}

FieldPlace description_field(const char *description, const char *name)
{
    enum { LOCATION = 1, NAME, OFFSET, SIZE, SIGNED };
    static GRegex *line;
    const char *pattern =
        "^\\tfield: ?(?:__(data|rel)_loc )?[^;\\n]{1,200}?[ *]([A-Za-z0-9_]{1,64})"
        "(?:\\[[^;\\n]{0,64}\\])?;"
        "\\toffset:([0-9]{1,5});\\tsize:([0-9]{1,5});(?:\\tsigned:([01]);)?$";
    g_autoptr(GMatchInfo) match = NULL;
    g_regex_match(compiled(&line, pattern), description, 0, &match);
    for (; g_match_info_matches(match); g_match_info_next(match, NULL)) {
        g_autofree char *found = g_match_info_fetch(match, NAME);
        if (strcmp(found, name) != 0)
            continue;
        g_autofree char *location = g_match_info_fetch(match, LOCATION);
        FieldPlacement dynamic = location[0] == 'r' ? FIELD_REL_LOC : FIELD_DATA_LOC;
        return (FieldPlace){captured_number(match, OFFSET), captured_number(match, SIZE),
                            location[0] ? dynamic : FIELD_INLINE, captured_number(match, SIGNED),
                            true};
    }
    return (FieldPlace){0};
}

/* The kernel's tables hold literals and sums of them: "12", "(0x01UL)", "0x040 + 14", "-1". */
static bool evaluate_sum(const char *at, uint32_t *sum)
{
    *sum = 0;
    do {
        char *end;
        at += strspn(at, "+( ");
        *sum += (uint32_t)g_ascii_strtoull(at, &end, 0);
        if (end == at)
            return false;
        at = end + strspn(end, "UL) ");
    } while (*at == '+');
    return *at == '\0';
}

GArray *description_names(const char *description, const char *function, int index)
{
    static GRegex *entry;
    const char *pattern = "\\G[, ]*\\{([^{},\"]{1,200}), *\"([^\"]{0,200})\" *\\}";
    GArray *names = g_array_new(false, false, sizeof(NamedValue));
    const char *start = strstr(description, function);
    for (; start && index > 0; index--)
        start = strstr(start + 1, function);
    const char *table = start ? strchr(start, '{') : NULL;
    if (!table)
        return names;
    g_autoptr(GMatchInfo) match = NULL;
    g_regex_match(compiled(&entry, pattern), table, 0, &match);
    for (; names->len < MAX_NAMES && g_match_info_matches(match); g_match_info_next(match, NULL)) {
        g_autofree char *expression = g_match_info_fetch(match, 1);
        g_autofree char *name = g_match_info_fetch(match, 2);
        NamedValue named = {.name = intern_string(name)};
        if (evaluate_sum(expression, &named.value))
            g_array_append_val(names, named);
    }
    return names;
}
