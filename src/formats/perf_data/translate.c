#include "formats/perf_data/translate.h"

#include "base/intern.h"
#include "formats/event_batch.h"
#include "formats/perf_data/stacks.h"

/* A tracepoint says more than perf's own record of the same thing, so it takes its place. */
typedef struct {
    bool switches, forks, execs, exits, renames;
} Told;

typedef struct {
    const PerfFile *file;
    Stacks *stacks;
    Told told;
    bool has_stat_attr;        /* so the file may have been through `perf inject -s` */
    GHashTable *switch_stacks; /* tid -> StackId, until the record of that switch */
    GHashTable *exiting;       /* tids */
    GHashTable *processes;     /* pids */
    int32_t entered[MAX_CPUS]; /* the task that each CPU was last seen to switch to */
    bool begun;
    int64_t end;                /* of the latest event or sample */
    uint64_t lost, lost_in_all; /* by the kernel's marks, and by perf's count at its end */
    EventBatch batch;
} Translator;

/* perf makes up records, with no time, for the tasks that were there before it. */
static bool is_made_up(const Translator *translator, const PerfRecord *record)
{
    return record->time == 0 && !translator->file->trace->untimed && record->attr->sample_id_all;
}

static Event *begin_event(Translator *translator, const PerfRecord *record, EventKind kind)
{
    Event *event = batch_next(&translator->batch);
    event->time = record->time;
    event->tid = kernel_tid(translator->file, record->tid);
    event->tgid = kernel_tid(translator->file, record->pid);
    event->cpu = record->cpu;
    event->kind = kind;
    return event;
}

/* A record with no time would make a timed trace start at 0. */
static void commit(Translator *translator, const Event *event)
{
    if (event->time == 0 && !translator->file->trace->untimed)
        return;
    translator->begun = true;
    translator->end = event->time;
    batch_commit(&translator->batch);
}

/* perf follows tasks from well before it enables the events that were asked for, and that stretch
 * is no part of the trace. */
static void commit_task_event(Translator *translator, const Event *event)
{
    if (translator->begun || translator->file->starts_at_exec)
        commit(translator, event);
}

static void tell_of_thread(Translator *translator, int32_t pid, int32_t tid, const char *name,
                           bool current)
{
    Event info = {.kind = EVENT_THREAD_INFO, .cpu = NO_CPU, .info = {name, NULL, current}};
    info.tid = kernel_tid(translator->file, tid);
    info.tgid = kernel_tid(translator->file, pid);
    if (info.tid > 0)
        batch_add(&translator->batch, &info);
}

/* `perf inject -s` replaces each sched_stat_* sample by a copy of the sleeper's last switch-out,
 * with the time of the wake-up and the length of the wait as its period. */
static bool is_injected(const Translator *translator, const PerfRecord *sample)
{
    const Attr *attr = sample->attr;
    return translator->has_stat_attr && !attr->by_frequency && sample->period <= MAX_TIME &&
           sample->period > attr->period_or_frequency;
}

static void recast_as_wait(Event *event, uint64_t delay)
{
    Event wait = {.time = event->time, .tid = NO_TID, .cpu = NO_CPU, .kind = EVENT_WAIT_STAT};
    wait.wait_stat.comm = event->change.prev_comm;
    wait.wait_stat.tid = event->change.prev_tid;
    wait.wait_stat.delay = (int64_t)delay;
    wait.wait_stat.state = event->change.prev_state == TASK_BLOCKED ? TASK_BLOCKED : TASK_SLEEPING;
    wait.wait_stat.sleeper_stack = true;
    *event = wait;
}

static void take_tracepoint(Translator *translator, const PerfRecord *sample)
{
    note_kernel_tid(translator->file, sample, true);
    Event *event = begin_event(translator, sample, EVENT_OTHER);
    if (!tracepoint_decode(translator->file->tracepoints, sample->attr->tracepoint, sample->raw.at,
                           cursor_left(&sample->raw), event))
        return;
    if (event->kind == EVENT_SWITCH && is_injected(translator, sample))
        recast_as_wait(event, sample->period);
    event->stack = stacks_of_sample(translator->stacks, sample, false);
    commit(translator, event);
}

static void take_profile_sample(Translator *translator, const PerfRecord *sample)
{
    Attr *attr = sample->attr;
    if (attr->source < 0) {
        SampleSource source = {attr->name,
                               attr_is_software(attr, PERF_COUNT_SW_CPU_CLOCK) ||
                                   attr_is_software(attr, PERF_COUNT_SW_TASK_CLOCK),
                               attr->by_frequency ? attr->period_or_frequency : 0};
        attr->source = trace_sample_source(translator->file->trace, source);
    }
    Event *event = begin_event(translator, sample, EVENT_SAMPLE);
    event->sample.period = sample->period;
    event->sample.source = attr->source;
    event->stack = stacks_of_sample(translator->stacks, sample, true);
    commit(translator, event);
}

static void take_switch_stack(Translator *translator, const PerfRecord *sample)
{
    if (translator->told.switches)
        return;
    StackId stack = stacks_of_sample(translator->stacks, sample, false);
    if (translator->file->has_switch_records) {
        g_hash_table_insert(translator->switch_stacks, GINT_TO_POINTER(sample->tid),
                            GUINT_TO_POINTER(stack));
        return;
    }
    Event *event = begin_event(translator, sample, EVENT_SWITCH_OUT);
    event->change.prev_state = TASK_WAITING;
    event->stack = stack;
    commit(translator, event);
}

static void take_off_cpu(Translator *translator, PerfRecord sample)
{
    if (translator->told.switches || translator->file->has_switch_records)
        return; /* they tell of the same waits, and more */
    if (!record_parse_off_cpu(&sample)) {
        translator->file->trace->quality.malformed++;
        return;
    }
    /* Some versions write the pid and the tid of a long wait the wrong way round. */
    if (!g_hash_table_contains(translator->processes, GINT_TO_POINTER(sample.pid)) &&
        g_hash_table_contains(translator->processes, GINT_TO_POINTER(sample.tid))) {
        int32_t pid = sample.tid;
        sample.tid = sample.pid;
        sample.pid = pid;
    }
    if (sample.time == AT_THE_END)
        sample.time = MAX(translator->end, 1);
    Event *event = begin_event(translator, &sample, EVENT_WAIT_TOTAL);
    event->cpu = NO_CPU;
    event->wait_total.ns = (int64_t)MIN(sample.period, MAX_TIME);
    event->wait_total.count = 1;
    event->wait_total.state = TASK_WAITING;
    event->stack = stacks_of_sample(translator->stacks, &sample, true);
    commit(translator, event);
}

static void take_sample(Translator *translator, const PerfRecord *sample)
{
    if (sample->time < 0 || sample->time > MAX_TIME)
        return;
    if (sample->attr->role == ATTR_OFF_CPU)
        take_off_cpu(translator, *sample);
    if (sample->attr->role == ATTR_OFF_CPU || sample->time == AT_THE_END)
        return;
    translator->end = sample->time;
    if (!translator->begun)
        commit(translator, begin_event(translator, sample, EVENT_OTHER));
    if (sample->attr->role == ATTR_TRACEPOINT)
        take_tracepoint(translator, sample);
    else if (sample->attr->role == ATTR_SAMPLES)
        take_profile_sample(translator, sample);
    else if (sample->attr->role == ATTR_SWITCH_STACK)
        take_switch_stack(translator, sample);
}

/* A task can still wait after its EXIT record, so only its last switch-out is its death. */
static TaskState state_at_switch_out(Translator *translator, const PerfRecord *record)
{
    void *tid = GINT_TO_POINTER(record->tid);
    if (record->misc & PERF_RECORD_MISC_SWITCH_OUT_PREEMPT)
        return TASK_PREEMPTED;
    if (record->tid == NO_TID) /* it has been reaped */
        return TASK_DEAD;
    const int64_t *last = g_hash_table_lookup(translator->file->last_switches, tid);
    bool dead = last && *last == record->time && g_hash_table_remove(translator->exiting, tid);
    return dead ? TASK_DEAD : TASK_WAITING;
}

/* A recording of some tasks has sched_switch only as they leave a CPU, so there the records of
 * their coming back are still news. */
static void take_switch(Translator *translator, const PerfRecord *record)
{
    bool out = record->misc & PERF_RECORD_MISC_SWITCH_OUT;
    if (translator->told.switches && (out || !translator->file->trace->scoped))
        return;
    Event *event = begin_event(translator, record, out ? EVENT_SWITCH_OUT : EVENT_SWITCH_IN);
    if (out) {
        void *stack = NULL;
        g_hash_table_steal_extended(translator->switch_stacks, GINT_TO_POINTER(record->tid), NULL,
                                    &stack);
        event->stack = GPOINTER_TO_UINT(stack);
        event->change.prev_state = state_at_switch_out(translator, record);
    }
    if (record->cpu != NO_CPU) {
        int32_t *entered = &translator->entered[record->cpu];
        if (out && record->tid == NO_TID && *entered > 0)
            event->tid = *entered;
        *entered = out ? 0 : event->tid;
    }
    commit(translator, event);
}

static void take_comm(Translator *translator, const PerfRecord *record)
{
    Cursor body = record->body;
    int32_t pid = take_tid(&body);
    int32_t tid = take_tid(&body);
    const char *name = intern_string(cursor_string(&body));
    bool made_up = is_made_up(translator, record);
    if (body.overrun || pid == NO_TID || tid == NO_TID)
        return;
    g_hash_table_add(translator->processes, GINT_TO_POINTER(pid));
    if (!translator->told.renames || made_up)
        tell_of_thread(translator, pid, tid, name, !made_up || !translator->told.switches);
    if (!(record->misc & PERF_RECORD_MISC_COMM_EXEC) || made_up)
        return;
    symbols_exec(translator->file->symbols, pid);
    if (translator->told.execs)
        return;
    Event *event = begin_event(translator, record, EVENT_EXEC);
    event->exec.tid = event->exec.old_tid = kernel_tid(translator->file, tid);
    commit_task_event(translator, event);
}

typedef struct {
    int32_t pid, parent_pid, tid, parent_tid;
} Family;

static bool read_family(const PerfRecord *record, Family *family)
{
    Cursor body = record->body;
    family->pid = take_tid(&body);
    family->parent_pid = take_tid(&body);
    family->tid = take_tid(&body);
    family->parent_tid = take_tid(&body);
    return !body.overrun && family->pid > 0 && family->tid > 0;
}

static void take_fork(Translator *translator, const PerfRecord *record)
{
    Family family;
    if (!read_family(record, &family))
        return;
    g_hash_table_add(translator->processes, GINT_TO_POINTER(family.pid));
    if (is_made_up(translator, record) || (record->misc & PERF_RECORD_MISC_FORK_EXEC)) {
        tell_of_thread(translator, family.pid, family.tid, NULL, false);
        return;
    }
    stacks_fork(translator->stacks, family.parent_pid, family.pid);
    g_hash_table_remove(translator->exiting, GINT_TO_POINTER(family.tid));
    if (translator->told.forks) {
        tell_of_thread(translator, family.pid, family.tid, NULL, false);
        return;
    }
    Event *event = begin_event(translator, record, EVENT_FORK);
    event->tid = kernel_tid(translator->file, family.parent_tid);
    event->tgid = kernel_tid(translator->file, family.parent_pid);
    event->fork.tid = kernel_tid(translator->file, family.tid);
    event->fork.is_thread = family.pid == family.tid ? ANSWER_NO : ANSWER_YES;
    commit_task_event(translator, event);
}

static void take_exit(Translator *translator, const PerfRecord *record)
{
    Family family;
    if (!read_family(record, &family))
        return;
    stacks_exit(translator->stacks, family.pid);
    const PerfFile *file = translator->file;
    if (file->has_switch_records && !translator->told.switches && !file->trace->scoped)
        g_hash_table_add(translator->exiting, GINT_TO_POINTER(family.tid));
    if (translator->told.exits)
        return;
    Event *event = begin_event(translator, record, EVENT_EXIT);
    event->tid = event->task.tid = kernel_tid(file, family.tid);
    event->tgid = kernel_tid(file, family.pid);
    commit_task_event(translator, event);
}

static void add_loss(Translator *translator, int64_t time, uint16_t cpu, uint64_t count)
{
    Event loss = {.time = time, .tid = NO_TID, .cpu = cpu, .kind = EVENT_LOST, .lost.count = count};
    batch_add(&translator->batch, &loss);
}

/* A timed LOST_SAMPLES tells of samples that the processor dropped, which hide no switch. */
static void take_loss(Translator *translator, const PerfRecord *record)
{
    enum { MISC_FILTERED_BY_BPF = 1 << 15 };
    bool overflow = record->type == PERF_RECORD_LOST;
    Cursor body = record->body;
    if (overflow)
        cursor_u64(&body); /* the event's id */
    uint64_t count = cursor_u64(&body);
    if (count == 0 || (record->misc & MISC_FILTERED_BY_BPF))
        return;
    if (record->time == 0) {
        translator->lost_in_all += count;
    } else if (overflow || !(translator->told.switches || translator->file->has_switch_records)) {
        translator->lost += overflow ? count : 0;
        translator->end = record->time;
        add_loss(translator, record->time, record->cpu, count);
    } else {
        translator->file->trace->quality.skipped_samples += MIN(count, UINT32_MAX);
    }
}

static void take_record(void *data, const PerfRecord *record)
{
    Translator *translator = data;
    switch (record->type) {
    case PERF_RECORD_SAMPLE:
        take_sample(translator, record);
        break;
    case PERF_RECORD_SWITCH:
    case PERF_RECORD_SWITCH_CPU_WIDE:
        take_switch(translator, record);
        break;
    case PERF_RECORD_MMAP:
    case PERF_RECORD_MMAP2:
        stacks_map(translator->stacks, record);
        break;
    case PERF_RECORD_COMM:
        take_comm(translator, record);
        break;
    case PERF_RECORD_FORK:
        take_fork(translator, record);
        break;
    case PERF_RECORD_EXIT:
        take_exit(translator, record);
        break;
    case PERF_RECORD_LOST:
    case PERF_RECORD_LOST_SAMPLES:
        take_loss(translator, record);
        break;
    default:
        break;
    }
}

/* The kernel marks a loss only when it next has room, so the last one may show only in the sum. A
 * file that breaks off lacks the last buffers of some CPUs, which is a loss too. */
static void finish(Translator *translator)
{
    int64_t end = translator->end;
    uint64_t unmarked = translator->lost_in_all - MIN(translator->lost, translator->lost_in_all);
    if (translator->begun && (unmarked || translator->file->broke_off))
        add_loss(translator, end, NO_CPU, unmarked);
    if (translator->begun)
        batch_add(&translator->batch, &(Event){.time = end, .tid = NO_TID, .cpu = NO_CPU});
    batch_flush(&translator->batch);
}

static bool has_stat_attr(const PerfFile *file)
{
    for (guint i = 0; i < file->attrs.all->len; i++) {
        const Attr *attr = file->attrs.all->pdata[i];
        if (attr->tracepoint && g_str_has_prefix(attr->tracepoint->name, "sched_stat_"))
            return true;
    }
    return false;
}

bool translate_records(const PerfFile *file, Segments *segments, EventSink sink, GError **error)
{
    g_autoptr(Stacks) stacks = stacks_new(file);
    g_autoptr(GHashTable) switch_stacks = g_hash_table_new(NULL, NULL);
    g_autoptr(GHashTable) exiting = g_hash_table_new(NULL, NULL);
    g_autoptr(GHashTable) processes = g_hash_table_new(NULL, NULL);
    Translator translator = {
        .file = file,
        .stacks = stacks,
        .told = {.switches = has_tracepoint(file, "sched_switch"),
                 .forks = has_tracepoint(file, "sched_process_fork") ||
                          has_tracepoint(file, "task_newtask") ||
                          has_tracepoint(file, "sched_wakeup_new"),
                 .execs = has_tracepoint(file, "sched_process_exec"),
                 .exits = has_tracepoint(file, "sched_process_exit"),
                 .renames = has_tracepoint(file, "task_rename")},
        .has_stat_attr = has_stat_attr(file),
        .switch_stacks = switch_stacks,
        .exiting = exiting,
        .processes = processes,
        .batch.sink = sink,
    };
    if (!segments_replay(segments, &file->attrs, take_record, &translator, error))
        return false;
    finish(&translator);
    return true;
}
