#include "graph/vm/vm_causes.h"

#include "base/intern.h"
#include "graph/builder.h"
#include "graph/vm/vcpu_name.h"

Cause vm_label_cause(VmLabel label)
{
    static const Cause texts[VM_LABEL_COUNT] = {
        [VM_IDLE] = {"<guest idle>", CAUSE_TIMER, RULE_VM_IDLE},
        [VM_IDLE_OR_WAITING] = {"<guest idle or waiting>", CAUSE_UNKNOWN},
        [VM_IDLE_OR_NETWORK] = {"<guest idle or waiting for the network>", CAUSE_UNKNOWN},
        [VM_IDLE_OR_STUCK] = {"<guest idle or stuck>", CAUSE_UNKNOWN},
        [VM_UNANSWERED] = {"<unanswered request>", CAUSE_UNKNOWN, RULE_VM_UNFINISHED},
        [VM_HELD_UP] = {"<held up in the host>", CAUSE_UNKNOWN},
        [VM_STARTING] = {"<VM start-up>", CAUSE_STOPPED, RULE_VM_PAUSES},
        [VM_PAUSED] = {"<paused>", CAUSE_STOPPED, RULE_VM_PAUSES},
        [VM_STOPPED] = {"<stopped or frozen>", CAUSE_STOPPED, RULE_VM_PAUSES},
        [VM_WAKEUP_LATENCY] = {"<wake-up latency>", CAUSE_RUNQUEUE},
        [VM_UNTRACED_HOLDER] = {"<untraced tasks>", CAUSE_RUNQUEUE},
        [VM_ABSENT] = {"<no vCPU>", CAUSE_UNKNOWN},
    };
    static _Thread_local const char *interned[VM_LABEL_COUNT];
    if (G_UNLIKELY(!interned[label]))
        interned[label] = intern_string(texts[label].name);
    return (Cause){interned[label], texts[label].kind, texts[label].rule, NO_THREAD};
}

/* The wait that the request's thread was last in. */
static Interval backend_wait(const WaitGraph *graph, const VmRequest *request)
{
    uint32_t index = history_find(graph->history, request->device, request->answering - 1);
    return graph_interval(graph, request->device, index);
}

/* A disk's driver may complete a request from a timer or from a worker of its own. */
static Cause page_fault_cause(const WaitGraph *graph, const Interval *wait, RuleId rule)
{
    Cause cause = graph_wait_cause(graph, wait);
    if (cause.kind != CAUSE_DISK && cause.kind != CAUSE_LIMIT && cause.kind != CAUSE_NETWORK) {
        cause.kind = CAUSE_DISK;
        cause.name = label_name(LABEL_UNNAMED);
    }
    cause.rule = rule;
    return cause;
}

Cause request_cause(const WaitGraph *graph, const VmRequest *request)
{
    static const VmLabel labels[] = {[REQUEST_UNANSWERED] = VM_UNANSWERED,
                                     [REQUEST_MAYBE_NETWORK] = VM_IDLE_OR_NETWORK,
                                     [REQUEST_MAYBE_DEVICE] = VM_IDLE_OR_WAITING,
                                     [REQUEST_MAYBE_UNSEEN] = VM_IDLE_OR_STUCK};
    if (request->kind == REQUEST_PAGE_FAULT) {
        Interval wait = backend_wait(graph, request);
        return page_fault_cause(graph, &wait, RULE_VM_PAGE_FAULTS);
    }
    if (request->kind >= REQUEST_UNANSWERED) {
        Cause cause = vm_label_cause(labels[request->kind]);
        cause.thread = request->device;
        return cause;
    }
    const char *name = model_thread(graph->model, request->device)->name;
    if (request->kind == REQUEST_NETWORK)
        return (Cause){name, CAUSE_NETWORK, RULE_VM_REPLIES, request->device};
    RuleId rule = request->need == NEED_LIKELY ? RULE_VM_REQUESTS : RULE_VM_BACKGROUND;
    return (Cause){name, CAUSE_DEVICE, rule, request->device};
}

/* Only a signal or the freezer lets another process end a vCPU's sleep outside its guest. */
static bool is_ended_from_outside(const Model *model, const Vm *vm, const Halt *halt)
{
    const Thread *waker = halt->waker == NO_THREAD ? NULL : model_thread(model, halt->waker);
    if (!waker || waker->pid == NO_TID || vm->pid == NO_TID)
        return waker && !is_vmm_name(waker->name);
    return waker->pid != vm->pid;
}

Cause halt_cause(const WaitGraph *graph, const VcpuWaits *vcpu, const Halt *halt,
                 const Interval *sleep)
{
    if (halt->woken <= vcpu->started)
        return vm_label_cause(VM_STARTING);
    if (!halt->in_host)
        return vm_label_cause(graph->vms->kicks_are_known ? VM_IDLE : VM_IDLE_OR_WAITING);
    WaitKind kind = graph_site(graph, sleep->site).kind;
    if (kind == WAIT_PAGE_FAULT)
        return page_fault_cause(graph, sleep, RULE_NONE);
    bool stopped = kind == WAIT_STOPPED ||
                   (halt->paused && is_ended_from_outside(graph->model, vcpu->vm, halt));
    Cause cause = vm_label_cause(stopped ? VM_STOPPED : halt->paused ? VM_PAUSED : VM_HELD_UP);
    cause.site = sleep->site;
    return cause;
}

Cause blocked_vcpu_cause(const WaitGraph *graph, const Interval *wait)
{
    WaitKind kind = graph_site(graph, wait->site).kind;
    Cause cause = graph_wait_cause(graph, wait);
    if (kind == WAIT_PAGE_FAULT)
        return page_fault_cause(graph, wait, RULE_NONE);
    if (cause.kind == CAUSE_LIMIT || cause.kind == CAUSE_STOPPED)
        return cause;
    if (wait->wake == WAKE_THREAD || wait->wake == WAKE_TIMER)
        return vm_label_cause(VM_HELD_UP);
    if (kind == WAIT_UNKNOWN && (cause.kind == CAUSE_DISK || cause.kind == CAUSE_INTERRUPT))
        return page_fault_cause(graph, wait, RULE_VM_BLOCKED_VCPU);
    return cause;
}

const VmWaits *graph_vms(const WaitGraph *graph)
{
    return graph->vms;
}

VmFinder *graph_vm_finder(const WaitGraph *graph)
{
    return graph->vm_finder;
}

const GArray *graph_guest_waits(const WaitGraph *graph)
{
    return graph->guest_waits.values;
}

/* With these, a path that enters a vCPU sees its devices. */
void infer_vcpu_waits(WaitGraph *graph)
{
    for (ThreadId id = 0; id < graph->vms->vcpus->len; id++) {
        const VcpuWaits *vcpu = vcpu_waits(graph->vms, id);
        for (guint i = 0; vcpu && i < vcpu->waits->len; i++) {
            const RequestWait *wait = &g_array_index(vcpu->waits, RequestWait, i);
            if (wait->request->kind <= REQUEST_UNANSWERED)
                graph_add_inferred(graph, id,
                                   (InferredSpan){{wait->start, wait->end},
                                                  request_cause(graph, wait->request),
                                                  NO_THREAD});
        }
    }
}
