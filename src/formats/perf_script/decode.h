/* From a chunk of `perf script` text to a batch of events, each with one note. */
#pragma once

#include "formats/text/batch.h"

typedef struct {
    bool untimed;
    bool injected; /* by `perf inject -s`: each sched_switch stands for a sleep that has ended */
    bool scoped;
    bool stacks;
} PerfDialect;

typedef struct {
    const char *comm;   /* interned; NULL if perf did not know it */
    const char *source; /* interned: the event of a sample */
    Chain *chain;       /* may be NULL */
    bool is_sample_record;
    bool lacks_fields; /* a tracepoint that was printed without them */
} PerfNote;

void perf_script_decode(const void *dialect, Lines *lines, Batch *batch);
