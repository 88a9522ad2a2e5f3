/* Events that would sharpen an answer. */
#pragma once

#include "query/blame.h"

typedef struct {
    const char *events; /* options of the tool that recorded the trace, or Perfetto's names */
    const char *gain;
} Advice;

bool is_advised_for_perfetto(const Model *model);
/* Advice. */
GArray *gather_advice(const Blame *blame, bool is_vm);
