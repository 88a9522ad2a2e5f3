/* Reads text in chunks, decodes them in parallel, and delivers their batches in order. */
#pragma once

#include "formats/read.h"
#include "formats/text/chunker.h"

typedef struct {
    RecordTest starts_record, binds_next; /* see Chunker */
    size_t note_size;
    /* From any thread. What it makes depends only on `dialect` and the lines. */
    void (*decode)(const void *dialect, Lines *lines, Batch *batch);
    const void *dialect;
    /* In the order of the text, on one thread at a time. */
    void (*deliver)(void *reader, Batch *batch);
    void *reader;
} TextFormat;

/* Refuses text whose lines end with a CR alone. Call it before any read. */
bool check_line_ends(Input *input, GError **error);
TextSource text_source_of(Input *input);

/* Keeps the trace's counts of events, and of lines that are malformed or cut off. */
bool read_text(TextSource source, const TextFormat *format, int jobs, Trace *trace, GError **error);
