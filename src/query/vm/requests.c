/* Finds the threads that vCPUs wake, and feeds each one's history to a Device. */
#include "query/vm/device.h"

#include "base/record_set.h"
#include "query/vm/vcpu_name.h"

typedef struct {
    ThreadId waker, woken;
} Wake;

typedef struct {
    const Guests *guests;
    GArray **deliveries; /* Delivery, or NULL for a thread that no vCPU woke; by ThreadId */
    RecordSet wakes;     /* Wake; from `wake_count` on, those that were asked for and never were */
    uint32_t wake_count;
    bool irqs_are_hidden; /* timers may be bracketed, but a disk's interrupt looks like a task */
} Search;

static bool is_woken(const Interval *interval)
{
    return (state_is_wait(interval->state) && !(interval->flags & INTERVAL_OPEN_END)) ||
           is_first_wait(interval);
}

static void note_wakers(Search *search, ThreadId thread)
{
    const Guests *guests = search->guests;
    bool may_serve = !is_housekeeper_name(model_thread(guests->model, thread)->name);
    ThreadId last = NO_THREAD;
    for (uint32_t i = 0, count = history_count(guests->history, thread); i < count; i++) {
        Interval interval = history_interval(guests->history, thread, i);
        if (interval.wake != WAKE_THREAD || interval.other == last)
            continue;
        last = interval.other;
        if (!guest_cpu(guests, last))
            record_set_add(&search->wakes, &(Wake){last, thread});
        else if (may_serve && !search->deliveries[thread])
            search->deliveries[thread] = g_array_new(false, false, sizeof(Delivery));
    }
}

/* A thread that injects an interrupt also wakes the vCPU with it, which is one delivery. */
static void note_deliveries(const Search *search, const GuestCpu *cpu)
{
    for (guint i = 0; i < cpu->halts->len; i++) {
        const Halt *halt = &g_array_index(cpu->halts, Halt, i);
        if (halt->waker == NO_THREAD || !search->deliveries[halt->waker] ||
            (!halt->stalled && kvm_log_injections(search->guests->log, halt->waker)))
            continue;
        Delivery delivery = {halt->woken, halt->guessed_waker};
        g_array_append_val(search->deliveries[halt->waker], delivery);
    }
}

static bool works_for(Search *search, const Thread *helper, ThreadId device)
{
    return helper->parent == device || is_housekeeper_name(helper->name) ||
           record_set_add(&search->wakes, &(Wake){device, helper->id}) < search->wake_count;
}

static Burst burst_after(Search *search, const Interval *wait)
{
    Burst burst = {wait->end,
                   wait->end,
                   TRIGGER_BACKEND,
                   wait->other,
                   .guessed = (wait->flags & INTERVAL_GUESSED_WAKER) ||
                              (wait->wake == WAKE_THREAD && search->irqs_are_hidden),
                   .from_disk = wait->wake == WAKE_DISK};
    if (wait->wake == WAKE_UNKNOWN) {
        burst.trigger = TRIGGER_INPUT;
    } else if (wait->wake == WAKE_THREAD && guest_cpu(search->guests, wait->other)) {
        burst.trigger = TRIGGER_KICK;
    } else if (wait->wake == WAKE_THREAD) {
        if (works_for(search, model_thread(search->guests->model, wait->other), wait->thread))
            burst.guessed = false;
        else if (!burst.guessed)
            burst.trigger = TRIGGER_INPUT;
    }
    return burst;
}

/* Gives the burst the deliveries that it covers, from `*next` on. */
static void attach_deliveries(Burst *burst, const GArray *deliveries, guint *next)
{
    while (*next < deliveries->len &&
           g_array_index(deliveries, Delivery, *next).time < burst->start)
        ++*next;
    for (; *next < deliveries->len; ++*next) {
        const Delivery *delivery = &g_array_index(deliveries, Delivery, *next);
        if (delivery->time > burst->end)
            return;
        if (burst->delivery_count++ == 0)
            burst->deliveries = delivery;
    }
}

static void feed_bursts(Search *search, ThreadId thread, Device *device)
{
    const History *history = search->guests->history;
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
        burst.ends_blocked = interval.state == STATE_BLOCKED;
        burst.after_gap = after_gap;
        after_gap = false;
        attach_deliveries(&burst, search->deliveries[thread], &next_delivery);
        device_take(device, &burst);
    }
    if (after_gap)
        device_take(device, &(Burst){.trigger = TRIGGER_INPUT, .after_gap = true});
    device_end_round(device);
}

static int by_time(const void *left, const void *right)
{
    const Delivery *a = left, *b = right;
    return (a->time > b->time) - (a->time < b->time);
}

static void follow_thread(Search *search, ThreadId thread)
{
    const GArray *injections = kvm_log_injections(search->guests->log, thread);
    for (guint i = 0; injections && i < injections->len; i++) {
        Delivery delivery = {g_array_index(injections, int64_t, i)};
        g_array_append_val(search->deliveries[thread], delivery);
    }
    g_array_sort(search->deliveries[thread], by_time);
    g_autoptr(Device) device = device_new(search->guests, thread, injections != NULL);
    feed_bursts(search, thread, device);
    feed_bursts(search, thread, device);
}

void find_requests(const Guests *guests)
{
    uint32_t count = model_thread_count(guests->model);
    g_autofree GArray **deliveries = g_new0(GArray *, count);
    Capabilities can = model_capabilities(guests->model);
    Search search = {guests, deliveries, .irqs_are_hidden = !can.irq_context && !can.irq_events};
    record_set_init(&search.wakes, sizeof(Wake));
    for (ThreadId id = 0; id < count; id++) {
        if (!guest_cpu(guests, id))
            note_wakers(&search, id);
    }
    search.wake_count = search.wakes.count;
    for (ThreadId id = 0; id < count; id++) {
        if (guest_cpu(guests, id))
            note_deliveries(&search, guest_cpu(guests, id));
    }
    for (ThreadId id = 0; id < count; id++) {
        if (deliveries[id])
            follow_thread(&search, id);
        g_clear_pointer(&deliveries[id], g_array_unref);
    }
    record_set_clear(&search.wakes);
}
