#include "present/table.h"

#include "present/escape.h"

#include <string.h>
#include <unistd.h>

enum { COLUMN_GAP = 2 };

typedef struct {
    const char *text;
    Style style;
} Cell;

struct Table {
    const char *alignments;
    size_t columns;
    int *widths;
    GArray *cells;
};

const char *style_code(FILE *out, Style style)
{
    static const char *const codes[] = {"\033[0m",  "\033[1m",  "\033[2m", "\033[34m",
                                        "\033[33m", "\033[31m", "\033[32m"};
    const char *no_color = g_getenv("NO_COLOR");
    bool wanted = !(no_color && *no_color) && g_strcmp0(g_getenv("TERM"), "dumb") != 0;
    return wanted && isatty(fileno(out)) ? codes[style] : "";
}

Table *table_new(const char *alignments)
{
    Table *table = g_new(Table, 1);
    size_t columns = strlen(alignments);
    *table =
        (Table){alignments, columns, g_new0(int, columns), g_array_new(false, false, sizeof(Cell))};
    return table;
}

void table_free(Table *table)
{
    g_free(table->widths);
    g_array_unref(table->cells);
    g_free(table);
}

void table_cell(Table *table, Style style, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *text = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    Cell cell = {printable(text), style};
    int *width = &table->widths[table->cells->len % table->columns];
    *width = MAX(*width, display_width(cell.text));
    g_array_append_val(table->cells, cell);
}

void table_print(const Table *table, FILE *out, int indent)
{
    const char *plain = style_code(out, STYLE_PLAIN);
    int spaces = indent; /* written only before text, so that no line ends in blanks */
    for (guint i = 0; i < table->cells->len; i++) {
        const Cell *cell = &g_array_index(table->cells, Cell, i);
        size_t column = i % table->columns;
        int padding = table->widths[column] - display_width(cell->text);
        bool right = table->alignments[column] == 'r';
        spaces += right ? padding : 0;
        if (*cell->text) {
            fprintf(out, "%*s%s%s%s", spaces, "", *plain ? style_code(out, cell->style) : "",
                    cell->text, plain);
            spaces = 0;
        }
        spaces += COLUMN_GAP + (right ? 0 : padding);
        if (column + 1 == table->columns) {
            fputc('\n', out);
            spaces = indent;
        }
    }
}
