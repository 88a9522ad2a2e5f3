/* A guest that halts with a request in flight need not be waiting for it: write-back goes on under
 * an idle guest. Such requests are started by the guest's own timer, where those that it waits for
 * follow each other's completions. But so are those of a guest that sleeps between its reads, and
 * only the host's block requests tell the two apart. */
#include "graph/infer/vm_rules.h"

/* A timer is behind a device's requests if it starts this fraction of them. */
enum { TIMED_RATIO = 4 };

static bool is_started_by_timer(const VcpuWaits *vcpu, const VmRequest *request, int64_t last_done)
{
    guint next = first_halt_until(vcpu->halts, request->start + 1);
    const Halt *before = halt_at(vcpu->halts, next - 1);
    return request->kicked && before && before->by_timer && before->woken > last_done;
}

static Need need_of(guint requests, guint by_timer, BlockCounts issued)
{
    if (TIMED_RATIO * by_timer < requests || (issued.reads && !issued.writes))
        return NEED_LIKELY;
    return by_timer >= MANY_EVENTS && issued.writes > MANY_EVENTS * issued.reads ? NEED_UNLIKELY
                                                                                 : NEED_DOUBTFUL;
}

/* A vCPU's requests are still together by device. */
static void judge_vcpu(const VmWaits *waits, VcpuWaits *vcpu)
{
    VmRequest *requests = (VmRequest *)vcpu->requests->data;
    for (guint first = 0, end; first < vcpu->requests->len; first = end) {
        ThreadId device = requests[first].device;
        guint by_timer = 0;
        for (end = first; end < vcpu->requests->len && requests[end].device == device; end++)
            by_timer +=
                is_started_by_timer(vcpu, &requests[end], end > first ? requests[end - 1].done : 0);
        Need need = need_of(end - first, by_timer, kvm_log_block_counts(waits->log, device));
        for (guint i = first; i < end; i++)
            requests[i].need = requests[i].kind == REQUEST_DEVICE ? need : NEED_LIKELY;
    }
}

void infer_background_requests(const VmWaits *waits)
{
    for (ThreadId id = 0; id < waits->vcpus->len; id++) {
        if (vcpu_waits(waits, id))
            judge_vcpu(waits, vcpu_waits(waits, id));
    }
}
