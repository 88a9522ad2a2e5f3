/* The VMs of a trace, and why they took as long as they did. */
#pragma once

#include "graph/vm/kvm_log.h"
#include "graph/vm/vm_finder.h"
#include "query/blame.h"
#include "query/focus.h"
#include "query/predict/predict.h"

typedef struct VmStudy VmStudy;

/* Observes `model`. It can be queried once the model is finished. `finder` outlives it. */
VmStudy *vm_study_new(Model *model, const WaitGraph *graph, VmFinder *finder);
void vm_study_free(VmStudy *study);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(VmStudy, vm_study_free)

/* Vm, by first tid; empty if the trace has no vCPU. */
const GPtrArray *vm_study_vms(VmStudy *study);

/* For a focus of vCPUs. Each moment of wall-clock time has one cause: a device thread, a task that
 * held a vCPU's host CPU, a computing vCPU, or the timer "<guest idle>". */
Blame *vm_blame(VmStudy *study, const Focus *focus, BlameDetail detail);
Prediction vm_predict(VmStudy *study, const Focus *focus, const Change *changes, size_t count);

/* NULL if the trace has no kvm_entry and kvm_exit of the focus. */
RunningSplit *vm_running_split(VmStudy *study, const Focus *focus);

/* For `vcpu --root-cause`: see tally_root_causes(). */
GHashTable *vm_root_causes(VmStudy *study, const Vm *vm);
/* Adds char *: sentences on what limits the answer for this VM. */
void vm_add_notes(VmStudy *study, const Vm *vm, GPtrArray *notes);
