/* How the weight of each function changed between two files of summed stacks. */
#pragma once

#include "query/comparison.h"
#include "query/profile/profile.h"

typedef struct {
    const char *name; /* interned */
    int64_t weights[SIDE_COUNT];
} FunctionChange;

typedef struct {
    const char *unit; /* as in ProfileSubject */
    int64_t totals[SIDE_COUNT];
    GArray *functions; /* FunctionChange, the largest change first; they sum to `totals` */
} FunctionChanges;

/* A stack on a CPU counts for its innermost function. Every wait ends in the scheduler, so one
 * counts for the innermost function outside the kernel, or else for the one that called the
 * scheduler. */
FunctionChanges *function_changes_new(Profile *const profiles[SIDE_COUNT]);
void function_changes_free(FunctionChanges *changes);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(FunctionChanges, function_changes_free)
