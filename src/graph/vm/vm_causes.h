/* The causes that the VM rules give to a vCPU's time, and to its guest's threads. */
#pragma once

#include "graph/graph.h"
#include "graph/vm/vcpu_waits.h"

typedef enum {
    VM_IDLE,
    VM_IDLE_OR_WAITING, /* for a device, or for anything where no kicks are recorded */
    VM_IDLE_OR_NETWORK,
    VM_IDLE_OR_STUCK,
    VM_UNANSWERED,
    VM_HELD_UP,
    VM_STARTING,
    VM_PAUSED,
    VM_STOPPED,
    VM_WAKEUP_LATENCY,
    VM_UNTRACED_HOLDER,
    VM_ABSENT,
    VM_LABEL_COUNT,
} VmLabel;

/* A cause that is no thread's doing. */
Cause vm_label_cause(VmLabel label);

Cause request_cause(const WaitGraph *graph, const VmRequest *request);
/* For a halt outside all requests; `sleep` is the interval of it that is asked about. */
Cause halt_cause(const WaitGraph *graph, const VcpuWaits *vcpu, const Halt *halt,
                 const Interval *sleep);
/* For a vCPU whose own thread is blocked in the host's kernel. */
Cause blocked_vcpu_cause(const WaitGraph *graph, const Interval *wait);

/* The time that a thread of a joined guest spent on a device thread, or on a vCPU that was held up.
 */
typedef struct {
    ThreadId host, guest;
    const char *source; /* the guest's own name for the device; or NULL */
    int64_t ns;
} GuestWait;

/* GuestWait, one for each pair of threads. */
const GArray *graph_guest_waits(const WaitGraph *graph);
const VmWaits *graph_vms(const WaitGraph *graph);
VmFinder *graph_vm_finder(const WaitGraph *graph);
