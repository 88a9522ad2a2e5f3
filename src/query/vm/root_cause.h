/* The rootcause_ metrics of `whywait vcpu`. */
#pragma once

#include "graph/graph.h"
#include "graph/vm/vm.h"

/* A tally (see metrics.h) of the vCPUs' time that was not spent on the guest's work. A device
 * counts once however many vCPUs wait for it. */
GHashTable *tally_root_causes(const WaitGraph *graph, const Vm *vm);
