#include "formats/tracepoint/description.h"

#include "base/intern.h"

#include <event-parse.h>
#include <stdio.h>

/* Not \w, which also matches the letters of Latin-1. */
#define WORD "[A-Za-z_][A-Za-z0-9_]{0,63}"

enum { MAX_FIELDS = 128, MAX_NAMES = 1024 };

struct Description {
    struct tep_handle *tep;
    struct tep_event *event; /* may be NULL */
    const char *print_format;
};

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

/* libtraceevent trusts its input: a damaged print format can make it divide by zero or free twice.
 * So it gets the well-formed field lines and nothing else. */
static GString *safe_part(const char *text)
{
    static GRegex *field_line;
    const char *pattern = "^\\tfield: ?(" WORD " (\\* ?)?){1,6}"
                          "(char\\[\\] " WORD "|" WORD "(\\[[A-Za-z0-9_ +*()]{0,63}\\])?);"
                          "\\toffset:[0-9]{1,5};\\tsize:[0-9]{1,5};(\\tsigned:[01];)?$";
    GString *safe = g_string_new("name: event\nID: 1\nformat:\n");
    g_autoptr(GMatchInfo) match = NULL;
    g_regex_match(compiled(&field_line, pattern), text, 0, &match);
    for (int i = 0; i < MAX_FIELDS && g_match_info_matches(match); i++) {
        g_autofree char *line = g_match_info_fetch(match, 0);
        g_string_append_printf(safe, "%s\n", line);
        g_match_info_next(match, NULL);
    }
    return g_string_append(safe, "\n\nprint fmt: \"\"\n");
}

Description *description_parse(const char *text)
{
    Description *description = g_new0(Description, 1);
    const char *print_format = strstr(text, "\nprint fmt:");
    description->print_format = print_format ? print_format : "";
    description->tep = tep_alloc();
    g_autoptr(GString) safe = safe_part(text);
    if (tep_parse_format(description->tep, &description->event, safe->str, safe->len, "trace") != 0)
        description->event = NULL;
    return description;
}

void description_free(Description *description)
{
    tep_free(description->tep);
    g_free(description);
}

Field description_field(const Description *description, const char *name)
{
    const struct tep_format_field *field =
        description->event ? tep_find_any_field(description->event, name) : NULL;
    if (!field)
        return (Field){0};
    FieldPlacement placement = FIELD_INLINE;
    if (field->flags & TEP_FIELD_IS_DYNAMIC)
        placement = field->flags & TEP_FIELD_IS_RELATIVE ? FIELD_REL_LOC : FIELD_DATA_LOC;
    return (Field){field->offset, field->size, placement, field->flags & TEP_FIELD_IS_SIGNED, true};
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

GArray *description_names(const Description *description, const char *function, int index)
{
    static GRegex *entry;
    const char *pattern = "\\G[, ]*\\{([^{},\"]{1,200}), *\"([^\"]{0,200})\" *\\}";
    GArray *names = g_array_new(false, false, sizeof(NamedValue));
    const char *start = strstr(description->print_format, function);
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
