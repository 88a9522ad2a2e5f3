/* What KVM's own events add: halts that never sleep, interrupts given, and the cost of exits. */
#pragma once

#include "base/histogram.h"
#include "model/model.h"

typedef struct KvmLog KvmLog;

/* Observes `model`. It can be queried once the model is finished. */
KvmLog *kvm_log_new(Model *model);
void kvm_log_free(KvmLog *log);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(KvmLog, kvm_log_free)

/* Span, in order: when the vCPU was halted, asleep or polling. NULL if no event tells. */
const GArray *kvm_log_halts(KvmLog *log, ThreadId vcpu);
/* From when on those halts are complete. */
int64_t kvm_log_start(const KvmLog *log, ThreadId vcpu);
/* int64_t, in order: when the thread sent a guest an interrupt. NULL if it sent none. */
const GArray *kvm_log_injections(const KvmLog *log, ThreadId thread);

typedef struct {
    uint64_t reads, writes;
} BlockCounts;

/* The requests that the thread itself gave to the host's disks. */
BlockCounts kvm_log_block_counts(const KvmLog *log, ThreadId thread);

/* For each reason, in no order: the times from an exit to the next entry. */
typedef void (*ExitVisitor)(void *data, const char *reason, const Histogram *lengths);
void kvm_log_visit_exits(const KvmLog *log, ThreadId vcpu, ExitVisitor visit, void *data);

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

/* `vcpus` holds ThreadId. NULL if none of them has both entries and exits. */
RunningSplit *kvm_log_split(const KvmLog *log, const GArray *vcpus);
void running_split_free(RunningSplit *split);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(RunningSplit, running_split_free)
