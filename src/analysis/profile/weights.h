/* Shares each thread's time on a CPU among its samples. */
#pragma once

#include "analysis/profile/plan.h"
#include "analysis/profile/tally.h"

/* What each key of the tally weighs under the plan; 0 for one that it does not use. */
int64_t *weigh(const Tally *tally, const Plan *plan, uint32_t threads);
