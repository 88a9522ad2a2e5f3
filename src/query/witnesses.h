/* Finds, for each cause, the thread and function that bore most of it, and a chain to that thread.
 */
#pragma once

#include "base/record_set.h"
#include "query/diagnosis.h"

enum { MAX_CHAIN = 12 };

typedef struct {
    uint32_t length;
    const char *names[MAX_CHAIN];
} Chain;

typedef struct {
    const StackTable *stacks;
    RecordSet keys;
    GArray *witnesses;
    GHashTable *functions; /* StackId -> waiting_function() */
} Witnesses;

void witnesses_init(Witnesses *witnesses, const StackTable *stacks);
void witnesses_clear(Witnesses *witnesses);
/* Counts a step. Returns a chain to fill in if this is the witness's longest step, else NULL. */
Chain *witnesses_add(Witnesses *witnesses, const Cause *cause, const char *thread, StackId stack,
                     int64_t ns);
/* Gives the causes their chains and functions; before diagnosis_finish(). */
void witnesses_testify(const Witnesses *witnesses, Diagnosis *diagnosis);
