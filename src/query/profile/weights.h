/* Shares each thread's time on a CPU among its samples. */
#pragma once

#include "query/profile/plan.h"
#include "query/profile/tally.h"

/* What each key of the tally weighs under the plan; 0 for one that it does not use. Threads
 * with the same entry in `pools` share their time and samples. */
int64_t *weigh(const Tally *tally, const Plan *plan, const ThreadId *pools, uint32_t threads);
