/* Aligned columns and colour for the terminal. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdio.h>

typedef enum {
    STYLE_PLAIN,
    STYLE_BOLD,
    STYLE_DIM,
    STYLE_BLUE,
    STYLE_YELLOW,
    STYLE_RED,
    STYLE_GREEN,
} Style;

/* The escape sequence that starts a style; "" unless `out` is a terminal and NO_COLOR is unset. */
const char *style_code(FILE *out, Style style);

typedef struct Table Table;

/* A letter for each column: l or r, for its alignment. */
Table *table_new(const char *alignments);
void table_free(Table *table);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Table, table_free)

/* Adds the next cell, row by row. Its text is made printable. */
void table_cell(Table *table, Style style, const char *format, ...) G_GNUC_PRINTF(3, 4);
void table_print(const Table *table, FILE *out, int indent);
