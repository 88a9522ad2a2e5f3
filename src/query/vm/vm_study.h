/* The VMs of a trace, and why they took as long as they did. */
#pragma once

#include "graph/vm/kvm_log.h"
#include "graph/vm/vm_finder.h"
#include "query/prediction.h"

typedef struct VmStudy VmStudy;

/* Observes `model`, whose History is `history`. It can be queried once the model is finished. */
VmStudy *vm_study_new(Model *model, const History *history);
/* The same with a finder of the caller's, which outlives the study. */
VmStudy *vm_study_with_finder(Model *model, const History *history, VmFinder *finder);
void vm_study_free(VmStudy *study);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(VmStudy, vm_study_free)

/* Vm, by first tid; empty if the trace has no vCPU. */
const GPtrArray *vm_study_vms(VmStudy *study);

/* With no `who`, all the VMs. Else the VM with that name or pid, or whose vCPU or main thread has
 * that tid or name. NULL if there is none. */
Focus *vm_focus(VmStudy *study, const char *who);

/* For a focus from vm_focus(). Each moment of wall-clock time has one cause: a device thread, a
 * task that held a vCPU's host CPU, a computing vCPU, or the timer "<guest idle>". `visitor` may be
 * NULL. */
Diagnosis *vm_diagnose(VmStudy *study, const Focus *focus, const PathVisitor *visitor);
Prediction vm_predict(VmStudy *study, const Focus *focus, const Change *changes, size_t count);

/* NULL if the trace has no kvm_entry and kvm_exit of the focus. */
RunningSplit *vm_running_split(VmStudy *study, const Focus *focus);

/* For `vcpu --root-cause`: see tally_root_causes(). */
GHashTable *vm_root_causes(VmStudy *study, const Vm *vm);
/* Adds char *: sentences on what limits the answer for this VM. */
void vm_add_notes(VmStudy *study, const Vm *vm, GPtrArray *notes);
