/* Counts what is wrong with a trace's stacks, so that one warning can tell of each kind. */
#pragma once

#include "event/trace.h"

/* Start with zeros. It holds nothing interned. */
typedef struct {
    uint64_t stacks, cut; /* of those with user frames */
    char *without_lines;  /* a file whose DWARF did not fit in memory */
    GPtrArray *given;     /* char *: the warnings so far */
} StackFaults;

void stack_faults_clear(StackFaults *faults);
/* Replaces the warnings of an earlier call. `cut_advice` says why stacks are cut in this trace. */
void stack_faults_warn(StackFaults *faults, Trace *trace, const char *cut_advice);
