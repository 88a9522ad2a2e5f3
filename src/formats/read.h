/* Reading a trace of any format. A new format is one Format and one row in read.c. */
#pragma once

#include "event/trace.h"
#include "formats/input.h"

typedef struct {
    int jobs;             /* threads that may decode; at least 1 */
    bool stacks;          /* false lets a reader skip symbols and leave every `stack` 0 */
    const char *kallsyms; /* may be NULL */
    const char *symfs;    /* may be NULL */
    int64_t unit_ns;      /* how long a weight of 1 is in summed stacks; 0 if that is not known */
} ReadOptions;

typedef struct {
    const char *name;
    bool (*recognises)(const uint8_t *head, size_t size);
    /* Survivable faults go to trace->quality and trace_warn(). An error gives the line or byte;
     * the caller adds the file's name. */
    bool (*read)(Input *input, const ReadOptions *options, Trace *trace, EventSink sink,
                 GError **error);
} Format;

extern const Format recording_format, trace_dat_format, perf_data_format, perfetto_format,
    perf_script_format, ftrace_text_format, bcc_format, bpftrace_format, folded_format;

/* Tells the format by content and reads to the end. */
bool read_trace(Input *input, const ReadOptions *options, Trace *trace, EventSink sink,
                GError **error);
