#include "graph/vm/vcpu_waits.h"

#include "base/compare.h"
#include "graph/infer/vm_rules.h"
#include "graph/vm/vcpu_name.h"

static void vcpu_waits_free(void *data)
{
    VcpuWaits *vcpu = data;
    if (!vcpu)
        return;
    g_array_unref(vcpu->halts);
    g_array_unref(vcpu->requests);
    g_array_unref(vcpu->waits);
    g_free(vcpu);
}

/* A new vCPU sleeps in its VMM until the machine is built, or until the guest starts it. */
static int64_t end_of_start_up(const Thread *thread, const VcpuWaits *vcpu)
{
    int64_t end = 0;
    const Halt *halt;
    for (guint i = 0; thread->born && (halt = halt_at(vcpu->halts, i)); i++) {
        if (vcpu->halts_are_known ? !halt->in_host : halt->waker != thread->parent)
            break;
        end = halt->woken;
    }
    return end;
}

/* A tick is work that a timer starts, and that is shorter than the halt before it. */
static int64_t measure_brief_work(const VmWaits *waits, const Vm *vm)
{
    g_autoptr(GArray) ticks = g_array_new(false, false, sizeof(int64_t));
    for (guint i = 0; i < vm->vcpus->len; i++) {
        const GArray *halts = vcpu_waits(waits, vm_vcpu(vm, i))->halts;
        for (guint j = 0; j + 1 < halts->len; j++) {
            const Halt *halt = halt_at(halts, j);
            if ((halt->by_timer || halt->polled) && halt->work_after < halt->woken - halt->start)
                g_array_append_val(ticks, halt->work_after);
        }
    }
    return BRIEF_TICKS * MIN(percentile_of(ticks, 50), MAX_TIME / BRIEF_TICKS);
}

static void add_vm(VmWaits *waits, Vm *vm)
{
    for (guint i = 0; i < vm->vcpus->len; i++) {
        ThreadId id = vm_vcpu(vm, i);
        VcpuWaits vcpu = {id, vm, find_halts(waits->history, waits->log, id),
                          .halts_are_known = kvm_log_halts(waits->log, id) != NULL,
                          .requests = g_array_new(false, false, sizeof(VmRequest))};
        vcpu.started = end_of_start_up(model_thread(waits->model, id), &vcpu);
        waits->vcpus->pdata[id] = g_memdup2(&vcpu, sizeof vcpu);
    }
    vm->brief_ns = measure_brief_work(waits, vm);
}

static void infer_requests(const VmWaits *waits, ThreadBursts *thread)
{
    if (is_housekeeper_name(thread->thread->name)) {
        infer_async_page_faults(waits, thread);
    } else {
        infer_network_replies(waits, thread);
        infer_device_requests(waits, thread);
    }
}

VmWaits *vm_waits_new(const History *history, KvmLog *log, VmFinder *finder)
{
    VmWaits *waits = g_new(VmWaits, 1);
    *waits = (VmWaits){history_model(history),
                       history,
                       log,
                       vm_finder_vms(finder),
                       g_ptr_array_new_with_free_func(vcpu_waits_free),
                       model_capabilities(history_model(history)).wakers};
    if (!waits->vms->len)
        return waits;
    g_ptr_array_set_size(waits->vcpus, (int)model_thread_count(waits->model));
    for (guint i = 0; i < waits->vms->len; i++)
        add_vm(waits, waits->vms->pdata[i]);
    visit_bursts(waits, infer_requests);
    infer_pauses(waits);
    infer_background_requests(waits);
    infer_unfinished_requests(waits);
    infer_unexplained_halts(waits);
    for (ThreadId id = 0; id < waits->vcpus->len; id++) {
        if (vcpu_waits(waits, id))
            find_request_waits(history, vcpu_waits(waits, id));
    }
    return waits;
}

void vm_waits_free(VmWaits *waits)
{
    g_ptr_array_unref(waits->vcpus);
    g_free(waits);
}

Span vm_life(const Model *model, const Vm *vm)
{
    Span life = {MAX_TIME, 0};
    for (guint i = 0; i < vm->vcpus->len; i++) {
        const Thread *vcpu = model_thread(model, vm_vcpu(vm, i));
        life = (Span){MIN(life.start, vcpu->start), MAX(life.end, vcpu->end)};
    }
    return life;
}

void add_vm_request(VcpuWaits *vcpu, VmRequest request)
{
    GArray *devices = vcpu->vm->devices;
    g_array_append_val(vcpu->requests, request);
    if (request.kind <= REQUEST_MAYBE_NETWORK && request.kind != REQUEST_PAGE_FAULT &&
        (!devices->len || g_array_index(devices, ThreadId, devices->len - 1) < request.device))
        g_array_append_val(devices, request.device);
}

static int by_thread(const void *left, const void *right)
{
    ThreadId a = *(const ThreadId *)left, b = *(const ThreadId *)right;
    return (a > b) - (a < b);
}

bool vm_has_device(const Vm *vm, ThreadId thread)
{
    return g_array_binary_search(vm->devices, &thread, by_thread, NULL);
}

bool is_brief(const Vm *vm, const Halt *halt, int64_t work)
{
    return work <= MAX(vm->brief_ns, (halt->woken - halt->start) / BRIEF_RATIO);
}

int64_t reaction_time(const Vm *vm, int64_t ns)
{
    return CLAMP(vm->brief_ns, ns / 8, ns / 2);
}

int64_t percentile_of(GArray *values, unsigned percent)
{
    g_array_sort(values, compare_times);
    return values->len ? g_array_index(values, int64_t, (uint64_t)values->len * percent / 100) : 0;
}
