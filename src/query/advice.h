/* Events that would sharpen an answer. */
#pragma once

#include "query/blame.h"

typedef struct {
    const char *events; /* for `trace-cmd record` and `perf record` */
    const char *gain;
} Advice;

/* Advice. */
GArray *gather_advice(const Blame *blame, bool is_vm);
