/* Idleness needs evidence too. A halt outside all requests is idleness if the guest's own timer or
 * another vCPU ends it, or input that the guest did not ask for. This rule marks the others, for
 * which both readings are given. */
#include "graph/infer/vm_rules.h"

#include "base/compare.h"
#include "base/search.h"
#include "graph/vm/vcpu_name.h"

/* A VM whose vCPUs run for less than this fraction of the time may be doing nothing but tick. */
enum { TICKING_RATIO = 20 };

/* int64_t: when each of the VM's requests was done, in order. */
static GArray *list_completions(const VmWaits *waits, const Vm *vm)
{
    GArray *times = g_array_new(false, false, sizeof(int64_t));
    for (guint i = 0; i < vm->vcpus->len; i++) {
        const GArray *requests = vcpu_waits(waits, vm_vcpu(vm, i))->requests;
        for (guint j = 0; j < requests->len; j++)
            g_array_append_val(times, g_array_index(requests, VmRequest, j).done);
    }
    g_array_sort(times, compare_times);
    return times;
}

static bool any_within(const GArray *times, Span span)
{
    guint next = PARTITION_POINT(i, times->len, g_array_index(times, int64_t, i) < span.start);
    return next < times->len && g_array_index(times, int64_t, next) <= span.end;
}

/* Whether something ended the halt that the guest may have been waiting for. */
static bool ends_unexplained(const VmWaits *waits, const Vm *vm, const GArray *completions,
                             const Halt *halt, VmRequest *request)
{
    *request =
        (VmRequest){halt->start, halt->woken, halt->woken, halt->waker, REQUEST_MAYBE_DEVICE};
    if (halt->in_host || halt->guessed_waker)
        return false;
    if (halt->waker == NO_THREAD)
        return halt->by_device;
    if (vcpu_waits(waits, halt->waker) ||
        is_housekeeper_name(model_thread(waits->model, halt->waker)->name))
        return false;
    Interval wait = wait_before(waits->history, halt->waker, halt->woken);
    if (vm_has_device(vm, halt->waker) &&
        (wait.state == STATE_RUNNING || any_within(completions, (Span){wait.end, halt->woken})))
        return false;
    if (is_ended_by_network(waits->model, &wait))
        request->kind = REQUEST_MAYBE_NETWORK;
    /* A thread that never sleeps polls its device, and so shows no kicks. */
    return request->kind == REQUEST_MAYBE_NETWORK || wait.state == STATE_RUNNING ||
           wait.wake == WAKE_DISK || wait.wake == WAKE_INTERRUPT;
}

/* If the guest then has work, the ticks before that halt are in doubt with it. */
static void mark_unexplained_ends(const VmWaits *waits, VcpuWaits *vcpu, const GArray *completions)
{
    int64_t ticking_since = MAX_TIME, brief = vcpu->vm->brief_ns;
    const Halt *halt;
    for (guint i = 0; (halt = halt_at(vcpu->halts, i)); i++) {
        VmRequest request;
        ticking_since = MIN(ticking_since, halt->start);
        if (halt->woken > vcpu->started &&
            ends_unexplained(waits, vcpu->vm, completions, halt, &request)) {
            request.start = halt->work_after > brief ? ticking_since : halt->start;
            g_array_append_val(vcpu->requests, request);
        }
        if (!halt->by_timer || halt->work_after > brief)
            ticking_since = MAX_TIME;
    }
}

/* Where the VM shows no sign of life from then on, or only ticks throughout; else MAX_TIME. */
static int64_t silent_since(const VmWaits *waits, const Vm *vm, Span life)
{
    int64_t running = 0, last_halted = 0, longest = 0;
    bool works = false;
    for (guint i = 0; i < vm->vcpus->len; i++) {
        const VcpuWaits *vcpu = vcpu_waits(waits, vm_vcpu(vm, i));
        const Thread *thread = model_thread(waits->model, vcpu->thread);
        const Halt *halt, *last = NULL;
        for (guint j = 0; (halt = halt_at(vcpu->halts, j)); j++, last = halt) {
            works |= halt->work_after > vm->brief_ns || (j == 0 && halt->start > life.start);
            longest = MAX(longest, halt->open ? 0 : halt->woken - halt->start);
        }
        works |= vcpu->requests->len || thread->exited;
        running += thread->ns[STATE_RUNNING] / vm->vcpus->len;
        last_halted = MAX(last_halted, last && last->open ? last->start : MAX_TIME);
    }
    int64_t length = life.end - life.start, tail = life.end - last_halted;
    if (!works && running < length / TICKING_RATIO)
        return life.start;
    return tail / 2 > longest && tail > length / LASTING_RATIO ? last_halted : MAX_TIME;
}

/* Without KVM's events a pause looks like a halt, but one during which the guest's timers, which
 * end its other halts, stand still until a thread of the VMM steps in. */
static void mark_possible_pauses(const VmWaits *waits, const Vm *vm, const GArray *completions)
{
    int64_t longest_timed = 0;
    const Halt *halt;
    for (guint i = 0; i < vm->vcpus->len; i++) {
        const GArray *halts = vcpu_waits(waits, vm_vcpu(vm, i))->halts;
        for (guint j = 0; (halt = halt_at(halts, j)); j++)
            longest_timed = MAX(longest_timed, halt->by_timer ? halt->woken - halt->start : 0);
    }
    VcpuWaits *vcpu = vcpu_waits(waits, vm_vcpu(vm, 0));
    for (guint i = 0; longest_timed && (halt = halt_at(vcpu->halts, i)); i++) {
        if (halt->waker != NO_THREAD && !vcpu_waits(waits, halt->waker) &&
            halt->woken > vcpu->started && (halt->woken - halt->start) / 2 > longest_timed &&
            !any_within(completions,
                        (Span){halt->start + (halt->woken - halt->start) / 2, halt->woken}))
            add_vm_request(vcpu, (VmRequest){halt->start, halt->woken, halt->woken, NO_THREAD,
                                             REQUEST_MAYBE_UNSEEN});
    }
}

void infer_unexplained_halts(const VmWaits *waits)
{
    for (guint i = 0; i < waits->vms->len; i++) {
        const Vm *vm = waits->vms->pdata[i];
        Span life = vm_life(waits->model, vm);
        /* A recording shows the threads that never run, and where each of them sleeps. */
        int64_t since =
            model_trace(waits->model)->has_wake_causes ? MAX_TIME : silent_since(waits, vm, life);
        g_autoptr(GArray) completions = list_completions(waits, vm);
        if (since < life.end && !any_within(completions, (Span){life.end, MAX_TIME}))
            add_vm_request(vcpu_waits(waits, vm_vcpu(vm, 0)),
                           (VmRequest){since, life.end, life.end, NO_THREAD, REQUEST_MAYBE_UNSEEN});
        if (!vcpu_waits(waits, vm_vcpu(vm, 0))->halts_are_known)
            mark_possible_pauses(waits, vm, completions);
        for (guint j = 0; j < vm->vcpus->len; j++)
            mark_unexplained_ends(waits, vcpu_waits(waits, vm_vcpu(vm, j)), completions);
    }
}
