#include "present/report_layout.h"

#include "base/units.h"
#include "present/escape.h"

#include <math.h>

enum { BAR_WIDTH = 20, TEXT_WIDTH = 100 };

void write_wrapped(FILE *out, const char *text, int indent)
{
    g_auto(GStrv) words = g_strsplit(printable(text), " ", -1);
    int column = fprintf(out, "%*s", indent, "");
    for (char **word = words; *word; word++) {
        int width = display_width(*word);
        if (word != words && column + 1 + width > TEXT_WIDTH)
            column = fprintf(out, "\n%*s", indent, "") - 1;
        else if (word != words)
            column += fprintf(out, " ");
        fputs(*word, out);
        column += width;
    }
    fputc('\n', out);
}

void write_heading(FILE *out, const char *heading)
{
    fprintf(out, "\n%s%s%s\n", style_code(out, STYLE_BOLD), heading, style_code(out, STYLE_PLAIN));
}

void add_share(Table *table, Style style, int64_t ns, int64_t whole)
{
    static const char *const eighths[] = {"", "▏", "▎", "▍", "▌", "▋", "▊", "▉"};
    bool unicode = g_get_charset(NULL);
    double share = percent_of(ns, whole);
    long length = lround(share / 100 * BAR_WIDTH * 8) + (unicode ? 0 : 4);
    g_autoptr(GString) bar = g_string_new(NULL);
    for (long i = 0; i < length / 8; i++)
        g_string_append(bar, unicode ? "█" : "#");
    g_string_append(bar, unicode ? eighths[length % 8] : "");
    table_cell(table, STYLE_PLAIN, "%s", format_duration(ns).text);
    table_cell(table, STYLE_PLAIN, "%.*f%%", share < 0.95, share);
    table_cell(table, style, "%s", bar->str);
}
