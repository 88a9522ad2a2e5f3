/* Which part of its requests' time in flight a vCPU really spent waiting. */
#include "graph/infer/vm_rules.h"

enum { MOST_SAMPLES = 4096, FEWEST_POLLS = 4 };

typedef struct {
    VcpuWaits *vcpu;
    GArray *found;      /* RequestWait, which may overlap; `head_start` is in ns */
    GArray *tick_costs; /* int64_t: work between two halts of one wait */
} Finder;

static const VmRequest *request_at(const VcpuWaits *vcpu, guint index)
{
    return &g_array_index(vcpu->requests, VmRequest, index);
}

static int64_t flight_of(const VmRequest *request)
{
    return request->done - request->start;
}

static void add_wait(Finder *finder, const VmRequest *request, Span span, int64_t head_start)
{
    RequestWait wait = {span.start, span.end, request, NO_THREAD, (float)head_start};
    if (span.end > span.start)
        g_array_append_val(finder->found, wait);
}

/* The wait goes on while the interrupt is passed on and the vCPU gets back on its CPU, but not
 * through a long wait for that CPU. */
static int64_t end_of_last_halt(const Vm *vm, const VmRequest *request, const Halt *halt)
{
    int64_t soon = reaction_time(vm, flight_of(request));
    if (halt->woken > request->done + soon)
        return request->done;
    return halt->resumed - halt->woken <= soon / 4 ? halt->resumed : halt->woken;
}

/* From the vCPU's first halt on, through whatever only interrupts that briefly. */
static void add_halted_waits(Finder *finder, const VmRequest *request)
{
    const Vm *vm = finder->vcpu->vm;
    const GArray *halts = finder->vcpu->halts;
    guint index = first_halt_until(halts, request->start);
    const Halt *halt = halt_at(halts, index);
    /* That one may be the end of the wait for the request before. */
    if (halt && halt->start < request->start &&
        halt->woken < request->start + reaction_time(vm, flight_of(request)))
        halt = halt_at(halts, ++index);
    if (!halt || halt->start >= request->done)
        return;
    int64_t start = MAX(halt->start, request->start), head_start = start - request->start;
    for (; halt->resumed < request->done; halt++) {
        const Halt *next = halt_at(halts, ++index);
        bool is_last = !next || next->start >= request->done;
        int64_t work = MIN(halt->work_after, request->done - halt->resumed);
        bool works = !is_brief(vm, halt, work);
        if (works || is_last) {
            add_wait(finder, request, (Span){start, works ? halt->resumed : request->done},
                     head_start);
            if (is_last)
                return;
            start = next->start;
            head_start = 0;
        } else if (finder->tick_costs->len < MOST_SAMPLES) {
            g_array_append_val(finder->tick_costs, work);
        }
    }
    add_wait(finder, request, (Span){start, end_of_last_halt(vm, request, halt)}, head_start);
}

/* From the vCPU's first halt to the request's completion; -1 if it made none. One that makes way
 * for the answering device does not count: a vCPU stops polling when its CPU is wanted. */
static int64_t halted_for(const VcpuWaits *vcpu, const VmRequest *request)
{
    const Halt *halt = halt_until(vcpu->halts, request->start + 1);
    return halt && halt->start < request->answering ? request->done - halt->start : -1;
}

/* From a request's completion to the vCPU's next one. */
static int64_t pause_after(const VcpuWaits *vcpu, guint index)
{
    if (index + 1 == vcpu->requests->len)
        return MAX_TIME;
    return request_at(vcpu, index + 1)->start - request_at(vcpu, index)->done;
}

static bool may_hide_polling(const VmRequest *request)
{
    return request->kicked && request->backend;
}

/* The pause of a guest that is known to wait for its requests, with a margin. 0 if it never
 * halts, and -1 if it mostly halts late, as when it computes while they are in flight. */
static int64_t pause_when_waiting(const VcpuWaits *vcpu)
{
    g_autoptr(GArray) pauses = g_array_new(false, false, sizeof(int64_t));
    guint late = 0;
    for (guint i = 0; i + 1 < vcpu->requests->len; i++) {
        const VmRequest *request = request_at(vcpu, i);
        int64_t halted = may_hide_polling(request) ? halted_for(vcpu, request) : -1;
        int64_t pause = CLAMP(pause_after(vcpu, i), 0, MAX_TIME / 2);
        if (halted > flight_of(request) / 2)
            g_array_append_val(pauses, pause);
        else if (halted >= 0)
            late++;
    }
    return late > 2 * pauses->len ? -1 : 2 * percentile_of(pauses, 50);
}

static bool is_in_lockstep(const VcpuWaits *vcpu, guint index, int64_t waiting_pause)
{
    int64_t pause = pause_after(vcpu, index);
    return pause >= 0 &&
           pause <= MAX(waiting_pause, flight_of(request_at(vcpu, index)) / LOCKSTEP_RATIO);
}

/* Without KVM's events, a vCPU that polls looks like one that computes. But it carries on when
 * the request is done just as it does when it has slept, and one that computes pays no heed. */
static bool seems_to_poll(VcpuWaits *vcpu, int64_t waiting_pause)
{
    guint ran_through = 0, in_lockstep = 0;
    int64_t ns = 0;
    for (guint i = 0; i < vcpu->requests->len; i++) {
        const VmRequest *request = request_at(vcpu, i);
        if (may_hide_polling(request) && halted_for(vcpu, request) < 0) {
            ran_through++;
            in_lockstep += is_in_lockstep(vcpu, i, waiting_pause);
            ns += MIN(flight_of(request), MAX_TIME - ns);
        }
    }
    bool polls = waiting_pause >= 0 && in_lockstep >= FEWEST_POLLS &&
                 in_lockstep >= ran_through - ran_through / 4;
    *(polls ? &vcpu->inferred_ns : &vcpu->unclear_ns) = ns;
    return polls;
}

static int by_start_then_longest(const void *left, const void *right)
{
    const RequestWait *a = left, *b = right;
    if (a->start != b->start)
        return a->start < b->start ? -1 : 1;
    return (a->end < b->end) - (a->end > b->end);
}

static RequestWait *last_of(GArray *waits)
{
    return waits->len ? &g_array_index(waits, RequestWait, waits->len - 1) : NULL;
}

/* Moves the time up to `until` from the open waits, of which the last comes first, to `apart`. */
static void settle(GArray *open, GArray *apart, int64_t until)
{
    for (RequestWait *top; (top = last_of(open)); g_array_set_size(open, open->len - 1)) {
        RequestWait piece = *top;
        piece.start = MAX(top->start, apart->len ? last_of(apart)->end : 0);
        piece.end = MIN(top->end, until);
        if (piece.start > top->start)
            piece.head_start = 0;
        if (piece.end > piece.start)
            g_array_append_val(apart, piece);
        if (top->end > until)
            return;
    }
}

/* A halt waits for the latest request; of those issued together, for the one that takes longest. */
static GArray *set_apart(GArray *found)
{
    GArray *apart = g_array_new(false, false, sizeof(RequestWait));
    g_autoptr(GArray) open = g_array_new(false, false, sizeof(RequestWait));
    g_array_sort(found, by_start_then_longest);
    for (guint i = 0; i < found->len; i++) {
        const RequestWait *wait = &g_array_index(found, RequestWait, i);
        RequestWait *top = last_of(open);
        if (!top || top->start != wait->start) {
            settle(open, apart, wait->start);
            g_array_append_val(open, *wait);
        } else if (top->rival == NO_THREAD && top->request->device != wait->request->device) {
            top->rival = wait->request->device;
            top->rival_share = (float)(wait->end - wait->start) / (float)(top->end - top->start);
        }
    }
    settle(open, apart, MAX_TIME);
    return apart;
}

static bool runs_at_most(const History *history, ThreadId vcpu, Span span, int64_t limit)
{
    uint32_t count = history_count(history, vcpu);
    for (uint32_t i = history_find(history, vcpu, span.start); i < count && limit >= 0; i++) {
        Interval interval = history_interval(history, vcpu, i);
        if (interval.start >= span.end)
            break;
        if (!state_wants_cpu(interval.state))
            limit -= MIN(interval.end, span.end) - MAX(interval.start, span.start);
    }
    return limit >= 0;
}

/* A guest that does little more than a tick's work between its kick and its halt waits from the
 * kick on. A task that faults cannot go on, so there any brief work is the fault's. */
static int64_t way_into_halt(const History *history, const VcpuWaits *vcpu, const RequestWait *wait,
                             int64_t tick_cost)
{
    int64_t lead = MIN((int64_t)wait->head_start, wait->start);
    Span way = {wait->start - lead, wait->start};
    if (lead <= vcpu->vm->brief_ns &&
        (wait->request->kind == REQUEST_PAGE_FAULT ||
         (tick_cost && runs_at_most(history, vcpu->thread, way, 2 * tick_cost))))
        return lead;
    return MIN(lead, tick_cost / 2);
}

/* Going idle and coming back costs the guest as much as a tick does, and is the wait's doing. */
static void add_cost_of_halting(const History *history, VcpuWaits *vcpu, int64_t tick_cost)
{
    for (guint i = 0; i < vcpu->waits->len; i++) {
        RequestWait *wait = &g_array_index(vcpu->waits, RequestWait, i);
        int64_t room = wait->start - (i ? wait[-1].end : 0);
        int64_t before = MIN(room, way_into_halt(history, vcpu, wait, tick_cost));
        const Halt *next = halt_until(vcpu->halts, wait->end + 1);
        int64_t limit = MIN(next ? next->start : wait->end,
                            i + 1 < vcpu->waits->len ? wait[1].start : MAX_TIME);
        wait->start -= before;
        wait->end += CLAMP(limit - wait->end, 0, tick_cost / 2);
        wait->head_start = (wait->head_start - (float)before) / (float)(wait->end - wait->start);
    }
}

static int by_start(const void *left, const void *right)
{
    const VmRequest *a = left, *b = right;
    return (a->start > b->start) - (a->start < b->start);
}

void find_request_waits(const History *history, VcpuWaits *vcpu)
{
    g_autoptr(GArray) found = g_array_new(false, false, sizeof(RequestWait));
    g_autoptr(GArray) tick_costs = g_array_new(false, false, sizeof(int64_t));
    Finder finder = {vcpu, found, tick_costs};
    g_array_sort(vcpu->requests, by_start);
    int64_t waiting_pause = vcpu->halts_are_known ? -1 : pause_when_waiting(vcpu);
    bool polls = !vcpu->halts_are_known && seems_to_poll(vcpu, waiting_pause);
    for (guint i = 0; i < vcpu->requests->len; i++) {
        const VmRequest *request = request_at(vcpu, i);
        if (polls && may_hide_polling(request) && is_in_lockstep(vcpu, i, waiting_pause))
            add_wait(&finder, request, (Span){request->start, request->done}, 0);
        else
            add_halted_waits(&finder, request);
    }
    vcpu->waits = set_apart(found);
    add_cost_of_halting(history, vcpu, percentile_of(tick_costs, 50));
}
