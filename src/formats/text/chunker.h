/* Cuts a stream of text into chunks that can be decoded apart. The cuts depend on the text alone.
 */
#pragma once

#include "formats/text/batch.h"

#include <sys/types.h>

enum { MAX_LINE_LENGTH = 1 << 20 };

/* Reads like input_read(). */
typedef struct {
    ssize_t (*read)(void *data, void *buffer, size_t size, GError **error);
    void *data;
} TextSource;

typedef struct {
    TextSource source;
    RecordTest starts_record;
    RecordTest binds_next; /* a line that must stay with the record after it; may be NULL */
    GByteArray *carried;   /* read, but after the last cut */
    bool started, ended;
} Chunker;

/* Replaces the text of `lines`, which are then yet to be indexed. A chunk ends in the middle of a
 * line only at the end of the input, or where the line is too long. */
bool chunker_next(Chunker *chunker, Lines *lines, GError **error);
