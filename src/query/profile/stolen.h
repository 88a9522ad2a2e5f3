/* A profile of a host and its guests. A guest's own trace takes a task for running while the host
 * keeps its vCPU off the CPU. */
#pragma once

#include "graph/graph.h"
#include "query/profile/tally.h"

/* Counts every thread's intervals, with the time that was stolen from a guest's task set apart. */
void tally_with_stolen_time(Tally *tally, const WaitGraph *graph);
