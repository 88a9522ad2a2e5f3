/* KVM hands a fault on guest memory that needs I/O to a kernel worker, and lets the guest halt or
 * run another task. A vCPU wakes the worker, the worker blocks, and then it wakes the vCPU. One of
 * the two wake-ups is missing if its target was up already. */
#include "graph/infer/vm_rules.h"

void infer_async_page_faults(const VmWaits *waits, const ThreadBursts *thread)
{
    Kick fault = {NO_THREAD};
    bool blocked = false;
    for (guint i = 0; i < thread->bursts->len; i++) {
        const Burst *burst = &g_array_index(thread->bursts, Burst, i);
        const Delivery *delivery = burst->deliveries;
        bool ends = delivery || !burst->ends_blocked;
        blocked &= !burst->after_gap;
        if (fault.vcpu == NO_THREAD && delivery && !delivery->guessed)
            fault.vcpu = delivery->vcpu;
        if (blocked && ends && fault.vcpu != NO_THREAD && (delivery || !burst->guessed))
            add_vm_request(vcpu_waits(waits, fault.vcpu),
                           (VmRequest){fault.time, burst->start,
                                       delivery ? delivery->time : burst->end, thread->thread->id,
                                       REQUEST_PAGE_FAULT, true, true});
        if (!blocked || ends)
            fault = burst->trigger == TRIGGER_KICK ? burst->kick : (Kick){NO_THREAD, burst->end};
        blocked = burst->ends_blocked;
    }
}
