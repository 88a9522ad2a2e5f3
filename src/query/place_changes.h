/* How the time spent on each resource and in each function changed between two runs. A moment may
 * count for both a resource and a function, or for neither, so these do not sum to the whole. */
#pragma once

#include "query/blame.h"

#define FUNCTION_PLACE "function"

typedef struct {
    const char *kind; /* a resource's, or FUNCTION_PLACE */
    const char *name;
    int64_t ns[2]; /* before and after */
} Place;

/* The Places of a finished blame, with their time in ns[0]. They outlive its graph. */
GArray *places_of(const Blame *blame);
/* Those of both runs, the largest change first. */
GArray *match_places(const GArray *before, const GArray *after);
