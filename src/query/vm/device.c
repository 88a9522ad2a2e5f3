#include "query/vm/device.h"

enum {
    MOST_PENDING = 256,  /* vCPUs with a request in flight */
    MOST_UNKICKED = 256, /* completions after one kick: the size of a virtqueue */
    FEW = 3,             /* answers that are no chance, if there is little against them */
    MANY = 8,
    MOST_BATCHED = 16, /* kicks that a device usually gets for each time that it answers */
    MOST_STAGES = 4,   /* sleeps that a device usually needs for one request */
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
} Habits;

struct Device {
    const Guests *guests;
    ThreadId thread;
    bool injects;
    bool learning;
    Habits habits;
    GArray *latencies; /* int64_t */
    GArray *pending;   /* Pending, oldest first */
    Pending previous;  /* the last completion's vCPU and time */
    int64_t previous_latency;
    unsigned unkicked; /* completions since the last kick */
};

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

Device *device_new(const Guests *guests, ThreadId thread, bool injects)
{
    Device *device = g_new(Device, 1);
    *device = (Device){guests,
                       thread,
                       injects,
                       .learning = true,
                       .latencies = g_array_new(false, false, sizeof(int64_t)),
                       .pending = g_array_new(false, false, sizeof(Pending))};
    forget(device);
    return device;
}

void device_free(Device *device)
{
    g_array_unref(device->latencies);
    g_array_unref(device->pending);
    g_free(device);
}

static Pending *pending_at(const Device *device, guint index)
{
    return &g_array_index(device->pending, Pending, index);
}

static Reaction reaction_of(const Device *device, const Pending *pending,
                            const Completion *completion)
{
    const GArray *halts = guest_cpu(device->guests, pending->vcpu)->halts;
    Span when = completion->when;
    guint index = first_halt_until(halts, when.start);
    const Halt *halt = index < halts->len ? &g_array_index(halts, Halt, index) : NULL;
    if (!halt || halt->start > when.start || halt->woken < when.start)
        return REACTION_UNCLEAR;
    /* A sleep that began while the thread was up is on a lock that the thread held. */
    if (pending->since < completion->burst->start && halt->start > completion->burst->start)
        return REACTION_UNCLEAR;
    if (halt->woken > when.end + MIN(BRIEF_WORK, (when.end - pending->since) / 2))
        return REACTION_NONE;
    if (halt->waker == device->thread)
        return REACTION_DIRECT;
    return halt->waker != NO_THREAD || halt->polled ? REACTION_RELAYED : REACTION_UNCLEAR;
}

static void learn(Device *device, const Pending *pending, const Completion *completion)
{
    Habits *habits = &device->habits;
    bool answered = pending->reaction >= REACTION_RELAYED;
    bool certain = completion->delivery && !completion->delivery->guessed;
    if (answered) {
        const Vm *vm = guest_cpu(device->guests, pending->vcpu)->vm;
        habits->shared |= habits->vm && habits->vm != vm;
        habits->vm = vm;
    }
    habits->completed++;
    habits->answered += answered || (certain && device->injects);
    habits->certain += answered && certain;
    habits->missed += pending->reaction == REACTION_NONE && !certain;
    device->previous_latency = completion->when.end - pending->since;
    g_array_append_val(device->latencies, device->previous_latency);
}

/* Any thread may happen to wake up between a kick and a vCPU's next wake-up. */
static bool is_credible(const Device *device, const Pending *pending, const Completion *completion)
{
    const Habits *habits = &device->habits;
    const Burst *burst = completion->burst;
    if (burst->from_disk && completion->delivery)
        return true;
    if (habits->established && completion->when.start - pending->since <= habits->longest)
        return true;
    return pending->kicked && !pending->doubtful && completion->delivery &&
           pending->reaction >= REACTION_RELAYED && burst->trigger == TRIGGER_BACKEND &&
           !burst->guessed && (habits->established || habits->answered > habits->missed);
}

static void add_request(const Device *device, const Pending *pending, Request request)
{
    GuestCpu *cpu = guest_cpu(device->guests, pending->vcpu);
    GArray *devices = cpu->vm->devices;
    g_array_append_val(cpu->requests, request);
    if (!devices->len || g_array_index(devices, ThreadId, devices->len - 1) != device->thread)
        g_array_append_val(devices, device->thread);
}

static void close_request(Device *device, const Pending *pending, const Completion *completion)
{
    bool slept = pending->since < completion->burst->start;
    if (device->learning) {
        if (slept && pending->kicked)
            learn(device, pending, completion);
    } else if (slept ? is_credible(device, pending, completion)
                     : device->habits.established || pending->reaction >= REACTION_RELAYED) {
        add_request(device, pending,
                    (Request){pending->since, completion->burst->start, completion->when.end,
                              device->thread, pending->kicked, slept});
    }
    device->previous = (Pending){pending->vcpu, completion->when.end};
}

/* A completion with no kick pending: the requests were queued, or the thread was awake when they
 * came. */
static void complete_unkicked(Device *device, const Completion *completion)
{
    Pending pending = device->previous;
    if (pending.vcpu == NO_THREAD ||
        (pending.since < completion->burst->start && !completion->burst->from_disk &&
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
           pending->since >= completion->burst->start &&
           (device->learning || device->habits.established);
}

/* The thread was up and completed nothing, so its next delivery may well be about something else.
 */
static void pass_over(Device *device)
{
    device->habits.missed += device->learning;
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
                 : completion->when.start - pending.since <= device->habits.longest)
            *pending_at(device, kept++) = pending;
    }
    g_array_set_size(device->pending, kept);
}

static void kick(Device *device, const Burst *burst)
{
    int64_t pause = burst->start - device->previous.since;
    if (device->learning && burst->waker == device->previous.vcpu)
        device->habits.lockstep += pause < device->previous_latency / LOCKSTEP_RATIO;
    device->previous_latency = 0;
    device->habits.kicks += device->learning;
    device->unkicked = 0;
    for (guint i = device->pending->len; i-- > 0;) {
        if (pending_at(device, i)->vcpu == burst->waker ||
            (i == 0 && device->pending->len == MOST_PENDING))
            g_array_remove_index(device->pending, i);
    }
    Pending pending = {burst->waker, burst->start, .kicked = true};
    g_array_append_val(device->pending, pending);
}

static bool halted_between(const Device *device, ThreadId vcpu, Span span)
{
    const GArray *halts = guest_cpu(device->guests, vcpu)->halts;
    guint index = first_halt_until(halts, span.start + 1);
    return index < halts->len && g_array_index(halts, Halt, index).start < span.end;
}

/* A backend's interrupt on top of a vCPU looks like a kick. But it comes when a request is due,
 * or from a VM that the thread does not serve, or it answers a vCPU that has polled all along. */
static bool is_false_kick(const Device *device, const Burst *burst)
{
    const Habits *habits = &device->habits;
    if (!burst->guessed)
        return false;
    if (habits->established && habits->vm && !habits->shared &&
        guest_cpu(device->guests, burst->waker)->vm != habits->vm)
        return true;
    for (guint i = 0; i < device->pending->len; i++) {
        const Pending *pending = pending_at(device, i);
        int64_t age = burst->start - pending->since;
        if (habits->established && age >= habits->usual - habits->usual / 4 &&
            age <= habits->longest)
            return true;
        if (device->learning && pending->vcpu == burst->waker && !pending->doubtful &&
            burst->delivery_count &&
            !halted_between(device, pending->vcpu, (Span){pending->since, burst->start}))
            return true;
    }
    return false;
}

void device_take(Device *device, const Burst *burst)
{
    if (burst->after_gap || burst->trigger == TRIGGER_INPUT)
        forget(device);
    if (burst->trigger == TRIGGER_INPUT)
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

static bool answers_as_a_rule(const Habits *habits)
{
    if (habits->certain >= FEW)
        return MOST_STAGES * habits->answered > habits->missed;
    if (habits->lockstep >= MANY && 4 * habits->lockstep >= 3 * habits->completed)
        return true;
    if (habits->answered <= habits->missed)
        return false;
    /* A VMM's main thread is mostly woken because a vCPU lets go of a lock. */
    if (habits->answered >= MANY)
        return habits->kicks <= MOST_BATCHED * habits->completed;
    return habits->answered >= FEW && 3 * habits->answered >= 2 * habits->completed;
}

static void judge_habits(Device *device)
{
    Habits *habits = &device->habits;
    habits->usual = percentile_of(device->latencies, 50);
    habits->longest = 2 * MIN(percentile_of(device->latencies, 95), MAX_TIME / 2);
    habits->established = answers_as_a_rule(habits);
}

/* A vCPU that halts with a request unanswered is not known to be idle. */
static void add_unanswered(const Device *device)
{
    int64_t end = model_thread(device->guests->model, device->thread)->end;
    for (guint i = 0; device->habits.established && i < device->pending->len; i++) {
        const Pending *pending = pending_at(device, i);
        bool overdue = end - pending->since > device->habits.longest;
        if (!pending->doubtful)
            add_request(
                device, pending,
                (Request){pending->since, end, end, overdue ? NO_THREAD : device->thread, true});
    }
}

void device_end_round(Device *device)
{
    if (device->learning)
        judge_habits(device);
    else
        add_unanswered(device);
    device->learning = false;
    forget(device);
}
