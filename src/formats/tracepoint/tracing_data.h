/* The description of the traced kernel that starts a trace.dat, and that perf.data embeds. Each
 * function reads one part; the caller checks the cursor's `overrun`. */
#pragma once

#include "formats/tracepoint/tracepoint.h"

bool has_tracing_magic(const uint8_t *head, size_t size);

typedef struct {
    const char *version; /* in the cursor's data */
    bool big_endian;
    uint32_t page_size;
} TracingPreamble;

/* Sets the byte order of the cursor and of the tracepoints. */
TracingPreamble tracing_read_preamble(Tracepoints *set, Cursor *cursor);
/* The ring buffer's page and event headers. False if they are not there. */
bool tracing_read_headers(Tracepoints *set, Cursor *cursor);
void tracing_read_ftrace_formats(Tracepoints *set, Cursor *cursor);
void tracing_read_event_formats(Tracepoints *set, Cursor *cursor);
void tracing_read_kallsyms(Tracepoints *set, Cursor *cursor);
void tracing_read_printk_formats(Tracepoints *set, Cursor *cursor);

/* Those five in a row, as all but trace.dat version 7 have them. */
bool tracing_read_parts(Tracepoints *set, Cursor *cursor);
