/* The figures of crosvm's vcpu_blocker_analyzer, summed as the trace streams by. */
#pragma once

#include "graph/vm/vm_finder.h"
#include "query/vm/metrics.h"

typedef struct VcpuTimes VcpuTimes;

/* Listens to `finder`. It can be queried once the model is finished. */
VcpuTimes *vcpu_times_new(const Model *model, VmFinder *finder);
void vcpu_times_free(VcpuTimes *times);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(VcpuTimes, vcpu_times_free)

/* Adds the VM's metrics in the analyzer's order, and gives its total_vcpu_time. */
Total vcpu_times_add_metrics(VcpuTimes *times, const Vm *vm, Metrics *metrics);
/* The time of a vCPU that no metric counts, since its interval is open or its state unknown. */
int64_t vcpu_times_left_out(VcpuTimes *times, ThreadId vcpu);
