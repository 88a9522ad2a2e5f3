#include "record/translator.h"
#include "record/kvm.h"

#include "base/intern.h"
#include "base/units.h"
#include "record/departed.h"
#include "record/earlier_waits.h"
#include "record/object_names.h"
#include "record/request_marks.h"
#include "record/wait_stacks.h"
#include "record/wake_origin.h"

G_STATIC_ASSERT(RAW_NO_TID == (int)NO_TID && RAW_HARDIRQ == (int)CONTEXT_HARDIRQ);

enum { RECENT_TASKS = 256 };

typedef struct {
    int32_t tid;
    int32_t pid;
    Comm comm;
    WaitStacks waits;
    uint64_t last_hash; /* in a summary, of the last stack that it sent */
} Task;

struct Translator {
    Trace *trace;
    Host *host;
    Resolver *resolver;
    ReorderBuffer *out;
    int64_t sample_period;
    GHashTable *tasks; /* tid -> Task */
    KnownStacks *known_stacks;
    guint tasks_left; /* by the last search for departed ones */
    int32_t held_tid; /* of the command, until it is let go; else 0 */
    bool may_owe_stacks;
    RequestMarks *requests;
    SiteNames *sites;
    Task *recent[RECENT_TASKS]; /* by tid; each event needs one or two */
};

static void task_free(void *data)
{
    Task *task = data;
    wait_stacks_clear(&task->waits);
    g_free(task);
}

Translator *translator_new(Trace *trace, Host *host, Resolver *resolver, ReorderBuffer *out,
                           int64_t sample_period)
{
    Translator *translator = g_new(Translator, 1);
    *translator = (Translator){trace,
                               host,
                               resolver,
                               out,
                               sample_period,
                               g_hash_table_new_full(NULL, NULL, NULL, task_free),
                               known_stacks_new()};
    translator->requests = request_marks_new();
    translator->sites = site_names_new(trace, resolver);
    return translator;
}

void translator_free(Translator *translator)
{
    g_hash_table_unref(translator->tasks);
    known_stacks_free(translator->known_stacks);
    request_marks_free(translator->requests);
    site_names_free(translator->sites);
    g_free(translator);
}

static Task *find_task(Translator *translator, int32_t tid)
{
    if (tid <= 0)
        return NULL;
    Task **recent = &translator->recent[tid % RECENT_TASKS];
    if (!*recent || (*recent)->tid != tid)
        *recent = g_hash_table_lookup(translator->tasks, GINT_TO_POINTER(tid));
    return *recent;
}

static void remove_task(Translator *translator, int32_t tid)
{
    const Task *task = find_task(translator, tid);
    if (!task)
        return;
    resolver_remove_thread(translator->resolver, task->pid);
    translator->recent[tid % RECENT_TASKS] = NULL;
    g_hash_table_remove(translator->tasks, GINT_TO_POINTER(tid));
}

static Task *add_task(Translator *translator, int32_t tid, int32_t pid)
{
    remove_task(translator, tid);
    resolver_add_thread(translator->resolver, pid);
    Task *task = g_new0(Task, 1);
    task->tid = tid;
    task->pid = pid;
    g_hash_table_insert(translator->tasks, GINT_TO_POINTER(tid), task);
    return task;
}

static StackId stack_of(Translator *translator, const RawEvent *raw)
{
    if (!raw_stack(raw))
        return 0;
    const Task *task = find_task(translator, raw->tid);
    return resolver_stack(translator->resolver, task ? task->pid : NO_TID, raw);
}

static Event event_from(Translator *translator, const RawEvent *raw, EventKind kind)
{
    return (Event){.time = (int64_t)raw->time,
                   .tid = raw->tid,
                   .stack = stack_of(translator, raw),
                   .site = site_names_find(translator->sites, raw->site),
                   .cpu = raw->cpu,
                   .kind = kind,
                   .context = raw->flags & RAW_CONTEXT_MASK};
}

/* Takes `command` and `affinity`, of which either may be NULL. */
static void add_thread_facts(Translator *translator, int64_t time, int32_t tid, char *command,
                             char *affinity)
{
    Event event = {.time = time, .tid = tid, .cpu = NO_CPU, .kind = EVENT_THREAD_INFO};
    event.info.command = intern_transient_string(command);
    event.info.affinity = intern_transient_string(affinity);
    if (command || affinity)
        reorder_buffer_add(translator->out, &event);
    g_free(command);
    g_free(affinity);
}

static void translate_thread(Translator *translator, const RawThread *raw)
{
    Task *task = find_task(translator, raw->tid);
    bool found = !task || task->pid != raw->tgid; /* a thread that was born here inherits */
    if (found)
        task = add_task(translator, raw->tid, raw->tgid);
    task->comm = comm_from(raw->comm, sizeof raw->comm);
    if (raw->running_since && !translator->trace->summary)
        reorder_buffer_insert(translator->out, &(Event){.time = (int64_t)raw->running_since,
                                                        .tid = raw->tid,
                                                        .cpu = raw->event.cpu,
                                                        .kind = EVENT_SWITCH_IN});
    reorder_buffer_add(translator->out,
                       &(Event){.time = (int64_t)raw->event.time,
                                .tid = raw->tid,
                                .tgid = raw->tgid,
                                .cpu = NO_CPU,
                                .kind = EVENT_THREAD_INFO,
                                .info = {intern_transient_string(task->comm.text),
                                         host_cgroup_path(translator->host, raw->cgroup_id), true,
                                         raw->is_target}});
    if (found)
        add_thread_facts(translator, (int64_t)raw->event.time, raw->tid, command_line_of(raw->tgid),
                         NULL);
}

static void translate_wait_stack(Translator *translator, const RawEvent *raw)
{
    Task *task = find_task(translator, raw->tid);
    if (task)
        wait_stacks_settle(&task->waits, stack_of(translator, raw), raw_stack(raw)->stands_for,
                           translator->out);
}

/* A thread that is not recorded has no tid here: nothing would tell of its leaving the CPU. */
static void translate_switch(Translator *translator, const RawEvent *raw)
{
    Event event = event_from(translator, raw, EVENT_SWITCH);
    event.change.prev_tid = raw->tid;
    event.change.next_tid = raw->change.next;
    event.change.prev_prio = raw->change.prev_prio;
    event.change.next_prio = raw->change.next_prio;
    event.change.prev_state = raw_task_state(raw->change.state);
    event.change.iowait = raw->change.in_iowait ? ANSWER_YES : raw_iowait(raw->change.state);
    if (raw->tid == NO_TID) {
        event.kind = EVENT_SWITCH_IN;
        event.tid = raw->change.next;
    }
    Ticket ticket = translator->trace->summary ? 0 : reorder_buffer_add(translator->out, &event);
    Task *prev = find_task(translator, raw->tid);
    Task *next = find_task(translator, raw->change.next);
    if (next)
        wait_stacks_end(&next->waits, raw, translator->out);
    if (prev && raw->change.state == RAW_DEAD)
        remove_task(translator, raw->tid);
    else if (prev)
        wait_stacks_begin(&prev->waits, raw, ticket);
    translator->may_owe_stacks |= (raw->flags & RAW_STACK_SKIPPED) != 0;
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
        Task *sleeper = find_task(translator, raw->wake.tid);
        if (sleeper)
            event.stack = wait_stacks_of_waker(&sleeper->waits, raw, event.stack);
    }
    reorder_buffer_add(translator->out, &event);
}

/* The command is born when it is let go: its wait for the recorder to start is not its own. */
static EventKind kind_of_waking(Translator *translator, const RawEvent *raw)
{
    if (raw->wake.tid != translator->held_tid)
        return EVENT_WAKING;
    translator->held_tid = 0;
    return EVENT_WAKEUP_NEW;
}

void translator_hold(Translator *translator, int32_t tid)
{
    translator->held_tid = tid;
}

/* A summary's totals come late, so it has no events that begin or end a thread's life. */
static void add_unless_summary(const Translator *translator, const Event *event)
{
    if (!translator->trace->summary)
        reorder_buffer_add(translator->out, event);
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
        translator->recent[old_tid % RECENT_TASKS] = NULL;
        task->tid = tid;
        g_hash_table_insert(translator->tasks, GINT_TO_POINTER(tid), task);
    }
    resolver_note_mappings(translator->resolver, &raw->event);
    Event event = event_from(translator, &raw->event, EVENT_EXEC);
    event.exec.filename = intern_transient(raw->filename, sizeof raw->filename);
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
        event =
            (Event){event.time,
                    raw->tid,
                    task->pid,
                    .cpu = NO_CPU,
                    .kind = EVENT_THREAD_INFO,
                    .info = {.name = intern_transient_string(task->comm.text), .current = true}};
    reorder_buffer_add(translator->out, &event);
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
                                      [RAW_KVM_ENTRY] = EVENT_KVM_ENTRY,
                                      [RAW_KVM_EXIT] = EVENT_KVM_EXIT,
                                      [RAW_WAIT_SITE] = EVENT_WAIT_SITE,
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
    case EVENT_KVM_EXIT:
        event.kvm.vcpu = raw->exit.vcpu;
        event.kvm.reason = raw_exit_reason(raw);
        break;
    case EVENT_WAIT_SITE:
        event.cpu = NO_CPU;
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

static void translate_known_stack(Translator *translator, const RawEvent *raw)
{
    known_stacks_add(translator->known_stacks, raw->hash, stack_of(translator, raw),
                     (int64_t)raw->time);
    Task *task = find_task(translator, raw->tid);
    if (task)
        task->last_hash = raw->hash;
}

void translate(Translator *translator, const RawEvent *raw)
{
    switch (raw->kind) {
    case RAW_SWITCH:
        return translate_switch(translator, raw);
    case RAW_WAIT_STACK:
        return translate_wait_stack(translator, raw);
    case RAW_WAKING:
        return translate_wake(translator, raw, kind_of_waking(translator, raw));
    case RAW_WAKEUP_NEW:
        return translate_wake(translator, raw, EVENT_WAKEUP_NEW);
    case RAW_MIGRATE:
        return translate_wake(translator, raw, EVENT_MIGRATE);
    case RAW_ENDPOINT:
        return request_marks_name(translator->requests, (const RawEndpoint *)raw);
    case RAW_REPLY:
    case RAW_CALL:
        return request_marks_add(translator->requests, (const RawMark *)raw, translator->out);
    case RAW_OBJECT:
        return site_names_describe(translator->sites, (const RawObject *)raw);
    case RAW_EARLIER:
        return add_earlier_waits((const RawEarlierWaits *)raw, translator->sites, translator->out);
    case RAW_COMMAND: {
        const RawCommand *command = (const RawCommand *)raw;
        return add_thread_facts(translator, (int64_t)raw->time, raw->tid,
                                command_line(command->text, command->size), NULL);
    }
    case RAW_AFFINITY:
        return add_thread_facts(translator, (int64_t)raw->time, raw->tid, NULL,
                                affinity_text(((const RawAffinity *)raw)->mask));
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
    case RAW_STACK_PAGE:
        return resolver_add_page(translator->resolver, (const RawStackPage *)raw);
    case RAW_PYTHON_FRAMES:
        return resolver_add_python_frames(translator->resolver, raw);
    case RAW_KNOWN_STACK:
        return translate_known_stack(translator, raw);
    case RAW_EXTRA:
        reorder_buffer_add(translator->out, &((const RawExtra *)raw)->finished);
        break;
    default: {
        Event event = plain_event(translator, raw);
        reorder_buffer_add(translator->out, &event);
    }
    }
}

static void add_total(Translator *translator, Event event, RawState state, RawTotal total)
{
    event.cpu = NO_CPU;
    event.kind = EVENT_WAIT_TOTAL;
    event.wait_total.count = total.count;
    event.wait_total.iowait = raw_iowait(state);
    event.wait_total.state = raw_task_state(state);
    event.wait_total.ns = (int64_t)total.waiting_ns;
    if (total.waiting_ns)
        reorder_buffer_add(translator->out, &event);
    event.wait_total.iowait = ANSWER_NO;
    event.wait_total.state = state <= RAW_YIELDED ? TASK_PREEMPTED : TASK_RUNNABLE;
    event.wait_total.ns = (int64_t)total.runnable_ns;
    if (total.runnable_ns)
        reorder_buffer_add(translator->out, &event);
}

void translate_total(Translator *translator, const Total *total, int64_t time)
{
    StackId stack = known_stacks_find(translator->known_stacks, total->key.stack_hash);
    if (total->key.stack_hash & RAW_HASH_USED_ONCE)
        known_stacks_remove(translator->known_stacks, total->key.stack_hash);
    add_total(translator, (Event){time, total->key.tid, .stack = stack}, total->key.state,
              total->total);
}

static void translate_found(Translator *translator, RawScan scan, const RawEvent *raw, int64_t time)
{
    Task *task = find_task(translator, raw->tid);
    RawState state = raw->found.state;
    if (scan == SCAN_START && raw->tid == translator->held_tid) {
        if (state == RAW_SLEEPING)
            return;
        translator->held_tid = 0;
    }
    if (scan == SCAN_START) {
        Event event = event_from(translator, raw, EVENT_SWITCH_IN);
        event.time = time;
        if (state != RAW_RUNNING) {
            event.kind = EVENT_ASLEEP;
            event.cpu = state == RAW_YIELDED ? raw->cpu : NO_CPU;
            event.change.prev_state = raw_task_state(state);
            event.change.iowait = raw_iowait(state);
        }
        reorder_buffer_add(translator->out, &event);
    } else if (scan == SCAN_OPEN && raw_stack(raw)) {
        uint64_t ns = (uint64_t)MAX(time - (int64_t)raw->found.since, 0);
        add_total(translator, (Event){time, raw->tid, .stack = stack_of(translator, raw)}, state,
                  state <= RAW_YIELDED ? (RawTotal){0, ns, 1} : (RawTotal){ns, 0, 1});
    } else if (task && task->waits.owed && task->waits.start == (int64_t)raw->found.since) {
        reorder_buffer_set_stack(translator->out, task->waits.departure, stack_of(translator, raw));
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
        WaitStacks *waits = &((Task *)value)->waits;
        if (!waits->owed || waits->overdue)
            continue;
        waits->overdue = waits->start <= time;
        any |= waits->overdue;
        translator->may_owe_stacks |= !waits->overdue;
    }
    return any;
}

static void forget_samples(G_GNUC_UNUSED void *tid, void *value, void *known_stacks)
{
    Task *task = value;
    wait_stacks_clear(&task->waits);
    known_stacks_pin(known_stacks, task->last_hash);
}

void translator_renew(Translator *translator, const StackTable *old, int64_t now,
                      HashFilter kernel_knows)
{
    g_hash_table_foreach(translator->tasks, forget_samples, translator->known_stacks);
    site_names_forget_ids(translator->sites);
    request_marks_forget_names(translator->requests);
    host_forget_cgroups(translator->host);
    /* The totals of the last moments have yet to be taken. */
    known_stacks_move(translator->known_stacks, translator->trace->stacks, old, now - 2 * SECOND,
                      kernel_knows);
}

size_t translator_known_stacks(const Translator *translator)
{
    return known_stacks_count(translator->known_stacks);
}

void translator_drop_departed(Translator *translator)
{
    if (!may_hold_departed(translator->tasks, translator->tasks_left))
        return;
    g_autoptr(GList) tids = g_hash_table_get_keys(translator->tasks);
    for (const GList *tid = tids; tid; tid = tid->next) {
        if (has_departed(tid->data))
            remove_task(translator, GPOINTER_TO_INT(tid->data));
    }
    translator->tasks_left = g_hash_table_size(translator->tasks);
}
