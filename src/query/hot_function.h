/* The function to name for some computing. The innermost frames are often many and small, and the
 * outermost say nothing, so it is the deepest that has most of the time. */
#pragma once

#include "query/finding.h"

/* Replaces the finding's code, and sets its time in the kernel. `entries` are its BlameEntries. */
void find_hot_function(const Blame *blame, const GPtrArray *entries, Finding *finding);
