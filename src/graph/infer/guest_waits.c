/* Joins the threads of a guest's own trace to its host's. A guest's thread that has or wants its
 * CPU while the host keeps that vCPU from running is waiting for the vCPU's thread. And one whose
 * wait an interrupt ends just after a device thread has completed a request was waiting for that
 * thread.
 */
#include "base/search.h"
#include "graph/builder.h"
#include "graph/vm/vm_causes.h"

typedef struct {
    WaitGraph *graph;
    const Guest *guest;
    const VcpuWaits **vcpus; /* by the guest's CPU; NULL for one that the host's trace lacks */
    GPtrArray *completions;  /* VmRequest, of all its vCPUs, by `done` */
} Join;

static void add_wait(const Join *join, const Interval *interval, Span span, Cause cause,
                     ThreadId host)
{
    span = (Span){MAX(span.start, interval->start), MIN(span.end, interval->end)};
    if (span.end <= span.start)
        return;
    graph_add_inferred(join->graph, interval->thread, (InferredSpan){span, cause, host});
    GuestWait *sum = keyed_array_get(&join->graph->guest_waits, GuestWait,
                                     ((ThreadId[]){host, interval->thread}));
    *sum = (GuestWait){host, interval->thread, interval->source, sum->ns + span.end - span.start};
}

/* A halted vCPU is held up by nobody: a guest's thread seems to overlap it by the clocks' error. */
static bool is_held_up(const VcpuWaits *vcpu, const Interval *interval)
{
    const Halt *halt = halt_until(vcpu->halts, interval->end);
    return state_wants_cpu(interval->state) || interval->state == STATE_BLOCKED ||
           (interval->state == STATE_SLEEP && halt && halt->in_host);
}

static void add_stolen_time(const Join *join, const Interval *interval, const VcpuWaits *vcpu)
{
    const History *history = join->graph->history;
    uint32_t count = history_count(history, vcpu->thread);
    for (uint32_t i = count ? history_find(history, vcpu->thread, interval->start) : 0; i < count;
         i++) {
        Interval held = history_interval(history, vcpu->thread, i);
        if (held.start >= interval->end)
            return;
        Cause cause = vm_label_cause(VM_HELD_UP);
        cause.rule = RULE_GUEST_WAITS;
        if (is_held_up(vcpu, &held))
            add_wait(join, interval, (Span){held.start, held.end}, cause, vcpu->thread);
    }
}

/* The request that was completed last before the wait's end, if that is soon enough to end it. */
static VmRequest *request_ending(const Join *join, const Interval *wait, const Vm *vm)
{
    VmRequest *const *requests = (VmRequest *const *)join->completions->pdata;
    int64_t error = join->guest->clock_error_ns;
    uint32_t done =
        PARTITION_POINT(i, join->completions->len, requests[i]->done <= wait->end + error);
    VmRequest *request = done ? requests[done - 1] : NULL;
    if (!request || request->done <= wait->start)
        return NULL;
    bool by_device = request->kind == REQUEST_DEVICE
                         ? wait->wake != WAKE_TIMER
                         : wait->wake != WAKE_TIMER && wait->wake != WAKE_DISK;
    int64_t soon = MAX(vm->brief_ns, reaction_time(vm, request->done - request->start)) + error;
    return by_device && wait->end - request->done <= soon ? request : NULL;
}

/* The wait is on the guest's own disk, where its trace names one. */
static WaitSiteId site_of(const WaitGraph *graph, const Interval *wait)
{
    ResourceTable *resources = model_trace(graph->model)->resources;
    if (graph_resource(graph, wait->site).name || wait->wake != WAKE_DISK || !wait->source)
        return wait->site;
    ResourceId disk = resource_add(resources, &(Resource){RESOURCE_DEVICE, .name = wait->source});
    return wait_site_add(resources, &(WaitSite){WAIT_OTHER, .resource = disk});
}

static void add_device_wait(const Join *join, const Interval *wait, const Vm *vm)
{
    VmRequest *request = request_ending(join, wait, vm);
    if (!request)
        return;
    Cause cause = graph_wait_cause(join->graph, wait);
    cause.rule = RULE_GUEST_WAITS;
    cause.site = request->guest_site = site_of(join->graph, wait);
    /* Before a request that was queued, the device thread was busy with those ahead of it. */
    Span span = {request->kicked ? request->start : wait->start, request->done};
    add_wait(join, wait, span, cause, request->device);
}

static void join_thread(const Join *join, ThreadId thread)
{
    for (uint32_t i = 0; i < history_count(join->graph->history, thread); i++) {
        Interval interval = graph_interval(join->graph, thread, i);
        uint32_t cpu = (uint32_t)interval.cpu - join->guest->first_cpu;
        if (cpu >= join->guest->vcpu_tids->len && interval.state == STATE_RUNNING)
            return; /* it is the host's, or another guest's */
        const VcpuWaits *vcpu = cpu < join->guest->vcpu_tids->len ? join->vcpus[cpu] : NULL;
        if (vcpu && (interval.state == STATE_RUNNING || state_wants_cpu(interval.state)))
            add_stolen_time(join, &interval, vcpu);
        else if (vcpu && state_is_wait(interval.state) && interval.wake > WAKE_THREAD)
            add_device_wait(join, &interval, vcpu->vm);
    }
}

static int by_completion(const void *left, const void *right)
{
    const VmRequest *a = *(const VmRequest *const *)left, *b = *(const VmRequest *const *)right;
    return (a->done > b->done) - (a->done < b->done);
}

static void join_guest(WaitGraph *graph, const Guest *guest)
{
    g_autofree const VcpuWaits **vcpus = g_new0(const VcpuWaits *, guest->vcpu_tids->len);
    g_autoptr(GPtrArray) completions = g_ptr_array_new();
    for (guint cpu = 0; cpu < guest->vcpu_tids->len; cpu++) {
        int32_t tid = g_array_index(guest->vcpu_tids, int32_t, cpu);
        vcpus[cpu] = vcpu_waits(graph->vms, model_find_thread(graph->model, tid));
        for (guint i = 0; vcpus[cpu] && i < vcpus[cpu]->requests->len; i++) {
            VmRequest *request = &g_array_index(vcpus[cpu]->requests, VmRequest, i);
            if (request->device != NO_THREAD && request->kind != REQUEST_UNANSWERED)
                g_ptr_array_add(completions, request);
        }
    }
    g_ptr_array_sort(completions, by_completion);
    for (ThreadId id = 0; id < graph->threads->len; id++)
        join_thread(&(Join){graph, guest, vcpus, completions}, id);
}

void infer_guest_waits(WaitGraph *graph)
{
    const GArray *guests = model_trace(graph->model)->guests;
    for (guint i = 0; i < guests->len; i++)
        join_guest(graph, &g_array_index(guests, Guest, i));
}
