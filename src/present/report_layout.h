/* The pieces that reports in a terminal are made of. */
#pragma once

#include "present/table.h"

#include <stdint.h>

#define SMALLEST_SHOWN_PERCENT 0.5

void write_wrapped(FILE *out, const char *text, int indent);
void write_heading(FILE *out, const char *heading);
/* Three cells: the time, its percentage of `whole`, and a bar. */
void add_share(Table *table, Style style, int64_t ns, int64_t whole);
