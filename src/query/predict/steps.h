/* Turns a thread's intervals and sync points into steps, with the changes made. */
#pragma once

#include "query/predict/cpu_contention.h"
#include "query/predict/plan.h"
#include "query/vm/behind.h"

typedef struct {
    Dependencies *deps;
    const Change *changes;
    size_t count;
    CpuContention *contention;
    double *channel_factors; /* on the waits of each; other than 1, its signals hold nobody up */
    double queueing;         /* as in Plan */
    bool speeds_up;          /* some factor is below 1 */
    bool needs_samples;      /* some change is to a function or a resource */
    BehindScaler host;       /* for guests' threads; it has no walker unless there are some */
} Planner;

/* Fills in the steps and `main_delay`. Only the lead, whose end is the query's, sits out a wait
 * that it is cut off in. A worker of a pool keeps its work as recorded. Returns the mean factor on
 * its work. */
double plan_steps(const Planner *planner, ThreadPlan *plan, bool is_lead);
