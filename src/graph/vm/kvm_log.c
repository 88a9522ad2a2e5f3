#include "graph/vm/kvm_log.h"

#include "base/intern.h"
#include "base/units.h"

typedef enum { MODE_UNKNOWN, MODE_GUEST, MODE_HOST } Mode;

/* arm64's WFx is a halt for WFI, and a spin for WFE. */
typedef enum { HALTS_NEVER, HALTS_SOMETIMES, HALTS_ALWAYS } HaltExit;

typedef struct {
    ExitCost cost;
    Histogram lengths; /* from each exit to the next entry */
    HaltExit halts;
} Reason;

typedef struct {
    GArray *halts, *injections; /* either may be NULL */
    int64_t first_event;
    BlockCounts issued;
    bool injecting; /* no vCPU has yet accepted the last injection */

    Mode mode;
    Reason *reason;      /* of the exit, with MODE_HOST */
    GHashTable *reasons; /* interned name -> Reason */
    bool in_exit;        /* its last event of the two was an exit */
    bool halted;         /* in that exit */
    bool halt_is_over;   /* though the exit is not: kvm_vcpu_wakeup alone tells of further halts */
    bool entered;        /* ever */
    bool on_cpu;
    uint16_t cpu;
    uint64_t losses;    /* its CPU's count when it last got there */
    int64_t counted_to; /* its running time up to here is in the sums */
    int64_t exited_at;
    int64_t left_at;    /* when it first left the CPU after the exit; MAX_TIME if it has not */
    int64_t poll_start; /* -1 until kvm_vcpu_wakeup tells */
    int64_t poll_end;
    int64_t guest_ns, polling_ns;
} ThreadLog;

struct KvmLog {
    const Model *model;
    GPtrArray *threads; /* ThreadLog or NULL, by ThreadId */
    uint64_t losses[MAX_CPUS];
};

static ThreadLog *find_log(const KvmLog *log, ThreadId thread)
{
    return thread < log->threads->len ? log->threads->pdata[thread] : NULL;
}

static void reason_free(void *data)
{
    histogram_clear(&((Reason *)data)->lengths);
    g_free(data);
}

static ThreadLog *log_of(KvmLog *log, ThreadId thread, int64_t now)
{
    if (log->threads->len <= thread)
        g_ptr_array_set_size(log->threads, (int)thread + 1);
    if (!log->threads->pdata[thread]) {
        ThreadLog fresh = {.first_event = now,
                           .reasons = g_hash_table_new_full(NULL, NULL, NULL, reason_free)};
        log->threads->pdata[thread] = g_memdup2(&fresh, sizeof fresh);
    }
    return log->threads->pdata[thread];
}

static void thread_log_free(void *data)
{
    ThreadLog *thread = data;
    if (!thread)
        return;
    g_clear_pointer(&thread->halts, g_array_unref);
    g_clear_pointer(&thread->injections, g_array_unref);
    g_hash_table_unref(thread->reasons);
    g_free(thread);
}

/* x86 says HLT, hlt, EXIT_HLT or idle-halt. */
static HaltExit halts_in(const char *reason)
{
    if (strcasestr(reason, "hlt") || strcasestr(reason, "halt"))
        return HALTS_ALWAYS;
    return strcasestr(reason, "wfx") || strcasestr(reason, "wfi") ? HALTS_SOMETIMES : HALTS_NEVER;
}

static Reason *reason_named(GHashTable *reasons, const char *name)
{
    Reason *reason = g_hash_table_lookup(reasons, name);
    if (!reason) {
        reason = g_new(Reason, 1);
        *reason = (Reason){{name}, .halts = halts_in(name)};
        g_hash_table_insert(reasons, (void *)name, reason);
    }
    return reason;
}

static bool is_halted(const ThreadLog *vcpu)
{
    return vcpu->mode == MODE_HOST && vcpu->halted;
}

static void add_halt(ThreadLog *vcpu, Span halt)
{
    if (!vcpu->halts)
        vcpu->halts = g_array_new(false, false, sizeof(Span));
    if (vcpu->halts->len)
        halt.start = MAX(halt.start, g_array_index(vcpu->halts, Span, vcpu->halts->len - 1).end);
    g_array_append_val(vcpu->halts, halt);
}

/* Brings the sums up to an event that shows the vCPU on a CPU. */
static void advance(const KvmLog *log, ThreadLog *vcpu, const ResolvedEvent *resolved)
{
    uint16_t cpu = MIN(resolved->event->cpu, MAX_CPUS - 1);
    if (vcpu->on_cpu && (vcpu->cpu != cpu || vcpu->losses != log->losses[cpu]))
        vcpu->mode = MODE_UNKNOWN;
    int64_t ran = vcpu->on_cpu ? resolved->time - vcpu->counted_to : 0;
    if (vcpu->mode == MODE_GUEST)
        vcpu->guest_ns += ran;
    else if (vcpu->mode == MODE_HOST)
        vcpu->reason->cost.ns += ran;
    vcpu->on_cpu = true;
    vcpu->cpu = cpu;
    vcpu->losses = log->losses[cpu];
    vcpu->counted_to = resolved->time;
}

/* A halted vCPU polls until it is woken or first leaves its CPU. */
static void end_halt(ThreadLog *vcpu, int64_t now)
{
    Span poll = vcpu->poll_start < 0 ? (Span){vcpu->exited_at, now}
                                     : (Span){vcpu->poll_start, vcpu->poll_end};
    int64_t polled = MIN(poll.end, vcpu->left_at) - MAX(poll.start, vcpu->exited_at);
    polled = CLAMP(polled, 0, vcpu->reason->cost.ns);
    vcpu->polling_ns += polled;
    vcpu->reason->cost.ns -= polled;
    add_halt(vcpu, (Span){vcpu->exited_at, now});
}

static void take_exit(ThreadLog *vcpu, const ResolvedEvent *resolved)
{
    const char *name = resolved->event->kvm.reason;
    vcpu->mode = MODE_HOST;
    vcpu->reason = reason_named(vcpu->reasons, name ? name : intern_string("unknown"));
    vcpu->reason->cost.count++;
    vcpu->halted = vcpu->reason->halts == HALTS_ALWAYS;
    vcpu->exited_at = resolved->time;
    vcpu->in_exit = true;
    vcpu->halt_is_over = false;
    vcpu->left_at = MAX_TIME;
    vcpu->poll_start = -1;
}

/* The vCPU has slept or polled, which it does not for a spin. */
static void confirm_halt(ThreadLog *vcpu)
{
    vcpu->halted |=
        vcpu->mode == MODE_HOST && vcpu->reason->halts == HALTS_SOMETIMES && !vcpu->halt_is_over;
}

/* A halted vCPU that was woken and sleeps again may have been called out of its guest for a pause.
 */
static void take_sleep(ThreadLog *vcpu)
{
    confirm_halt(vcpu);
    if (!is_halted(vcpu) || vcpu->poll_start < 0)
        return;
    end_halt(vcpu, vcpu->poll_end);
    vcpu->halted = false;
    vcpu->halt_is_over = true;
}

static void take_wakeup(ThreadLog *vcpu, const ResolvedEvent *resolved)
{
    int64_t now = resolved->time;
    confirm_halt(vcpu);
    vcpu->poll_start = now - CLAMP(resolved->event->kvm.halted_ns, 0, now);
    vcpu->poll_end = now;
    if (!is_halted(vcpu) || !vcpu->entered)
        add_halt(vcpu, (Span){vcpu->poll_start, now});
}

/* One interrupt can show as several events: on each controller that it passes. */
static void take_injection(ThreadLog *thread, const ResolvedEvent *resolved)
{
    bool is_vcpu = thread->halts || thread->entered;
    if (resolved->in_interrupt || is_vcpu)
        return;
    bool accepts = resolved->event->kind == EVENT_KVM_ACCEPT_IRQ;
    bool repeats = accepts && thread->injecting;
    thread->injecting = !accepts;
    if (!thread->injections)
        thread->injections = g_array_new(false, false, sizeof(int64_t));
    if (!repeats)
        g_array_append_val(thread->injections, resolved->time);
}

static void take_switch(KvmLog *log, const ResolvedEvent *resolved)
{
    EventKind kind = resolved->event->kind;
    ThreadLog *leaving = kind == EVENT_SWITCH_IN ? NULL : find_log(log, resolved->current);
    ThreadLog *arriving = kind == EVENT_SWITCH_OUT ? NULL : find_log(log, resolved->target);
    if (leaving) {
        advance(log, leaving, resolved);
        if (resolved->event->change.prev_state == TASK_SLEEPING)
            take_sleep(leaving);
        leaving->on_cpu = false;
        leaving->left_at = MIN(leaving->left_at, resolved->time);
    }
    if (arriving) {
        if (arriving->on_cpu) /* it was not seen to leave */
            arriving->mode = MODE_UNKNOWN;
        advance(log, arriving, resolved);
    }
}

static void take_kvm_event(KvmLog *log, const ResolvedEvent *resolved)
{
    ThreadLog *thread = log_of(log, resolved->current, resolved->time);
    advance(log, thread, resolved);
    switch (resolved->event->kind) {
    case EVENT_KVM_ENTRY:
        if (thread->in_exit)
            histogram_add(&thread->reason->lengths, resolved->time - thread->exited_at);
        thread->in_exit = false;
        if (is_halted(thread))
            end_halt(thread, resolved->time);
        thread->mode = MODE_GUEST;
        thread->entered = true;
        break;
    case EVENT_KVM_EXIT:
        take_exit(thread, resolved);
        break;
    case EVENT_BLOCK_ISSUE:
        thread->issued.reads += resolved->event->block.operation == BLOCK_READ;
        thread->issued.writes += resolved->event->block.operation == BLOCK_WRITE;
        break;
    case EVENT_KVM_VCPU_WAKEUP:
        take_wakeup(thread, resolved);
        break;
    default:
        take_injection(thread, resolved);
    }
}

static void take_event(void *data, const ResolvedEvent *resolved)
{
    KvmLog *log = data;
    const Event *event = resolved->event;
    if (event->kind == EVENT_SWITCH || event->kind == EVENT_SWITCH_OUT ||
        event->kind == EVENT_SWITCH_IN) {
        take_switch(log, resolved);
    } else if (event->kind == EVENT_LOST) {
        for (unsigned cpu = 0; event->cpu == NO_CPU && cpu < model_trace(log->model)->cpus; cpu++)
            log->losses[MIN(cpu, MAX_CPUS - 1)]++;
        log->losses[MIN(event->cpu, MAX_CPUS - 1)]++;
    } else if (resolved->current != NO_THREAD &&
               !thread_is_idle(model_thread(log->model, resolved->current))) {
        take_kvm_event(log, resolved);
    }
}

KvmLog *kvm_log_new(Model *model)
{
    KvmLog *log = g_new0(KvmLog, 1);
    log->model = model;
    log->threads = g_ptr_array_new_with_free_func(thread_log_free);
    uint64_t kinds = EVENT_BIT(EVENT_SWITCH) | EVENT_BIT(EVENT_SWITCH_OUT) |
                     EVENT_BIT(EVENT_SWITCH_IN) | EVENT_BIT(EVENT_LOST) |
                     EVENT_BIT(EVENT_KVM_ENTRY) | EVENT_BIT(EVENT_KVM_EXIT) |
                     EVENT_BIT(EVENT_KVM_VCPU_WAKEUP) | EVENT_BIT(EVENT_KVM_INJECT) |
                     EVENT_BIT(EVENT_KVM_ACCEPT_IRQ) | EVENT_BIT(EVENT_BLOCK_ISSUE);
    model_observe(model, (Observer){.event = take_event, .event_kinds = kinds, .data = log});
    return log;
}

void kvm_log_free(KvmLog *log)
{
    g_ptr_array_unref(log->threads);
    g_free(log);
}

const GArray *kvm_log_halts(KvmLog *log, ThreadId vcpu)
{
    ThreadLog *thread = find_log(log, vcpu);
    if (!thread)
        return NULL;
    if (is_halted(thread) && thread->entered) {
        add_halt(thread, (Span){thread->exited_at, model_span(log->model).end});
        thread->mode = MODE_UNKNOWN;
    }
    /* Entries and exits with no halt among them tell something too. */
    if (!thread->halts && thread->entered && thread->reason)
        thread->halts = g_array_new(false, false, sizeof(Span));
    return thread->halts;
}

int64_t kvm_log_start(const KvmLog *log, ThreadId vcpu)
{
    const ThreadLog *thread = find_log(log, vcpu);
    if (!thread)
        return MAX_TIME;
    return model_event_count(log->model, EVENT_KVM_VCPU_WAKEUP) ? -1 : thread->first_event;
}

const GArray *kvm_log_injections(const KvmLog *log, ThreadId thread)
{
    const ThreadLog *found = find_log(log, thread);
    return found ? found->injections : NULL;
}

BlockCounts kvm_log_block_counts(const KvmLog *log, ThreadId thread)
{
    const ThreadLog *found = find_log(log, thread);
    return found ? found->issued : (BlockCounts){0};
}

void kvm_log_visit_exits(const KvmLog *log, ThreadId vcpu, ExitVisitor visit, void *data)
{
    const ThreadLog *thread = find_log(log, vcpu);
    g_autoptr(GList) reasons = thread ? g_hash_table_get_values(thread->reasons) : NULL;
    for (const GList *link = reasons; link; link = link->next) {
        const Reason *reason = link->data;
        if (reason->lengths.count)
            visit(data, reason->cost.reason, &reason->lengths);
    }
}

static int64_t add_exits(GHashTable *sums, const ThreadLog *vcpu)
{
    int64_t ns = 0;
    g_autoptr(GList) reasons = g_hash_table_get_values(vcpu->reasons);
    for (const GList *link = reasons; link; link = link->next) {
        const ExitCost *cost = &((const Reason *)link->data)->cost;
        ExitCost *sum = &reason_named(sums, cost->reason)->cost;
        sum->ns = add_times(sum->ns, cost->ns);
        sum->count += cost->count;
        ns += cost->ns;
    }
    return ns;
}

static int costliest_first(const void *left, const void *right)
{
    const ExitCost *a = left, *b = right;
    return a->ns == b->ns ? strcmp(a->reason, b->reason) : (a->ns < b->ns) - (a->ns > b->ns);
}

RunningSplit *kvm_log_split(const KvmLog *log, const GArray *vcpus)
{
    RunningSplit split = {0};
    g_autoptr(GHashTable) sums = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    for (guint i = 0; i < vcpus->len; i++) {
        ThreadId id = g_array_index(vcpus, ThreadId, i);
        const ThreadLog *vcpu = find_log(log, id);
        int64_t known = 0;
        if (vcpu && vcpu->entered && vcpu->reason) {
            known = vcpu->guest_ns + vcpu->polling_ns + add_exits(sums, vcpu);
            split.guest_ns = add_times(split.guest_ns, vcpu->guest_ns);
            split.polling_ns = add_times(split.polling_ns, vcpu->polling_ns);
        }
        int64_t running = MAX(known, model_thread(log->model, id)->ns[STATE_RUNNING]);
        split.running_ns = add_times(split.running_ns, running);
        split.unknown_ns = add_times(split.unknown_ns, running - known);
    }
    g_autoptr(GList) reasons = g_hash_table_get_values(sums);
    if (!reasons)
        return NULL;
    split.exits = g_array_new(false, false, sizeof(ExitCost));
    for (const GList *link = reasons; link; link = link->next)
        g_array_append_val(split.exits, ((const Reason *)link->data)->cost);
    g_array_sort(split.exits, costliest_first);
    return g_memdup2(&split, sizeof split);
}

void running_split_free(RunningSplit *split)
{
    g_array_unref(split->exits);
    g_free(split);
}
