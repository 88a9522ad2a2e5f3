/* Why VMs took as long as they did, and what a change would save them.
 *
 * A VM has no one path: the host does not see which vCPU waits for which. So each moment goes to
 * the vCPU whose phase explains it best, and a prediction scales those moments. */
#pragma once

#include "graph/vm/vm_causes.h"
#include "query/blame.h"
#include "query/focus.h"
#include "query/predict/predict.h"

/* Vm: those whose vCPUs are the focus. */
GPtrArray *vms_in_focus(const WaitGraph *graph, const Focus *focus);

/* A thread's name that several VMs use is followed by its VM's, "CPU 0/KVM (web)", unless that VM
 * is the whole focus. */
Blame *vm_blame(const WaitGraph *graph, const Focus *focus, BlameDetail detail);
/* A prediction for each of `sets` runs of `set_size` changes. */
void vm_predict(const WaitGraph *graph, const Focus *focus, const Change *changes, size_t set_size,
                size_t sets, Prediction *predictions);
