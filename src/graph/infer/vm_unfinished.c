/* Requests that the trace's start or end cuts off show no kick or no completion. What is left of
 * one is a thread of the VMM that is blocked at that edge of the trace. */
#include "graph/infer/vm_rules.h"

#include "graph/vm/vcpu_name.h"

static bool is_io(const Interval *wait)
{
    return wait->state == STATE_BLOCKED || wait->wake == WAKE_DISK;
}

/* The vCPU that `wait` is for: the one whose kick led to it, else the first of its process. */
static VcpuWaits *vcpu_served(const VmWaits *waits, GHashTable *owners, const Interval *wait)
{
    const Thread *thread = model_thread(waits->model, wait->thread);
    Kick kick = kick_behind(waits, wait_before(waits->history, thread->id, wait->start));
    if (kick.vcpu != NO_THREAD)
        return vcpu_waits(waits, kick.vcpu);
    VcpuWaits *vcpu = g_hash_table_lookup(owners, GINT_TO_POINTER(thread->tid));
    return vcpu ? vcpu : g_hash_table_lookup(owners, GINT_TO_POINTER(thread->pid));
}

static bool is_overdue(const VmWaits *waits, const VcpuWaits *vcpu, int64_t ns)
{
    Span life = vm_life(waits->model, vcpu->vm);
    if (ns < (life.end - life.start) / LASTING_RATIO)
        return false;
    for (guint i = 0; i < vcpu->requests->len; i++) {
        const VmRequest *request = &g_array_index(vcpu->requests, VmRequest, i);
        if (request->answering < request->done && request->done - request->start > ns / 2)
            return false;
    }
    return true;
}

static void look_at_edges(const VmWaits *waits, GHashTable *owners, ThreadId thread)
{
    const History *history = waits->history;
    Interval first = history_interval(history, thread, 0);
    Interval last = history_interval(history, thread, history_count(history, thread) - 1);
    Span window = model_span(waits->model);
    VcpuWaits *vcpu;
    if (first.start == window.start && first.end < window.end && is_io(&first) &&
        (vcpu = vcpu_served(waits, owners, &first)))
        add_vm_request(vcpu,
                       (VmRequest){first.start, first.end, first.end, thread, REQUEST_DEVICE});
    if (last.end == window.end && is_io(&last) && (vcpu = vcpu_served(waits, owners, &last)) &&
        is_overdue(waits, vcpu, last.end - last.start))
        add_vm_request(vcpu,
                       (VmRequest){last.start, last.end, last.end, thread, REQUEST_UNANSWERED});
}

void infer_unfinished_requests(const VmWaits *waits)
{
    g_autoptr(GHashTable) owners = g_hash_table_new(NULL, NULL); /* tid or pid -> VcpuWaits */
    for (guint i = 0; i < waits->vms->len; i++) {
        const Vm *vm = waits->vms->pdata[i];
        VcpuWaits *first = vcpu_waits(waits, vm_vcpu(vm, 0));
        if (vm->pid != NO_TID)
            g_hash_table_insert(owners, GINT_TO_POINTER(vm->pid), first);
        for (guint j = 0; j < vm->devices->len; j++) {
            const Thread *device =
                model_thread(waits->model, g_array_index(vm->devices, ThreadId, j));
            g_hash_table_insert(owners, GINT_TO_POINTER(device->tid), first);
        }
    }
    for (ThreadId id = 0; id < model_thread_count(waits->model); id++) {
        if (!vcpu_waits(waits, id) && history_count(waits->history, id) &&
            !is_housekeeper_name(model_thread(waits->model, id)->name))
            look_at_edges(waits, owners, id);
    }
}
