#include "query/vm/vm_report.h"

#include "base/keyed_array.h"
#include "base/units.h"
#include "query/vm/behind.h"

enum {
    MAX_FOLLOWED_DEVICES = 16,
    NOTABLE_PART = 10, /* of the elapsed time */
};

typedef struct {
    DeviceReport report;
    Histogram latencies;
} DeviceTally;

static ThreadId device_of(const VmRequest *request)
{
    return request->kind == REQUEST_PAGE_FAULT ? NO_THREAD : request->device;
}

static DeviceTally *tally_for(KeyedArray *tallies, const VmRequest *request)
{
    return keyed_array_get(tallies, DeviceTally, ((uint32_t[]){device_of(request), request->kind}));
}

static void tally_vcpu(KeyedArray *tallies, const VcpuWaits *vcpu)
{
    for (guint i = 0; i < vcpu->requests->len; i++) {
        const VmRequest *request = &g_array_index(vcpu->requests, VmRequest, i);
        DeviceTally *tally = tally_for(tallies, request);
        tally->report.thread = device_of(request);
        tally->report.kind = request->kind;
        tally->report.need = MAX(tally->report.need, request->need);
        histogram_add(&tally->latencies, request->done - request->start);
    }
    for (guint i = 0; i < vcpu->waits->len; i++) {
        const RequestWait *wait = &g_array_index(vcpu->waits, RequestWait, i);
        DeviceReport *report = &tally_for(tallies, wait->request)->report;
        report->waited_ns = add_times(report->waited_ns, wait->end - wait->start);
    }
}

static void add_devices(GArray *devices, const VmWaits *waits, const Vm *vm)
{
    g_auto(KeyedArray) tallies;
    keyed_array_init(&tallies, sizeof(uint32_t[2]), sizeof(DeviceTally));
    for (guint i = 0; i < vm->vcpus->len; i++)
        tally_vcpu(&tallies, vcpu_waits(waits, vm_vcpu(vm, i)));
    for (guint i = 0; i < tallies.values->len; i++) {
        DeviceTally *tally = keyed_array_at(&tallies, DeviceTally, i);
        DeviceReport report = tally->report;
        report.vm = vm;
        report.count = tally->latencies.count;
        report.max_ns = tally->latencies.max;
        report.p50_ns = histogram_quantile(&tally->latencies, 0.5);
        report.p99_ns = histogram_quantile(&tally->latencies, 0.99);
        g_array_append_vals(devices, &report, report.kind <= REQUEST_MAYBE_NETWORK);
        histogram_clear(&tally->latencies);
    }
}

static int longest_waited_first(const void *left, const void *right)
{
    const DeviceReport *a = left, *b = right;
    return (a->waited_ns < b->waited_ns) - (a->waited_ns > b->waited_ns);
}

static Blame *blame_behind(const WaitGraph *graph, PathWalker *walker, const DeviceReport *device)
{
    Blame *blame = blame_new(graph, WITHOUT_STEPS);
    for (guint i = 0; i < device->vm->vcpus->len; i++) {
        const GArray *requests = vcpu_waits(graph_vms(graph), vm_vcpu(device->vm, i))->requests;
        int64_t walked = 0;
        for (guint j = 0; j < requests->len; j++) {
            const VmRequest *request = &g_array_index(requests, VmRequest, j);
            Span span = {MAX(walked, request->start), request->done};
            if (device_of(request) != device->thread || request->kind != device->kind ||
                span.end <= span.start)
                continue;
            walk_behind(graph, walker, request->device, span, blame_visitor(blame));
            walked = span.end;
        }
    }
    blame_finish(blame);
    return blame;
}

static int64_t held_by_siblings(const Blame *blame)
{
    const VmWaits *waits = graph_vms(blame->graph);
    int64_t ns = 0;
    for (guint i = 0; i < blame->entries->len; i++) {
        const BlameEntry *entry = &g_array_index(blame->entries, BlameEntry, i);
        const VcpuWaits *holder = vcpu_waits(waits, entry->cause.thread);
        if (entry->cause.kind == CAUSE_RUNQUEUE && holder &&
            holder->vm == vcpu_waits(waits, entry->thread)->vm)
            ns += entry->ns;
    }
    return ns;
}

static void clear_device(void *device)
{
    g_clear_pointer(&((DeviceReport *)device)->behind, blame_free);
}

static void *follow_devices(void *data)
{
    VmReport *report = data;
    for (guint i = 0; i < report->vms->len; i++)
        add_devices(report->devices, graph_vms(report->graph), report->vms->pdata[i]);
    g_array_sort(report->devices, longest_waited_first);
    g_autoptr(PathWalker) walker = path_walker_new(report->graph);
    for (guint i = 0; i < MIN(report->devices->len, MAX_FOLLOWED_DEVICES); i++) {
        DeviceReport *device = &g_array_index(report->devices, DeviceReport, i);
        device->behind = blame_behind(report->graph, walker, device);
    }
    return NULL;
}

VmReport *vm_report_begin(const WaitGraph *graph, const Focus *focus)
{
    if (!focus->is_vm)
        return NULL;
    VmReport *report = g_new(VmReport, 1);
    *report =
        (VmReport){vms_in_focus(graph, focus), g_array_new(false, false, sizeof(DeviceReport)),
                   kvm_log_split(graph_vms(graph)->log, focus->threads), .graph = graph};
    g_array_set_clear_func(report->devices, clear_device);
    report->follower = g_thread_new("devices", follow_devices, report);
    return report;
}

void vm_report_finish(VmReport *report, const Blame *blame)
{
    report->by_sibling_ns = held_by_siblings(blame);
    report->contested_ns = report->vms->len == 1 ? blame->contested_ns : 0;
    g_thread_join(g_steal_pointer(&report->follower));
}

void vm_report_free(VmReport *report)
{
    g_ptr_array_unref(report->vms);
    g_array_unref(report->devices);
    g_clear_pointer(&report->running, running_split_free);
    g_free(report);
}

const BlamedCause *vm_leading_cause(const Blame *blame, int64_t saving)
{
    const BlamedCause *largest = blame->causes->pdata[0], *unknown = NULL;
    for (guint i = blame->causes->len; i-- > 0;) {
        const BlamedCause *cause = blame->causes->pdata[i];
        unknown = cause->kind == CAUSE_UNKNOWN ? cause : unknown;
    }
    bool gives_way = largest->name == vm_label_cause(VM_IDLE).name &&
                     MAX(saving, unknown ? unknown->ns : 0) > blame->elapsed / NOTABLE_PART;
    return gives_way ? unknown : largest;
}

const GuestWait *longest_guest_wait(const WaitGraph *graph, ThreadId host)
{
    const GArray *all = graph_guest_waits(graph);
    const VcpuWaits *vcpu = vcpu_waits(graph_vms(graph), host);
    const GuestWait *longest = NULL;
    for (guint i = 0; i < all->len; i++) {
        const GuestWait *wait = &g_array_index(all, GuestWait, i);
        const VcpuWaits *other = vcpu_waits(graph_vms(graph), wait->host);
        if ((wait->host == host || (vcpu && other && other->vm == vcpu->vm)) &&
            (!longest || wait->ns > longest->ns))
            longest = wait;
    }
    return longest;
}
