/* Follows the requests of one thread that vCPUs kick, and judges whether it is a device at all.
 *
 * A request lasts from a kick to the thread's next completion, and is that of the vCPU that reacts
 * to the completion. Any thread may happen to run between a kick and a vCPU's next wake-up, so the
 * thread's bursts are read twice: to measure how often vCPUs do react, and then to add requests. */
#include "graph/infer/vm_rules.h"

enum {
    MOST_PENDING = 256,  /* vCPUs with a request in flight */
    MOST_UNKICKED = 256, /* completions after one kick: the size of a virtqueue */
    MOST_BATCHED = 16,   /* kicks that a device usually gets for each time that it answers */
    MOST_STAGES = 4,     /* sleeps that a device usually needs for one request */
};

/* What a vCPU did when its request may have completed; the later, the better the evidence. */
typedef enum {
    REACTION_NONE,    /* it stayed halted */
    REACTION_UNCLEAR, /* it was awake anyway */
    REACTION_RELAYED, /* it woke at once, through another thread or out of polling */
    REACTION_DIRECT,  /* the device woke it */
} Reaction;

/* A vCPU's last kick. One that kicks again was not waiting for the kick before. */
typedef struct {
    ThreadId vcpu;
    int64_t since;
    bool kicked;       /* else it stands for requests that were queued or whose kick woke nobody */
    bool doubtful;     /* the thread has been up since, and may be done with it */
    Reaction reaction; /* to the completion at hand */
} Pending;

/* What the first round shows of the requests over which the thread slept. */
typedef struct {
    uint64_t answered; /* the vCPU woke when the thread was done */
    uint64_t certain;  /* of those, with no doubt about who woke whom */
    uint64_t missed;   /* it did not */
    uint64_t lockstep; /* the next kick followed at once */
    uint64_t completed, kicks;
    int64_t usual, longest; /* latencies; `longest` has a margin */
    const Vm *vm;           /* that it answered */
    bool shared;            /* it answered others too */
    bool established;       /* it answers requests as a rule */
} DeviceStats;

typedef struct {
    const VmWaits *waits;
    ThreadId thread;
    bool injects;
    bool learning;
    DeviceStats stats;
    GArray *latencies; /* int64_t */
    GArray *pending;   /* Pending, oldest first */
    Pending previous;  /* the last completion's vCPU and time */
    int64_t previous_latency;
    unsigned unkicked; /* completions since the last kick */
} Device;

/* A moment at which requests may have completed. */
typedef struct {
    const Burst *burst;
    Span when;
    const Delivery *delivery; /* NULL if the thread merely went back to sleep */
} Completion;

static void forget(Device *device)
{
    g_array_set_size(device->pending, 0);
    device->previous.vcpu = NO_THREAD;
    device->previous_latency = 0;
}

static Pending *pending_at(const Device *device, guint index)
{
    return &g_array_index(device->pending, Pending, index);
}

/* Whether the thread slept over the request. */
static bool has_slept(const Pending *pending, const Completion *completion)
{
    const Burst *burst = completion->burst;
    return pending->since < (burst->trigger == TRIGGER_KICK ? burst->kick.time : burst->start);
}

static Reaction reaction_of(const Device *device, const Pending *pending,
                            const Completion *completion)
{
    const VcpuWaits *vcpu = vcpu_waits(device->waits, pending->vcpu);
    Span when = completion->when;
    const Halt *halt = halt_until(vcpu->halts, when.start);
    if (!halt || halt->start > when.start || halt->woken < when.start)
        return REACTION_UNCLEAR;
    /* A sleep that began while the thread was up is on a lock that the thread held. */
    if (has_slept(pending, completion) && halt->start > completion->burst->start)
        return REACTION_UNCLEAR;
    if (halt->woken > when.end + reaction_time(vcpu->vm, when.end - pending->since))
        return REACTION_NONE;
    if (halt->waker == device->thread)
        return REACTION_DIRECT;
    return halt->waker != NO_THREAD || halt->polled ? REACTION_RELAYED : REACTION_UNCLEAR;
}

static void learn(Device *device, const Pending *pending, const Completion *completion)
{
    DeviceStats *stats = &device->stats;
    bool answered = pending->reaction >= REACTION_RELAYED;
    bool certain = completion->delivery && !completion->delivery->guessed;
    if (answered) {
        const Vm *vm = vcpu_waits(device->waits, pending->vcpu)->vm;
        stats->shared |= stats->vm && stats->vm != vm;
        stats->vm = vm;
    }
    stats->completed++;
    stats->answered += answered || (certain && device->injects);
    stats->certain += answered && certain;
    stats->missed += pending->reaction == REACTION_NONE && !certain;
    device->previous_latency = completion->when.end - pending->since;
    g_array_append_val(device->latencies, device->previous_latency);
}

/* Any thread may happen to wake up between a kick and a vCPU's next wake-up. */
static bool is_credible(const Device *device, const Pending *pending, const Completion *completion)
{
    const DeviceStats *stats = &device->stats;
    const Burst *burst = completion->burst;
    if (burst->from_disk && completion->delivery)
        return true;
    if (stats->established && completion->when.start - pending->since <= stats->longest)
        return true;
    return pending->kicked && !pending->doubtful && completion->delivery &&
           pending->reaction >= REACTION_RELAYED && burst->trigger == TRIGGER_BACKEND &&
           !burst->guessed && (stats->established || stats->answered > stats->missed);
}

static void close_request(Device *device, const Pending *pending, const Completion *completion)
{
    bool slept = has_slept(pending, completion);
    if (device->learning) {
        if (slept && pending->kicked)
            learn(device, pending, completion);
    } else if (slept ? is_credible(device, pending, completion)
                     : device->stats.established || pending->reaction >= REACTION_RELAYED) {
        add_vm_request(vcpu_waits(device->waits, pending->vcpu),
                       (VmRequest){pending->since, completion->burst->start, completion->when.end,
                                   device->thread, REQUEST_DEVICE, pending->kicked, slept});
    }
    device->previous = (Pending){pending->vcpu, completion->when.end};
}

/* A completion with no kick pending: the requests were queued, or the thread was awake when they
 * came. */
static void complete_unkicked(Device *device, const Completion *completion)
{
    Pending pending = device->previous;
    if (pending.vcpu == NO_THREAD ||
        (has_slept(&pending, completion) && !completion->burst->from_disk &&
         ++device->unkicked > MOST_UNKICKED))
        return;
    pending.reaction = reaction_of(device, &pending, completion);
    close_request(device, &pending, completion);
}

/* Where the delivery may be a timer's doing, a thread that has a backend is not done so soon. */
static bool may_be_premature(const Device *device, const Pending *pending,
                             const Completion *completion)
{
    return completion->delivery && completion->delivery->guessed &&
           !has_slept(pending, completion) && (device->learning || device->stats.established);
}

/* The thread was up and completed nothing, so its next delivery may well be about something else.
 */
static void pass_over(Device *device)
{
    device->stats.missed += device->learning;
    for (guint i = 0; i < device->pending->len; i++)
        pending_at(device, i)->doubtful = true;
}

/* The trace does not say whose request is done: it is that of the vCPUs that react best. */
static void complete(Device *device, const Completion *completion)
{
    Reaction best = REACTION_NONE;
    for (guint i = 0; i < device->pending->len; i++) {
        Pending *pending = pending_at(device, i);
        pending->reaction = reaction_of(device, pending, completion);
        best = MAX(best, MIN(pending->reaction, REACTION_RELAYED));
    }
    if (best == REACTION_NONE && !completion->delivery) {
        pass_over(device);
        return;
    }
    guint kept = 0;
    for (guint i = 0; i < device->pending->len; i++) {
        Pending pending = *pending_at(device, i);
        bool done = best == REACTION_NONE ? i == 0 : pending.reaction >= best;
        if (done)
            close_request(device, &pending, completion);
        pending.doubtful = true;
        if (done ? may_be_premature(device, &pending, completion)
                 : completion->when.start - pending.since <= device->stats.longest)
            *pending_at(device, kept++) = pending;
    }
    g_array_set_size(device->pending, kept);
}

static void kick(Device *device, const Burst *burst)
{
    int64_t pause = burst->start - device->previous.since;
    if (device->learning && burst->kick.vcpu == device->previous.vcpu)
        device->stats.lockstep += pause < device->previous_latency / LOCKSTEP_RATIO;
    device->previous_latency = 0;
    device->stats.kicks += device->learning;
    device->unkicked = 0;
    for (guint i = device->pending->len; i-- > 0;) {
        if (pending_at(device, i)->vcpu == burst->kick.vcpu ||
            (i == 0 && device->pending->len == MOST_PENDING))
            g_array_remove_index(device->pending, i);
    }
    Pending pending = {burst->kick.vcpu, burst->kick.time, .kicked = true};
    g_array_append_val(device->pending, pending);
}

static bool halted_between(const Device *device, ThreadId vcpu, Span span)
{
    const Halt *halt = halt_until(vcpu_waits(device->waits, vcpu)->halts, span.start + 1);
    return halt && halt->start < span.end;
}

/* A backend's interrupt on top of a vCPU looks like a kick. But it comes when a request is due,
 * or from a VM that the thread does not serve, or it answers a vCPU that has polled all along. */
static bool is_false_kick(const Device *device, const Burst *burst)
{
    const DeviceStats *stats = &device->stats;
    if (!burst->guessed)
        return false;
    if (stats->established && stats->vm && !stats->shared &&
        vcpu_waits(device->waits, burst->kick.vcpu)->vm != stats->vm)
        return true;
    for (guint i = 0; i < device->pending->len; i++) {
        const Pending *pending = pending_at(device, i);
        int64_t age = burst->start - pending->since;
        if (stats->established && age >= stats->usual - stats->usual / 4 && age <= stats->longest)
            return true;
        if (device->learning && pending->vcpu == burst->kick.vcpu && !pending->doubtful &&
            burst->delivery_count &&
            !halted_between(device, pending->vcpu, (Span){pending->since, burst->start}))
            return true;
    }
    return false;
}

static void take_burst(Device *device, const Burst *burst)
{
    if (burst->after_gap || burst->trigger == TRIGGER_INPUT)
        forget(device);
    if (burst->trigger == TRIGGER_INPUT || burst->trigger == TRIGGER_PACKET)
        return;
    bool kicked = burst->trigger == TRIGGER_KICK && !is_false_kick(device, burst);
    if (kicked)
        kick(device, burst);
    for (guint i = 0; i < burst->delivery_count; i++) {
        const Delivery *delivery = &burst->deliveries[i];
        Completion completion = {burst, {delivery->time, delivery->time}, delivery};
        (device->pending->len ? complete : complete_unkicked)(device, &completion);
    }
    if (kicked || burst->delivery_count || burst->ends_blocked || !device->pending->len)
        return;
    if (device->injects)
        pass_over(device);
    else
        complete(device, &(Completion){burst, {burst->start, burst->end}});
}

static bool answers_as_a_rule(const DeviceStats *stats)
{
    if (stats->certain >= FEW_EVENTS)
        return MOST_STAGES * stats->answered > stats->missed;
    if (stats->lockstep >= MANY_EVENTS && 4 * stats->lockstep >= 3 * stats->completed)
        return true;
    if (stats->answered <= stats->missed)
        return false;
    /* A VMM's main thread is mostly woken because a vCPU lets go of a lock. */
    if (stats->answered >= MANY_EVENTS)
        return stats->kicks <= MOST_BATCHED * stats->completed;
    return stats->answered >= FEW_EVENTS && 3 * stats->answered >= 2 * stats->completed;
}

static void judge_device(Device *device)
{
    DeviceStats *stats = &device->stats;
    stats->usual = percentile_of(device->latencies, 50);
    stats->longest = 2 * MIN(percentile_of(device->latencies, 95), MAX_TIME / 2);
    stats->established = answers_as_a_rule(stats);
}

/* A vCPU that halts with a request unanswered is not known to be idle. */
static void add_unanswered(const Device *device)
{
    int64_t end = model_thread(device->waits->model, device->thread)->end;
    for (guint i = 0; device->stats.established && i < device->pending->len; i++) {
        const Pending *pending = pending_at(device, i);
        bool overdue = end - pending->since > device->stats.longest;
        if (!pending->doubtful)
            add_vm_request(vcpu_waits(device->waits, pending->vcpu),
                           (VmRequest){pending->since, end, end, device->thread,
                                       overdue ? REQUEST_UNANSWERED : REQUEST_DEVICE, true});
    }
}

static void take_bursts(Device *device, const GArray *bursts)
{
    forget(device);
    for (guint i = 0; i < bursts->len; i++)
        take_burst(device, &g_array_index(bursts, Burst, i));
}

void infer_device_requests(const VmWaits *waits, const ThreadBursts *thread)
{
    g_autoptr(GArray) latencies = g_array_new(false, false, sizeof(int64_t));
    g_autoptr(GArray) pending = g_array_new(false, false, sizeof(Pending));
    Device device = {waits,
                     thread->thread->id,
                     thread->injects,
                     .learning = true,
                     .latencies = latencies,
                     .pending = pending};
    take_bursts(&device, thread->bursts);
    judge_device(&device);
    device.learning = false;
    take_bursts(&device, thread->bursts);
    add_unanswered(&device);
}
