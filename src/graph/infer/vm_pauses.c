/* A vCPU that sleeps in its VMM may be waiting for a lock there. It is paused if all the vCPUs of
 * its VM sleep so, and the thread that lets it go on was itself asleep for most of the time. */
#include "graph/infer/vm_rules.h"

static bool are_all_in_host(const VmWaits *waits, const Vm *vm, int64_t time)
{
    for (guint i = 0; i < vm->vcpus->len; i++) {
        const Halt *halt = halt_until(vcpu_waits(waits, vm_vcpu(vm, i))->halts, time);
        if (!halt || halt->start > time || !halt->in_host)
            return false;
    }
    return true;
}

/* One that sleeps on a condition or in poll holds no lock of the VMM. */
static bool is_at_rest(const History *history, ThreadId thread, int64_t time)
{
    if (thread == NO_THREAD || !history_count(history, thread))
        return true;
    Interval interval = history_interval(history, thread, history_find(history, thread, time));
    return interval.start > time || interval.state == STATE_SLEEP ||
           interval.state == STATE_UNKNOWN;
}

void infer_pauses(const VmWaits *waits)
{
    for (ThreadId id = 0; id < waits->vcpus->len; id++) {
        const VcpuWaits *vcpu = vcpu_waits(waits, id);
        for (guint i = 0; vcpu && i < vcpu->halts->len; i++) {
            Halt *halt = &g_array_index(vcpu->halts, Halt, i);
            int64_t middle = halt->start + (halt->woken - halt->start) / 2;
            halt->paused = halt->in_host && halt->woken - halt->start > vcpu->vm->brief_ns &&
                           (halt->open || halt->waker != NO_THREAD) &&
                           is_at_rest(waits->history, halt->waker, middle) &&
                           are_all_in_host(waits, vcpu->vm, middle);
        }
    }
}
