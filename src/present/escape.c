#include "present/escape.h"

#include "base/intern.h"

#include <stdbool.h>

static bool is_safe(gunichar c)
{
    /* Format characters include those that reverse the direction of the text around them. */
    return g_unichar_validate(c) && g_unichar_isprint(c) && c != 0x2028 && c != 0x2029;
}

const char *printable(const char *text)
{
    g_autoptr(GString) out = g_string_new(NULL);
    while (*text) {
        gunichar c = g_utf8_get_char_validated(text, -1);
        if (is_safe(c)) {
            g_string_append_unichar(out, c);
            text = g_utf8_next_char(text);
            continue;
        }
        if (c == '\n' || c == '\t')
            g_string_append(out, c == '\n' ? "\\n" : "\\t");
        else
            g_string_append_printf(out, "\\x%02x", (guchar)*text);
        text++;
    }
    return intern(out->str, out->len);
}

int display_width(const char *text)
{
    int width = 0;
    for (; *text; text = g_utf8_next_char(text)) {
        gunichar c = g_utf8_get_char(text);
        if (!g_unichar_iszerowidth(c))
            width += g_unichar_iswide(c) ? 2 : 1;
    }
    return width;
}

char *escape_markup(const char *text)
{
    return g_markup_escape_text(printable(text), -1);
}

json_t *json_text(const char *text)
{
    if (!text)
        return json_null();
    g_autofree char *valid = g_utf8_make_valid(text, -1);
    return json_string(valid);
}
