/* Sorts vCPU threads into VMs, also where the trace does not say which process a thread is of. */
#pragma once

#include "graph/vm/vcpu_name.h"
#include "graph/vm/vm.h"
#include "model/model.h"

typedef struct {
    const Thread *thread;
    VcpuName name;
} FoundVcpu;

/* How often a thread woke a vCPU, outside interrupts. */
typedef struct {
    ThreadId waker, vcpu;
    uint64_t count;
} WakeCount;

/* Vm, by first tid. Sorts both arrays. */
GPtrArray *group_vcpus(const Model *model, GArray *found, GArray *wake_counts);
