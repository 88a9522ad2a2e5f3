/* Counts what is wrong with a trace's stacks, so that one warning can tell of each kind. */
#pragma once

#include "event/trace.h"

/* Start with zeros. It holds nothing interned. */
typedef struct {
    uint64_t stacks, cut; /* of those with user frames */
    GPtrArray *stripped;  /* char *: files with frames that have no name for want of symbols */
    char *without_lines;  /* a file whose DWARF did not fit in memory */
    const char *download_failure;
    GPtrArray *given; /* char *: the warnings so far */
} StackFaults;

void stack_faults_clear(StackFaults *faults);
void stack_faults_add_stripped(StackFaults *faults, const char *path);
/* Replaces the warnings of an earlier call. `cut_advice` says why stacks are cut in this trace. */
void stack_faults_warn(StackFaults *faults, Trace *trace, const char *cut_advice);
