/* What the records as a whole show: whose they are, and what each attr is good for. */
#include "base/intern.h"
#include "formats/perf_data/file.h"

#include <inttypes.h>
#include <stdio.h>

/* Every tracepoint's data starts with its type, two bytes of flags and the task's tid. */
static int32_t common_tid(Cursor raw)
{
    cursor_u32(&raw);
    int32_t tid = take_tid(&raw);
    return raw.overrun ? NO_TID : tid;
}

void note_kernel_tid(const PerfFile *file, const PerfRecord *sample, bool anew)
{
    int32_t tid = sample->attr->type == PERF_TYPE_TRACEPOINT ? common_tid(sample->raw) : NO_TID;
    void *key = GINT_TO_POINTER(sample->tid);
    if (G_UNLIKELY(tid != sample->tid) && tid > 0 && sample->tid > 0 &&
        (anew || !g_hash_table_contains(file->kernel_tids, key)))
        g_hash_table_insert(file->kernel_tids, key, GINT_TO_POINTER(tid));
}

int32_t kernel_tid(const PerfFile *file, int32_t tid)
{
    if (G_LIKELY(g_hash_table_size(file->kernel_tids) == 0))
        return tid;
    if (tid == 0) /* the idle task, or any task outside the namespace */
        return NO_TID;
    void *known = g_hash_table_lookup(file->kernel_tids, GINT_TO_POINTER(tid));
    return known ? GPOINTER_TO_INT(known) : tid;
}

/* perf writes the tracepoints' descriptions last, so a file that is cut short has none. The one
 * that matters most has had this layout on every 64-bit kernel, and its data can be checked. */
#define USUAL_SWITCH                                                                               \
    "name: sched_switch\nID: %" PRIu64 "\nformat:\n"                                               \
    "\tfield:unsigned char common_flags;\toffset:2;\tsize:1;\tsigned:0;\n"                         \
    "\tfield:int common_pid;\toffset:4;\tsize:4;\tsigned:1;\n"                                     \
    "\tfield:char prev_comm[16];\toffset:8;\tsize:16;\tsigned:0;\n"                                \
    "\tfield:pid_t prev_pid;\toffset:24;\tsize:4;\tsigned:1;\n"                                    \
    "\tfield:int prev_prio;\toffset:28;\tsize:4;\tsigned:1;\n"                                     \
    "\tfield:long prev_state;\toffset:32;\tsize:8;\tsigned:1;\n"                                   \
    "\tfield:char next_comm[16];\toffset:40;\tsize:16;\tsigned:0;\n"                               \
    "\tfield:pid_t next_pid;\toffset:56;\tsize:4;\tsigned:1;\n"                                    \
    "\tfield:int next_prio;\toffset:60;\tsize:4;\tsigned:1;\n"

static bool take_task(Cursor *raw, int32_t *tid)
{
    enum { LOWEST_PRIORITY = 140 };
    const uint8_t *comm = cursor_take(raw, sizeof(Comm));
    *tid = take_tid(raw);
    int32_t priority = (int32_t)cursor_u32(raw);
    return comm && memchr(comm, 0, sizeof(Comm)) && *tid != NO_TID && priority >= -1 &&
           priority <= LOWEST_PRIORITY;
}

static bool has_usual_switch_shape(Cursor raw)
{
    enum { PADDED_SIZE = 68, COMMON_SIZE = 8 };
    if (cursor_left(&raw) != PADDED_SIZE)
        return false;
    int32_t current = common_tid(raw);
    int32_t prev;
    int32_t next;
    cursor_take(&raw, COMMON_SIZE);
    return take_task(&raw, &prev) && prev == current && cursor_u64(&raw) <= UINT16_MAX &&
           take_task(&raw, &next) && next != prev;
}

static void survey_comm(PerfFile *file, const PerfRecord *record)
{
    Cursor body = record->body;
    int32_t pid = take_tid(&body);
    cursor_u32(&body);
    const char *name = cursor_string(&body);
    if (file->target == NO_TID && file->scope != SCOPE_SYSTEM && pid > 0)
        file->target = pid;
    if (file->launched == NO_TID && record->time == 0 && strcmp(name, "perf-exec") == 0)
        file->launched = pid;
    /* In `perf record -a sleep 10` the command is only a timer. */
    if (pid == file->launched && strcmp(name, "sleep") == 0)
        file->launched = 0;
}

static void survey_switch(PerfFile *file, const PerfRecord *record)
{
    file->has_switch_records = true;
    file->has_preemption_flag |= record->misc & PERF_RECORD_MISC_SWITCH_OUT_PREEMPT;
    if (record->type != PERF_RECORD_SWITCH_CPU_WIDE)
        return;
    file->saw_idle = true;
    void *tid = GINT_TO_POINTER(record->tid);
    int64_t *last = g_hash_table_lookup(file->last_switches, tid);
    if (!last)
        g_hash_table_insert(file->last_switches, tid, last = g_new0(int64_t, 1));
    *last = MAX(*last, record->time);
}

void survey_record(PerfFile *file, const PerfRecord *record)
{
    Attr *attr = record->attr;
    if (record->type == PERF_RECORD_SAMPLE) {
        /* Only while none has failed, which for most attrs is the first. */
        if (attr->switch_shaped == attr->samples++)
            attr->switch_shaped += has_usual_switch_shape(record->raw);
        file->saw_idle |= record->tid == 0;
        note_kernel_tid(file, record, false);
    } else if (record->type == PERF_RECORD_SWITCH || record->type == PERF_RECORD_SWITCH_CPU_WIDE) {
        survey_switch(file, record);
    } else if (record->type == PERF_RECORD_COMM) {
        survey_comm(file, record);
    } else if (record->type == RECORD_CALLCHAIN_DEFERRED && file->stacks) {
        deferred_chains_add(&file->deferred, record);
    }
}

static void find_description(PerfFile *file, Attr *attr)
{
    Tracepoints *set = file->tracepoints;
    attr->tracepoint = tracepoints_find(set, attr->config);
    if (attr->tracepoint || !attr->samples || !(attr->sample_type & PERF_SAMPLE_RAW))
        return;
    bool switches = attr->switch_shaped == attr->samples &&
                    (!attr->name || strcmp(attr->name, "sched:sched_switch") == 0);
    if (switches) {
        g_autofree char *text = g_strdup_printf(USUAL_SWITCH, attr->config);
        set->swapped = file->swapped;
        tracepoints_add(set, intern_string("sched"), cursor_over(text, strlen(text), false));
        attr->tracepoint = tracepoints_find(set, attr->config);
    }
    trace_warn(file->trace,
               switches
                   ? "the file does not describe its tracepoints; sched_switch was recognised by "
                     "its layout"
                   : "tracepoints that the file does not describe, such as wake-ups, are only "
                     "counted");
}

static AttrRole role_of(const PerfFile *file, const Attr *attr)
{
    bool raw = attr->sample_type & PERF_SAMPLE_RAW;
    if (attr->tracepoint && attr->tracepoint->role == TRACEPOINT_DECODED && raw)
        return ATTR_TRACEPOINT;
    if (strcmp(attr->name, "sched:sched_switch") == 0 ||
        (attr_is_software(attr, PERF_COUNT_SW_CONTEXT_SWITCHES) && file->has_switch_records))
        return ATTR_SWITCH_STACK;
    if (attr_is_software(attr, PERF_COUNT_SW_BPF_OUTPUT))
        return strcmp(attr->name, "offcpu-time") == 0 ? ATTR_OFF_CPU : ATTR_IGNORED;
    /* A tracepoint with stacks is worth a flame graph, as in `perf record -g -e syscalls:...`. */
    if (attr->type == PERF_TYPE_TRACEPOINT &&
        !((attr->tracepoint || !raw) && (attr->sample_type & PERF_SAMPLE_CALLCHAIN)))
        return ATTR_IGNORED;
    return ATTR_SAMPLES;
}

static void settle_attr(PerfFile *file, Attr *attr)
{
    Trace *trace = file->trace;
    if (attr->type == PERF_TYPE_TRACEPOINT)
        find_description(file, attr);
    if (!attr->name)
        attr->name = attr_default_name(attr);
    attr->role = role_of(file, attr);
    const char *colon = attr->type == PERF_TYPE_TRACEPOINT ? strchr(attr->name, ':') : NULL;
    const char *counted_as = colon ? intern_string(colon + 1) : attr->name;
    trace_count_events(trace, attr->tracepoint ? attr->tracepoint->name : counted_as,
                       attr->samples);
    file->starts_at_exec |= attr->samples && attr->enable_on_exec;
    trace->samples += (int64_t)attr->samples;
    trace->untimed |= attr->samples && !(attr->sample_type & PERF_SAMPLE_TIME);
}

bool has_tracepoint(const PerfFile *file, const char *name)
{
    for (guint i = 0; i < file->attrs.all->len; i++) {
        const Attr *attr = file->attrs.all->pdata[i];
        if (attr->role == ATTR_TRACEPOINT && attr->samples &&
            strcmp(attr->tracepoint->name, name) == 0)
            return true;
    }
    return false;
}

/* Before Linux 4.4 perf did not write down its target, but only a whole system's has idle tasks. */
static void settle_scope(PerfFile *file)
{
    Trace *trace = file->trace;
    bool system_wide = file->scope == SCOPE_UNKNOWN ? file->saw_idle : file->scope == SCOPE_SYSTEM;
    bool some_cpus = file->recorded_cpus && file->recorded_cpus < file->online_cpus;
    trace->scoped = !system_wide || file->cgroup_only || some_cpus;
    int32_t root = system_wide ? file->launched : file->target;
    trace->root_tid = root > 0 ? kernel_tid(file, root) : NO_TID;
    trace->quality.unrecorded_cpus = some_cpus ? file->online_cpus - file->recorded_cpus : 0;
    if (some_cpus)
        trace_warn(trace, "only %u of %u CPUs were recorded, so a wait may hide a run on another",
                   file->recorded_cpus, file->online_cpus);
}

static bool flags_preemption(const PerfFile *file)
{
    unsigned major;
    unsigned minor;
    return file->has_preemption_flag || !file->trace->kernel ||
           sscanf(file->trace->kernel, "%4u.%4u", &major, &minor) != 2 || major > 4 ||
           (major == 4 && minor >= 17);
}

void survey_conclude(PerfFile *file)
{
    file->trace->samples = 0;
    for (guint i = 0; i < file->attrs.all->len; i++)
        settle_attr(file, file->attrs.all->pdata[i]);
    settle_scope(file);
    if (file->has_switch_records && !flags_preemption(file) &&
        !has_tracepoint(file, "sched_switch"))
        trace_warn(file->trace, "before Linux 4.17 switch records do not tell preemption, so it is "
                                "counted as sleep: record '-e sched:sched_switch' too");
}
