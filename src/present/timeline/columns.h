/* A chunk's bytes: one zlib stream of columns of unsigned integers. viewer/data/columns.ts reads
 * it.
 *
 * A column is a byte for its width, four for its length, and then all its lowest bytes, all its
 * next bytes and so on, so that the nearly constant high bytes compress to nothing. */
#pragma once

#include <glib.h>
#include <stdint.h>

typedef struct Columns Columns;

Columns *columns_new(void);
void columns_add(Columns *columns, const uint64_t *values, uint32_t count);
/* Releases `columns`. */
GBytes *columns_finish(Columns *columns);

/* A stream of text instead, which is added piece by piece. */
Columns *columns_new_text(void);
void columns_add_text(Columns *columns, const char *text, size_t size);
