/* The figures of `perf kvm stat report`: how long each exit kept a vCPU out of its guest. */
#pragma once

#include "graph/vm/kvm_log.h"
#include "graph/vm/vm.h"
#include "query/vm/metrics.h"

enum { ALL_VCPUS = -1 };

/* Only exits whose next entry is in the trace count. */
typedef struct {
    const char *reason; /* interned, as the kernel names it */
    int64_t vcpu;       /* its number, or ALL_VCPUS */
    uint64_t count;
    int64_t total_ns, p50_ns, p99_ns;
} ExitRow;

/* ExitRow: for each reason, the most frequent first, a row for the VM and then one for each vCPU.
 */
GArray *list_exits(const KvmLog *log, const Vm *vm);
/* Adds [vcpuN_]exit_REASON_count, _total, _p50 and _p99 for each row. */
void add_exit_metrics(Metrics *metrics, const GArray *exits);
