/* What a report on VMs tells besides its causes. */
#pragma once

#include "query/vm/vm_blame.h"

/* The requests of one kind that one thread served for one VM; for page faults, any thread. */
typedef struct {
    const Vm *vm;
    ThreadId thread; /* NO_THREAD for page faults */
    VmRequestKind kind;
    Need need;
    uint64_t count;
    int64_t p50_ns, p99_ns, max_ns;
    int64_t waited_ns; /* summed over the vCPUs */
    /* Where the thread's own time went meanwhile; NULL for all but the first few. */
    Blame *behind;
} DeviceReport;

typedef struct {
    GPtrArray *vms;        /* Vm */
    GArray *devices;       /* DeviceReport, the longest waited for first */
    RunningSplit *running; /* NULL without kvm_entry and kvm_exit */
    int64_t contested_ns;  /* of the waits for requests: another vCPU had work */
    int64_t by_sibling_ns; /* of the waits for a CPU: a vCPU of the same VM held it */
    const WaitGraph *graph;
    GThread *follower; /* fills in `devices` */
} VmReport;

/* NULL unless the focus is VMs. It follows their devices in the background, while the caller finds
 * the focus's blame, and must be finished with that before it is read or freed. */
VmReport *vm_report_begin(const WaitGraph *graph, const Focus *focus);
void vm_report_finish(VmReport *report, const Blame *blame);
void vm_report_free(VmReport *report);

/* The largest cause. But a recording often starts before the trouble does, so idleness gives way to
 * a notable `saving` or unknown cause: then it is the largest unknown one, or NULL. */
const BlamedCause *vm_leading_cause(const Blame *blame, int64_t saving);

/* The guest's thread that lost most time to `host`, a device thread or any of a VM's vCPUs. NULL if
 * none did. */
const GuestWait *longest_guest_wait(const WaitGraph *graph, ThreadId host);
