/* Finds the vCPU threads of a trace and their VMs, in memory that does not grow with its length. */
#pragma once

#include "graph/vm/vm.h"
#include "model/model.h"

typedef struct VmFinder VmFinder;

/* Observes `model`. `pattern`, which may be NULL, names more vCPUs: see vcpu_names_new(). */
VmFinder *vm_finder_new(Model *model, const char *pattern);
void vm_finder_free(VmFinder *finder);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(VmFinder, vm_finder_free)

/* Passes on the intervals of threads while they seem to be vCPUs. There is one listener. */
typedef void (*VcpuListener)(void *data, const Interval *interval);
void vm_finder_listen(VmFinder *finder, VcpuListener listener, void *data);

/* The rest needs a finished model. */

/* Vm, by first tid. */
const GPtrArray *vm_finder_vms(VmFinder *finder);
/* The VM that `thread` is a vCPU of, or NULL. */
Vm *vm_finder_vm_of(VmFinder *finder, ThreadId thread);

typedef enum {
    MATCH_VCPUS_AND_VMM, /* the VM's name or pid, or the tid or name of a vCPU or the main thread */
    MATCH_ANY_THREAD,    /* also that of a thread of its process, or of one that wakes its vCPUs */
} VmMatch;

/* The VMs that WHO names. */
GPtrArray *vm_finder_match(VmFinder *finder, const char *who, VmMatch match);
/* For a user who has to choose: "vm150 (1 vCPU), vm151 (2 vCPUs)". */
char *vm_finder_describe(VmFinder *finder);
