/* The VMs of a trace, and why they took as long as they did. */
#pragma once

#include "analysis/prediction.h"
#include "analysis/vm/vm.h"

typedef struct VmStudy VmStudy;

/* Observes `model`, whose History is `history`. It can be queried once the model is finished. */
VmStudy *vm_study_new(Model *model, const History *history);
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

typedef struct {
    const char *reason; /* interned, as the kernel names it */
    int64_t ns;
    uint64_t count;
} ExitCost;

/* The vCPUs' running time, summed over them. The parts add up to `running_ns`. */
typedef struct {
    int64_t running_ns;
    int64_t guest_ns;
    int64_t polling_ns; /* halted, but spinning in the hope of an early interrupt */
    int64_t unknown_ns; /* before a vCPU's first entry or exit, and after lost events */
    GArray *exits;      /* ExitCost, largest first: the host's work between an exit and an entry */
} RunningSplit;

/* NULL if the trace has no kvm_entry and kvm_exit of the focus. */
RunningSplit *vm_running_split(VmStudy *study, const Focus *focus);
void running_split_free(RunningSplit *split);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(RunningSplit, running_split_free)
