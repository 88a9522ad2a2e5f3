#include "record/translator.h"

#include "base/intern.h"
#include "record/lender.h"
#include "record/wake_origin.h"

G_STATIC_ASSERT(RAW_NO_TID == (int)NO_TID && RAW_HARDIRQ == (int)CONTEXT_HARDIRQ);

enum { LENDER_RUNNABLE, LENDER_SLEEPING, LENDER_BLOCKED, LENDER_COUNT };

typedef struct {
    int32_t pid;
    Comm comm;
    /* Its latest wait. */
    int64_t left_at, length;
    Ticket departure;
    uint8_t lender;
    bool owes_stack, overdue;
    Lender lenders[LENDER_COUNT];
    GHashTable *waker_lenders; /* the waker's tid, or minus a RawOrigin -> Lender; may be NULL */
} Task;

struct Translator {
    Trace *trace;
    Host *host;
    Resolver *resolver;
    Holdback *out;
    int64_t sample_period;
    GHashTable *tasks;        /* tid -> Task */
    GHashTable *known_stacks; /* a summary's hashes -> StackId */
    bool may_owe_stacks;
};

static void task_free(void *data)
{
    Task *task = data;
    g_clear_pointer(&task->waker_lenders, g_hash_table_unref);
    g_free(task);
}

Translator *translator_new(Trace *trace, Host *host, Resolver *resolver, Holdback *out,
                           int64_t sample_period)
{
    Translator *translator = g_new(Translator, 1);
    *translator = (Translator){trace,
                               host,
                               resolver,
                               out,
                               sample_period,
                               g_hash_table_new_full(NULL, NULL, NULL, task_free),
                               g_hash_table_new(NULL, NULL)};
    return translator;
}

void translator_free(Translator *translator)
{
    g_hash_table_unref(translator->tasks);
    g_hash_table_unref(translator->known_stacks);
    g_free(translator);
}

static Task *find_task(const Translator *translator, int32_t tid)
{
    return tid > 0 ? g_hash_table_lookup(translator->tasks, GINT_TO_POINTER(tid)) : NULL;
}

static void remove_task(Translator *translator, int32_t tid)
{
    const Task *task = find_task(translator, tid);
    if (task)
        resolver_remove_thread(translator->resolver, task->pid);
    g_hash_table_remove(translator->tasks, GINT_TO_POINTER(tid));
}

static Task *add_task(Translator *translator, int32_t tid, int32_t pid)
{
    remove_task(translator, tid);
    resolver_add_thread(translator->resolver, pid);
    Task *task = g_new0(Task, 1);
    task->pid = pid;
    g_hash_table_insert(translator->tasks, GINT_TO_POINTER(tid), task);
    return task;
}

static StackId stack_of(const Translator *translator, const RawEvent *raw)
{
    if (!raw_stack(raw))
        return 0;
    const Task *task = find_task(translator, raw->tid);
    return resolver_stack(translator->resolver, task ? task->pid : NO_TID, raw);
}

static Event event_from(const Translator *translator, const RawEvent *raw, EventKind kind)
{
    return (Event){.time = (int64_t)raw->time,
                   .tid = raw->tid,
                   .stack = stack_of(translator, raw),
                   .cpu = raw->cpu,
                   .kind = kind,
                   .context = raw->flags & RAW_CONTEXT_MASK};
}

static TaskState task_state_of(RawState state)
{
    static const TaskState states[] = {
        [RAW_PREEMPTED] = TASK_PREEMPTED, [RAW_YIELDED] = TASK_RUNNABLE,
        [RAW_SLEEPING] = TASK_SLEEPING,   [RAW_BLOCKED] = TASK_BLOCKED,
        [RAW_IO_BLOCKED] = TASK_BLOCKED,  [RAW_IDLE] = TASK_IDLE,
        [RAW_STOPPED] = TASK_STOPPED,     [RAW_TRACED] = TASK_TRACED,
        [RAW_PARKED] = TASK_PARKED,       [RAW_DEAD] = TASK_DEAD,
        [RAW_RUNNING] = TASK_RUNNABLE};
    return states[state];
}

static Answer iowait_of(RawState state)
{
    return state == RAW_IO_BLOCKED ? ANSWER_YES : ANSWER_NO;
}

static void translate_thread(Translator *translator, const RawThread *raw)
{
    Task *task = find_task(translator, raw->tid);
    if (!task || task->pid != raw->tgid)
        task = add_task(translator, raw->tid, raw->tgid);
    task->comm = comm_from(raw->comm, sizeof raw->comm);
    if (raw->running_since && !translator->trace->summary)
        holdback_insert(translator->out, &(Event){.time = (int64_t)raw->running_since,
                                                  .tid = raw->tid,
                                                  .cpu = raw->event.cpu,
                                                  .kind = EVENT_SWITCH_IN});
    holdback_add(translator->out,
                 &(Event){.time = (int64_t)raw->event.time,
                          .tid = raw->tid,
                          .tgid = raw->tgid,
                          .cpu = NO_CPU,
                          .kind = EVENT_THREAD_INFO,
                          .info = {intern_string(task->comm.text),
                                   host_cgroup_path(translator->host, raw->cgroup_id), true}});
}

static void begin_wait(Translator *translator, Task *task, const RawEvent *raw, Ticket departure)
{
    RawState state = raw->change.state;
    task->left_at = (int64_t)raw->time;
    task->departure = departure;
    task->lender = state <= RAW_YIELDED                   ? LENDER_RUNNABLE
                   : task_state_of(state) == TASK_BLOCKED ? LENDER_BLOCKED
                                                          : LENDER_SLEEPING;
    task->owes_stack = raw->flags & RAW_STACK_SKIPPED;
    task->overdue = false;
    translator->may_owe_stacks |= task->owes_stack;
}

static void end_wait(Translator *translator, Task *task, const RawEvent *raw)
{
    task->length = (int64_t)raw->time - task->left_at;
    if (task->owes_stack && !(raw->flags & RAW_STACK_FOLLOWS)) {
        holdback_set_stack(translator->out, task->departure,
                           lender_lend(&task->lenders[task->lender], task->length));
        task->owes_stack = false;
    }
}

static void translate_wait_stack(Translator *translator, const RawEvent *raw)
{
    Task *task = find_task(translator, raw->tid);
    if (!task || !task->owes_stack)
        return;
    StackId stack = stack_of(translator, raw);
    holdback_set_stack(translator->out, task->departure, stack);
    task->owes_stack = false;
    if (raw_stack(raw)->stands_for)
        lender_add(&task->lenders[task->lender], stack, raw_stack(raw)->stands_for - task->length);
}

/* A thread out of scope is left out, since nothing would tell of its leaving the CPU. */
static void translate_switch(Translator *translator, const RawEvent *raw)
{
    Event event = event_from(translator, raw, EVENT_SWITCH);
    event.change.prev_tid = raw->tid;
    event.change.next_tid = raw->change.next;
    event.change.prev_prio = raw->change.prev_prio;
    event.change.next_prio = raw->change.next_prio;
    event.change.prev_state = task_state_of(raw->change.state);
    event.change.iowait = iowait_of(raw->change.state);
    if (raw->tid == NO_TID) {
        event.kind = EVENT_SWITCH_IN;
        event.tid = raw->change.next;
    }
    Ticket ticket = translator->trace->summary ? 0 : holdback_add(translator->out, &event);
    Task *prev = find_task(translator, raw->tid);
    Task *next = find_task(translator, raw->change.next);
    if (next)
        end_wait(translator, next, raw);
    if (prev && raw->change.state == RAW_DEAD)
        remove_task(translator, raw->tid);
    else if (prev)
        begin_wait(translator, prev, raw, ticket);
}

static Lender *waker_lender(Task *sleeper, const RawEvent *raw, bool create)
{
    enum { MAX_WAKERS = 64 };
    void *waker =
        GINT_TO_POINTER(raw->wake.origin <= ORIGIN_LOOPBACK ? raw->tid : -raw->wake.origin);
    if (!sleeper->waker_lenders)
        sleeper->waker_lenders = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    Lender *lender = g_hash_table_lookup(sleeper->waker_lenders, waker);
    if (!lender && create) {
        if (g_hash_table_size(sleeper->waker_lenders) == MAX_WAKERS)
            g_hash_table_remove_all(sleeper->waker_lenders);
        lender = g_new0(Lender, 1);
        g_hash_table_insert(sleeper->waker_lenders, waker, lender);
    }
    return lender;
}

/* A skipped stack is borrowed from an earlier wake-up of the same thread by the same waker. */
static void share_waker_stack(const Translator *translator, const RawEvent *raw, Event *event)
{
    uint32_t stands_for = raw_stack(raw) ? raw_stack(raw)->stands_for : 0;
    if (!stands_for && !(raw->flags & RAW_STACK_SKIPPED))
        return;
    Task *sleeper = find_task(translator, raw->wake.tid);
    Lender *lender = sleeper ? waker_lender(sleeper, raw, stands_for) : NULL;
    if (lender && stands_for)
        lender_add(lender, event->stack, stands_for - (event->time - sleeper->left_at));
    else if (lender && sleeper->owes_stack)
        event->stack = lender_lend(lender, event->time - sleeper->left_at);
}

static void translate_wake(Translator *translator, const RawEvent *raw, EventKind kind)
{
    Event event = event_from(translator, raw, kind);
    event.wake.tid = raw->wake.tid;
    event.wake.prio = (int16_t)(raw->wake.prio_plus_one - 1);
    event.wake.target_cpu = raw->wake.cpu;
    if (kind == EVENT_WAKING) {
        name_wake_origin(&event, raw, translator->trace->stacks, translator->host,
                         translator->resolver);
        share_waker_stack(translator, raw, &event);
    }
    holdback_add(translator->out, &event);
}

/* A summary's totals come late, so it has no events that begin or end a thread's life. */
static void add_unless_summary(const Translator *translator, const Event *event)
{
    if (!translator->trace->summary)
        holdback_add(translator->out, event);
}

static void translate_fork(Translator *translator, const RawEvent *raw)
{
    add_task(translator, raw->child.tid, raw->child.tgid);
    const Task *parent = find_task(translator, raw->tid);
    Event event = event_from(translator, raw, EVENT_FORK);
    event.fork.tid = raw->child.tid;
    event.fork.is_thread = raw->child.tid != raw->child.tgid ? ANSWER_YES : ANSWER_NO;
    if (parent) {
        event.fork.comm = parent->comm;
        resolver_fork(translator->resolver, parent->pid, raw->child.tgid);
    }
    add_unless_summary(translator, &event);
}

static void translate_exec(Translator *translator, const RawExec *raw)
{
    int32_t tid = raw->event.tid;
    int32_t old_tid = raw->event.child.tid;
    Task *task = find_task(translator, old_tid);
    if (task && old_tid != tid) {
        remove_task(translator, tid);
        g_hash_table_steal(translator->tasks, GINT_TO_POINTER(old_tid));
        g_hash_table_insert(translator->tasks, GINT_TO_POINTER(tid), task);
    }
    resolver_note_mappings(translator->resolver, &raw->event);
    Event event = event_from(translator, &raw->event, EVENT_EXEC);
    event.exec.filename = intern(raw->filename, sizeof raw->filename);
    event.exec.tid = tid;
    event.exec.old_tid = old_tid;
    add_unless_summary(translator, &event);
}

static void translate_rename(Translator *translator, const RawThread *raw)
{
    Task *task = find_task(translator, raw->tid);
    if (!task)
        return;
    Event event = event_from(translator, &raw->event, EVENT_RENAME);
    event.rename.tid = raw->tid;
    event.rename.old_comm = task->comm;
    event.rename.new_comm = task->comm = comm_from(raw->comm, sizeof raw->comm);
    if (translator->trace->summary)
        event = (Event){event.time,
                        raw->tid,
                        task->pid,
                        .cpu = NO_CPU,
                        .kind = EVENT_THREAD_INFO,
                        .info = {.name = intern_string(task->comm.text), .current = true}};
    holdback_add(translator->out, &event);
}

/* For the records that stand for one event, and change nothing here. */
static Event plain_event(Translator *translator, const RawEvent *raw)
{
    static const EventKind kinds[] = {[RAW_EXIT] = EVENT_EXIT,
                                      [RAW_SAMPLE] = EVENT_SAMPLE,
                                      [RAW_BLOCK_ISSUE] = EVENT_BLOCK_ISSUE,
                                      [RAW_BLOCK_COMPLETE] = EVENT_BLOCK_COMPLETE,
                                      [RAW_KVM_VCPU_WAKEUP] = EVENT_KVM_VCPU_WAKEUP,
                                      [RAW_KVM_INJECT] = EVENT_KVM_INJECT,
                                      [RAW_KVM_ACCEPT_IRQ] = EVENT_KVM_ACCEPT_IRQ,
                                      [RAW_KVM_IPI] = EVENT_KVM_IPI,
                                      [RAW_LOST] = EVENT_LOST};
    Event event = event_from(translator, raw, kinds[raw->kind]);
    switch (event.kind) {
    case EVENT_EXIT:
        event.task.tid = raw->tid;
        break;
    case EVENT_SAMPLE:
        event.sample.period = (uint64_t)translator->sample_period;
        break;
    case EVENT_BLOCK_ISSUE:
    case EVENT_BLOCK_COMPLETE:
        host_disk_name(translator->host, raw->block.device);
        event.block.sector = raw->block.sector;
        event.block.bytes = raw->block.bytes;
        event.block.device = raw->block.device;
        event.block.operation = raw->block.operation;
        break;
    case EVENT_KVM_VCPU_WAKEUP:
        event.kvm.halted_ns = (int64_t)raw->halt.halted_ns;
        event.kvm.polled = raw->halt.polled;
        event.kvm.vcpu = -1;
        break;
    case EVENT_LOST:
        event.lost.count = raw->lost;
        translator->trace->quality.lost_events += raw->lost;
        break;
    default:
        event.kvm.vcpu = raw->interrupt.vcpu;
        event.kvm.vector = raw->interrupt.vector;
    }
    return event;
}

void translate(Translator *translator, const RawEvent *raw)
{
    switch (raw->kind) {
    case RAW_SWITCH:
        return translate_switch(translator, raw);
    case RAW_WAIT_STACK:
        return translate_wait_stack(translator, raw);
    case RAW_WAKING:
        return translate_wake(translator, raw, EVENT_WAKING);
    case RAW_WAKEUP_NEW:
        return translate_wake(translator, raw, EVENT_WAKEUP_NEW);
    case RAW_MIGRATE:
        return translate_wake(translator, raw, EVENT_MIGRATE);
    case RAW_THREAD:
        return translate_thread(translator, (const RawThread *)raw);
    case RAW_FORK:
        return translate_fork(translator, raw);
    case RAW_EXEC:
        return translate_exec(translator, (const RawExec *)raw);
    case RAW_RENAME:
        return translate_rename(translator, (const RawThread *)raw);
    case RAW_MAP:
    case RAW_UNMAP_ALL:
    case RAW_MAPS_LOST:
        return resolver_note_mappings(translator->resolver, raw);
    case RAW_KNOWN_STACK:
        g_hash_table_insert(translator->known_stacks, (void *)raw->hash,
                            GUINT_TO_POINTER(stack_of(translator, raw)));
        break;
    case RAW_EXTRA:
        holdback_add(translator->out, &((const RawExtra *)raw)->finished);
        break;
    default: {
        Event event = plain_event(translator, raw);
        holdback_add(translator->out, &event);
    }
    }
}

static void add_total(Translator *translator, Event event, RawState state, RawTotal total)
{
    event.cpu = NO_CPU;
    event.kind = EVENT_WAIT_TOTAL;
    event.wait_total.count = total.count;
    event.wait_total.iowait = iowait_of(state);
    event.wait_total.state = task_state_of(state);
    event.wait_total.ns = (int64_t)total.waiting_ns;
    if (total.waiting_ns)
        holdback_add(translator->out, &event);
    event.wait_total.iowait = ANSWER_NO;
    event.wait_total.state = state <= RAW_YIELDED ? TASK_PREEMPTED : TASK_RUNNABLE;
    event.wait_total.ns = (int64_t)total.runnable_ns;
    if (total.runnable_ns)
        holdback_add(translator->out, &event);
}

void translate_total(Translator *translator, const Total *total, int64_t time)
{
    void *stack = g_hash_table_lookup(translator->known_stacks, (void *)total->key.stack_hash);
    add_total(translator, (Event){time, total->key.tid, .stack = GPOINTER_TO_UINT(stack)},
              total->key.state, total->total);
}

static void translate_found(Translator *translator, RawScan scan, const RawEvent *raw, int64_t time)
{
    Task *task = find_task(translator, raw->tid);
    RawState state = raw->found.state;
    if (scan == SCAN_START) {
        Event event = event_from(translator, raw, EVENT_SWITCH_IN);
        event.time = time;
        if (state != RAW_RUNNING) {
            event.kind = EVENT_ASLEEP;
            event.cpu = state == RAW_YIELDED ? raw->cpu : NO_CPU;
            event.change.prev_state = task_state_of(state);
            event.change.iowait = iowait_of(state);
        }
        holdback_add(translator->out, &event);
    } else if (scan == SCAN_OPEN && raw_stack(raw)) {
        uint64_t ns = (uint64_t)MAX(time - (int64_t)raw->found.since, 0);
        add_total(translator, (Event){time, raw->tid, .stack = stack_of(translator, raw)}, state,
                  state <= RAW_YIELDED ? (RawTotal){0, ns, 1} : (RawTotal){ns, 0, 1});
    } else if (task && task->owes_stack && task->left_at == (int64_t)raw->found.since) {
        holdback_set_stack(translator->out, task->departure, stack_of(translator, raw));
    }
}

void translate_scan(Translator *translator, RawScan scan, const GByteArray *records, int64_t time)
{
    for (size_t at = 0; at < records->len;) {
        const RawEvent *raw = (const RawEvent *)(records->data + at);
        if (raw->kind == RAW_FOUND)
            translate_found(translator, scan, raw, time);
        else
            translate(translator, raw);
        at += raw_scanned_size(raw);
    }
}

bool translator_has_overdue_stacks(Translator *translator, int64_t time)
{
    if (!translator->may_owe_stacks)
        return false;
    bool any = false;
    translator->may_owe_stacks = false;
    GHashTableIter tasks;
    g_hash_table_iter_init(&tasks, translator->tasks);
    for (void *value; g_hash_table_iter_next(&tasks, NULL, &value);) {
        Task *task = value;
        if (!task->owes_stack || task->overdue)
            continue;
        task->overdue = task->left_at <= time;
        any |= task->overdue;
        translator->may_owe_stacks |= !task->overdue;
    }
    return any;
}

static void forget_loans(G_GNUC_UNUSED void *tid, void *value, G_GNUC_UNUSED void *data)
{
    Task *task = value;
    memset(task->lenders, 0, sizeof task->lenders);
    g_clear_pointer(&task->waker_lenders, g_hash_table_unref);
}

void translator_forget_stacks(Translator *translator)
{
    g_hash_table_foreach(translator->tasks, forget_loans, NULL);
}
