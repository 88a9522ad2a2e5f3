#include "graph/vm/bursts.h"

#include "base/record_set.h"
#include "graph/vm/vcpu_name.h"

enum {
    MOST_RELAYS = 3,       /* threads between a vCPU and its device */
    MOST_PREEMPTIONS = 16, /* of a thread that only passes something on */
};

typedef struct {
    ThreadId waker, woken;
} Wake;

typedef struct {
    const VmWaits *waits;
    GArray **deliveries; /* Delivery, or NULL for a thread of no interest; by ThreadId */
    guint *halts_ended;  /* by ThreadId */
    RecordSet wakes;     /* Wake; from `wake_count` on, those that were asked for and never were */
    uint32_t wake_count;
    bool irqs_are_hidden; /* timers may be bracketed, but a disk's interrupt looks like a task */
} Search;

static bool is_woken(const Interval *interval)
{
    return (state_is_wait(interval->state) && !(interval->flags & INTERVAL_OPEN_END)) ||
           is_first_wait(interval);
}

Interval wait_before(const History *history, ThreadId thread, int64_t time)
{
    uint32_t end = history_count(history, thread) ? history_find(history, thread, time) + 1 : 0;
    for (uint32_t i = end; i-- > 0 && end - i <= 2 * MOST_PREEMPTIONS;) {
        Interval interval = history_interval(history, thread, i);
        if (is_woken(&interval) && interval.end <= time)
            return interval;
    }
    return (Interval){.state = STATE_RUNNING};
}

Kick kick_behind(const VmWaits *waits, Interval wait)
{
    ThreadId woken = wait.thread;
    for (int relays = 0; wait.wake == WAKE_THREAD && wait.other != woken; relays++) {
        if (vcpu_waits(waits, wait.other))
            return (Kick){wait.other, wait.end};
        if (relays == MOST_RELAYS || wait.other == NO_THREAD || wait.source)
            break;
        wait = wait_before(waits->history, wait.other, wait.end);
    }
    return (Kick){NO_THREAD};
}

/* Without softirq events, the network's softirq has no name, and may run in ksoftirqd. Without irq
 * flags too, it is like any interrupt. */
bool is_ended_by_network(const Model *model, const Interval *wait)
{
    if (wait->wake == WAKE_INTERRUPT && !wait->source)
        return is_network_name(model_thread(model, wait->thread)->name);
    if (wait->wake == WAKE_THREAD && !wait->source && wait->other != NO_THREAD) {
        const char *waker = model_thread(model, wait->other)->name;
        return g_str_has_prefix(waker, "ksoftirqd/") || g_str_has_prefix(waker, "napi/");
    }
    return wait->wake == WAKE_NETWORK || g_strcmp0(wait->source, "loopback") == 0 ||
           g_strcmp0(wait->source, "softirq") == 0;
}

static GArray *deliveries_of(const Search *search, ThreadId thread)
{
    if (!search->deliveries[thread])
        search->deliveries[thread] = g_array_new(false, false, sizeof(Delivery));
    return search->deliveries[thread];
}

static void count_halts_ended(const Search *search, const VcpuWaits *vcpu)
{
    const Halt *halt;
    for (guint i = 0; vcpu && (halt = halt_at(vcpu->halts, i)); i++) {
        if (halt->waker != NO_THREAD && !halt->in_host)
            search->halts_ended[halt->waker]++;
    }
}

/* NULL unless they are most of its interrupts: arm64 has an event for a line's, such as a
 * console's, and none for a message's, such as a disk's. */
static const GArray *injections_of(const Search *search, ThreadId thread)
{
    const GArray *injections = kvm_log_injections(search->waits->log, thread);
    return injections && injections->len >= search->halts_ended[thread] / 2 ? injections : NULL;
}

static void note_thread(Search *search, ThreadId thread)
{
    const VmWaits *waits = search->waits;
    ThreadId last = NO_THREAD;
    for (uint32_t i = 0, count = history_count(waits->history, thread); i < count; i++) {
        Interval interval = history_interval(waits->history, thread, i);
        if (interval.wake != WAKE_THREAD || interval.other == last)
            continue;
        last = interval.other;
        if (vcpu_waits(waits, last))
            deliveries_of(search, thread);
        else
            record_set_add(&search->wakes, &(Wake){last, thread});
    }
    const GArray *injections = injections_of(search, thread);
    for (guint i = 0; injections && i < injections->len; i++) {
        Delivery delivery = {g_array_index(injections, int64_t, i), NO_THREAD};
        g_array_append_val(deliveries_of(search, thread), delivery);
    }
}

/* A thread that injects an interrupt also wakes the vCPU with it, which is one delivery. */
static void note_vcpu(const Search *search, const VcpuWaits *vcpu)
{
    const Halt *halt;
    for (guint i = 0; (halt = halt_at(vcpu->halts, i)); i++) {
        if (halt->waker == NO_THREAD || halt->woken <= vcpu->started ||
            vcpu_waits(search->waits, halt->waker) ||
            (!halt->in_host && injections_of(search, halt->waker)))
            continue;
        Delivery delivery = {halt->woken, vcpu->thread, halt->guessed_waker};
        g_array_append_val(deliveries_of(search, halt->waker), delivery);
    }
}

static bool has_woken(Search *search, ThreadId waker, ThreadId woken)
{
    return record_set_add(&search->wakes, &(Wake){waker, woken}) < search->wake_count;
}

static void judge_waker(Search *search, const Interval *wait, Burst *burst)
{
    const Thread *thread = model_thread(search->waits->model, wait->thread);
    const Thread *waker = model_thread(search->waits->model, wait->other);
    bool helps = waker->parent == thread->id || is_housekeeper_name(waker->name);
    bool works_for_it = helps || has_woken(search, thread->id, waker->id);
    burst->kick = kick_behind(search->waits, *wait);
    /* A thread that never signals a guest is a device's helper, and the request is the device's.
     * A VMM's main thread is woken by all who have read the guest's console. */
    bool passes_kick =
        !works_for_it && search->deliveries[thread->id]->len && !is_vmm_name(thread->name);
    if (burst->kick.vcpu == waker->id || (burst->kick.vcpu != NO_THREAD && passes_kick)) {
        burst->trigger = TRIGGER_KICK;
        return;
    }
    burst->from_peer = !helps && (waker->pid == NO_TID || waker->pid != thread->pid);
    if (works_for_it)
        burst->guessed = false;
    else if (!burst->guessed)
        burst->trigger = TRIGGER_INPUT;
}

static Burst burst_after(Search *search, const Interval *wait)
{
    Burst burst = {wait->end,
                   wait->end,
                   .trigger = wait->wake == WAKE_UNKNOWN ? TRIGGER_INPUT : TRIGGER_BACKEND,
                   .guessed = (wait->flags & INTERVAL_GUESSED_WAKER) ||
                              (wait->wake == WAKE_THREAD && search->irqs_are_hidden),
                   .from_disk = wait->wake == WAKE_DISK,
                   .from_network = is_ended_by_network(search->waits->model, wait)};
    if (wait->wake == WAKE_THREAD && wait->other != NO_THREAD)
        judge_waker(search, wait, &burst);
    burst.from_network |=
        burst.guessed && is_network_name(model_thread(search->waits->model, wait->thread)->name);
    return burst;
}

/* Gives the burst the deliveries that it covers, from `*next` on. */
static void attach_deliveries(Burst *burst, const GArray *deliveries, guint *next)
{
    for (; *next < deliveries->len; ++*next) {
        const Delivery *delivery = &g_array_index(deliveries, Delivery, *next);
        if (delivery->time > burst->end)
            return;
        if (delivery->time >= burst->start && burst->delivery_count++ == 0)
            burst->deliveries = delivery;
    }
}

static GArray *list_bursts(Search *search, ThreadId thread)
{
    const History *history = search->waits->history;
    const ResourceTable *resources = model_trace(search->waits->model)->resources;
    GArray *bursts = g_array_new(false, false, sizeof(Burst));
    uint32_t count = history_count(history, thread);
    guint next_delivery = 0;
    bool after_gap = false;
    for (uint32_t i = 0; i < count;) {
        Interval interval = history_interval(history, thread, i++);
        if (!is_woken(&interval)) {
            after_gap |= interval.state == STATE_UNKNOWN;
            continue;
        }
        Burst burst = burst_after(search, &interval);
        for (; i < count; i++) {
            interval = history_interval(history, thread, i);
            if (state_is_wait(interval.state) || interval.state == STATE_UNKNOWN)
                break;
            burst.end = interval.end;
        }
        burst.ends_blocked = interval.state == STATE_BLOCKED ||
                             wait_site_at(resources, interval.site).kind == WAIT_PAGE_FAULT;
        burst.after_gap = after_gap;
        after_gap = false;
        attach_deliveries(&burst, search->deliveries[thread], &next_delivery);
        g_array_append_val(bursts, burst);
    }
    if (after_gap)
        g_array_append_val(bursts, ((Burst){.trigger = TRIGGER_INPUT, .after_gap = true}));
    return bursts;
}

static int by_time(const void *left, const void *right)
{
    const Delivery *a = left, *b = right;
    return (a->time > b->time) - (a->time < b->time);
}

void visit_bursts(const VmWaits *waits, void (*visit)(const VmWaits *waits, ThreadBursts *thread))
{
    uint32_t count = model_thread_count(waits->model);
    g_autofree GArray **deliveries = g_new0(GArray *, count);
    Capabilities can = model_capabilities(waits->model);
    g_autofree guint *halts_ended = g_new0(guint, count);
    Search search = {waits, deliveries, halts_ended,
                     .irqs_are_hidden = !can.irq_context && !can.irq_events};
    record_set_init(&search.wakes, sizeof(Wake));
    for (ThreadId id = 0; id < count; id++)
        count_halts_ended(&search, vcpu_waits(waits, id));
    for (ThreadId id = 0; id < count; id++) {
        if (vcpu_waits(waits, id))
            note_vcpu(&search, vcpu_waits(waits, id));
        else
            note_thread(&search, id);
    }
    search.wake_count = search.wakes.count;
    for (ThreadId id = 0; id < count; id++) {
        if (!deliveries[id])
            continue;
        g_array_sort(deliveries[id], by_time);
        g_autoptr(GArray) bursts = list_bursts(&search, id);
        visit(waits, &(ThreadBursts){model_thread(waits->model, id),
                                     injections_of(&search, id) != NULL, bursts});
        g_clear_pointer(&deliveries[id], g_array_unref);
    }
    record_set_clear(&search.wakes);
}
