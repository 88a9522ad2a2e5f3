/* What each vCPU of a trace waited for.
 *
 * The task that ends a vCPU's sleep is often a timer tick or another vCPU, and a vCPU that polls
 * does not sleep at all. So wake-ups alone do not say what a guest waits for. Instead, the rules of
 * graph/infer/vm_*.c find its requests: the stretches during which the host owed it an answer. The
 * halts within a request are waits for it, and only the halts outside all requests are idleness. */
#pragma once

#include "graph/vm/halts.h"
#include "graph/vm/vm_finder.h"

typedef enum {
    REQUEST_DEVICE,
    REQUEST_NETWORK,    /* from a packet that the guest sent to the reply */
    REQUEST_PAGE_FAULT, /* a kernel worker brings in a page of the guest's memory */
    REQUEST_UNANSWERED, /* overdue when the trace ends */
    /* With these, the guest may as well have been idle. */
    REQUEST_MAYBE_NETWORK,
    REQUEST_MAYBE_DEVICE,
    REQUEST_MAYBE_UNSEEN, /* a request from before the trace, or a pause */
} VmRequestKind;

/* In flight from `start` to `done`. */
typedef struct {
    int64_t start;
    int64_t answering; /* the thread that serves it was last woken */
    int64_t done;
    ThreadId device;       /* that thread; NO_THREAD if none is known */
    uint8_t kind;          /* VmRequestKind */
    bool kicked;           /* `start` is its kick; else the device's previous completion */
    bool backend;          /* the device slept meanwhile, on a disk, a timer or a helper */
    uint8_t need;          /* Need */
    WaitSiteId guest_site; /* of the wait that it ended in the guest's own trace; else 0 */
} VmRequest;

/* Whether the guest needs an answer to go on. */
typedef enum {
    NEED_LIKELY,
    NEED_DOUBTFUL, /* its own timer starts its requests, as it does for write-back */
    NEED_UNLIKELY, /* and they are writes */
} Need;

/* A stretch that a vCPU spent waiting for a request. */
typedef struct {
    int64_t start, end;
    const VmRequest *request;
    ThreadId rival; /* another device that it waited for too, which was done first; or NO_THREAD */
    float head_start;  /* how long the request had been in flight, relative to the wait's length */
    float rival_share; /* of the wait's length */
} RequestWait;

typedef struct {
    ThreadId thread;
    Vm *vm;
    GArray *halts;        /* Halt */
    bool halts_are_known; /* from KVM's events; else polling looks like running */
    int64_t started;      /* until then its VMM was setting it up */
    GArray *requests;     /* VmRequest, by start once the waits are found */
    GArray *waits;        /* RequestWait, in order and apart */
    int64_t inferred_ns;  /* of the waits: running time that was taken for polling */
    int64_t unclear_ns;   /* running time with a request in flight that may have been polling */
} VcpuWaits;

typedef struct {
    const Model *model;
    const History *history;
    KvmLog *log;
    const GPtrArray *vms; /* Vm */
    GPtrArray *vcpus;     /* VcpuWaits, or NULL for a thread that is no vCPU; by ThreadId */
    bool kicks_are_known;
} VmWaits;

VmWaits *vm_waits_new(const History *history, KvmLog *log, VmFinder *finder);
void vm_waits_free(VmWaits *waits);

static inline VcpuWaits *vcpu_waits(const VmWaits *waits, ThreadId thread)
{
    return thread < waits->vcpus->len ? waits->vcpus->pdata[thread] : NULL;
}

/* From its first vCPU's first event to its last one's last. */
Span vm_life(const Model *model, const Vm *vm);

/* For the rules. Those that add a thread's requests to a VM do so before any other thread's. */
void add_vm_request(VcpuWaits *vcpu, VmRequest request);
bool vm_has_device(const Vm *vm, ThreadId thread);
/* Whether so much work after `halt` may be no more than the handling of what ended it. */
bool is_brief(const Vm *vm, const Halt *halt, int64_t work);
/* How long a vCPU may take to react to the end of something that has lasted `ns`. */
int64_t reaction_time(const Vm *vm, int64_t ns);
/* Of an array of int64_t, which it sorts; 0 if that is empty. */
int64_t percentile_of(GArray *values, unsigned percent);

/* The last step: fills in `waits`. */
void find_request_waits(const History *history, VcpuWaits *vcpu);
