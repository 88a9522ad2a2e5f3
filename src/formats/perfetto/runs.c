/* The second pass. A bundle holds up to three runs: its plain events, and the columns of its
 * compact wakings and switches. The columns are decoded an event at a time, so that a bundle which
 * spans a long time costs only its bytes. */
#include "base/compare.h"
#include "formats/event_batch.h"
#include "formats/perfetto/reader.h"
#include "formats/sink_thread.h"
#include "formats/tracepoint/table.h"

#include <inttypes.h>

typedef enum { RUN_LOSS, RUN_PLAIN, RUN_WAKINGS, RUN_SWITCHES, RUN_EVENTS } RunKind;

/* Only wakings have the last. Switches keep the state that they left in COLUMN_CPU. */
enum {
    COLUMN_TIME,
    COLUMN_TID,
    COLUMN_PRIO,
    COLUMN_NAME,
    COLUMN_CPU,
    COLUMN_FLAGS,
    COLUMN_COUNT,
    COLUMN_STATE = COLUMN_CPU
};

enum { TID_SLOTS = 1 << 16 };

typedef struct {
    int64_t time;
    uint32_t offset, size;
} Entry;

typedef struct {
    RunKind kind;
    uint16_t cpu;
    int64_t time; /* of its next event */
    LoadedSegment *segment;
    const BundleNote *note;
    GArray *items; /* Entry, or the Comms that the columns refer to; else NULL */
    uint32_t next;
    Cursor columns[COLUMN_COUNT];
} Run;

/* The compact form leaves out the task that an event ran in. */
typedef struct {
    int32_t tid, previous_tid;
    int16_t prio;
} Current;

typedef struct {
    Reader *reader;
    int64_t start, end; /* of the ftrace events that are used */
    bool started;
    size_t runs_left;    /* of ftrace events, with one for each bundle that is not yet open */
    Current *current;    /* by CPU */
    uint16_t *last_cpus; /* by the low bits of a tid: where it was last switched in */
    GHashTable *freed;   /* tids; NULL unless the trace is our own export */
    uint64_t switches, wakings, malformed, losses;
    EventBatch batch;
} Replay;

static void add_mark(Replay *replay, EventKind kind, uint16_t cpu, int64_t time)
{
    batch_add(&replay->batch, &(Event){.time = time, .kind = kind, .tid = NO_TID, .cpu = cpu});
    replay->losses += kind == EVENT_LOST;
}

static void add_run(Replay *replay, const Run *run)
{
    replay->runs_left += run->kind != RUN_EVENTS;
    segment_store_add_run(replay->reader->store, run->segment, g_memdup2(run, sizeof *run),
                          run->time);
}

static void open_plain(Replay *replay, Run run, GArray *entries)
{
    const Entry *entry = (const Entry *)entries->data;
    for (guint i = 1; i < entries->len; i++) {
        if (entry[i].time < entry[i - 1].time) {
            g_array_sort(entries, compare_times);
            break;
        }
    }
    run.kind = RUN_PLAIN;
    run.time = entry->time;
    run.items = g_array_ref(entries);
    add_run(replay, &run);
}

static void open_compact(Replay *replay, Run run, Cursor compact)
{
    static const uint8_t numbers[][COLUMN_COUNT] = {
        {COMPACT_WAKING_TIME, COMPACT_WAKING_PID, COMPACT_WAKING_PRIO, COMPACT_WAKING_NAME,
         COMPACT_WAKING_CPU, COMPACT_WAKING_FLAGS},
        {COMPACT_SWITCH_TIME, COMPACT_NEXT_PID, COMPACT_NEXT_PRIO, COMPACT_NEXT_NAME,
         COMPACT_PREV_STATE},
    };
    Cursor columns[COMPACT_FIELD_COUNT] = {0};
    g_autoptr(GArray) names = g_array_new(false, false, sizeof(Comm));
    for (WireField field; wire_next(&compact, &field);) {
        size_t size = cursor_left(&field.bytes);
        if (field.number == COMPACT_NAMES) {
            Comm name = comm_from(size ? (const char *)field.bytes.at : "", size);
            g_array_append_val(names, name);
        } else if (field.number < COMPACT_FIELD_COUNT) {
            columns[field.number] = field.bytes;
        }
    }
    for (run.kind = RUN_WAKINGS; run.kind <= RUN_SWITCHES; run.kind++) {
        for (int i = 0; i < COLUMN_COUNT; i++)
            run.columns[i] = columns[numbers[run.kind - RUN_WAKINGS][i]];
        if (!cursor_left(&run.columns[COLUMN_TIME]))
            continue;
        run.time = time_if_in_range(wire_varint(&run.columns[COLUMN_TIME]) +
                                    (uint64_t)run.note->clock_offset);
        replay->malformed += run.time == NO_TIME;
        if (run.time != NO_TIME) {
            run.items = g_array_ref(names);
            add_run(replay, &run);
        }
    }
}

static void open_segment(void *data, LoadedSegment *segment)
{
    Replay *replay = data;
    const Reader *reader = replay->reader;
    if (segment->tag == TAG_OF_EVENTS) {
        add_run(replay, &(Run){RUN_EVENTS, .time = ((const Event *)segment->bytes)->time,
                               .segment = segment});
        return;
    }
    const BundleNote *note = &g_array_index(reader->bundles, BundleNote, segment->tag);
    Run run = {RUN_LOSS, note->cpu, note->earliest, segment, note};
    if (note->after_loss || (note->first_of_cpu && reader->overwritten && !reader->complete_from))
        add_run(replay, &run);
    g_autoptr(GArray) entries = g_array_new(false, false, sizeof(Entry));
    Cursor bundle = cursor_over(segment->bytes, segment->size, false);
    Cursor compact = {0};
    for (WireField field; wire_next(&bundle, &field);) {
        if (field.number == BUNDLE_COMPACT)
            compact = field.bytes;
        if (field.number != BUNDLE_EVENT)
            continue;
        uint64_t time = event_timestamp(field.bytes);
        Entry entry = {time == UINT64_MAX ? NO_TIME
                                          : time_if_in_range(time + (uint64_t)note->clock_offset)};
        replay->malformed += entry.time == NO_TIME;
        if (entry.time != NO_TIME) {
            entry.offset = field.bytes.at - segment->bytes;
            entry.size = cursor_left(&field.bytes);
            g_array_append_val(entries, entry);
        }
    }
    if (entries->len)
        open_plain(replay, run, entries);
    open_compact(replay, run, compact);
    replay->runs_left--;
}

/* The CPU whose last switch was to this task, or NULL. */
static Current *cpu_running(const Replay *replay, int32_t tid)
{
    Current *current = tid > 0 ? &replay->current[replay->last_cpus[tid % TID_SLOTS]] : NULL;
    return current && current->tid == tid ? current : NULL;
}

/* A task that turns up here has left any other CPU, by a switch that is missing. */
static void note_switch(Replay *replay, const Event *event)
{
    int32_t tid = event->change.next_tid;
    Current *left = cpu_running(replay, tid);
    if (G_UNLIKELY(left))
        left->tid = NO_TID;
    replay->last_cpus[tid % TID_SLOTS] = event->cpu;
    replay->current[event->cpu] = (Current){tid, event->change.prev_tid, event->change.next_prio};
}

/* An export is made from intervals, so its events need not be of the task that is on their CPU. */
static void place_exported(const Replay *replay, Event *event)
{
    const Current *running = cpu_running(replay, event->tid);
    if (event->kind <= EVENT_WAIT_STAT)
        event->cpu = running ? running - replay->current : NO_CPU;
    if (!running || event->kind > EVENT_WAIT_STAT)
        event->tid = NO_TID;
}

/* An export has no forks: it frees a tid just before the waking that starts its thread. */
static void find_exported_birth(const Replay *replay, Cursor message, Event *event)
{
    if (event->kind == EVENT_WAKING &&
        g_hash_table_remove(replay->freed, GINT_TO_POINTER(event->wake.tid)))
        event->kind = EVENT_WAKEUP_NEW;
    else if (event->kind == EVENT_OTHER)
        g_hash_table_add(replay->freed, GSIZE_TO_POINTER(wire_number(
                                            wire_bytes(message, FTRACE_PROCESS_FREE), FREED_PID)));
}

static bool decode_plain(Replay *replay, Run *run, Event *event)
{
    const Entry *entry = &g_array_index(run->items, Entry, run->next++);
    run->time = run->next < run->items->len ? entry[1].time : RUN_ENDED;
    Cursor message = cursor_over(run->segment->bytes + entry->offset, entry->size, false);
    Decoded decoded =
        ftrace_event_decode(replay->reader->layouts, message, run->note->symbols, event);
    replay->malformed += decoded == DECODED_DAMAGE;
    if (G_UNLIKELY(replay->freed))
        find_exported_birth(replay, message, event);
    if (decoded != DECODED_EVENT)
        return false;
    Current *current = &replay->current[run->cpu];
    if (event->kind == EVENT_SWITCH) {
        event->tid = event->change.prev_tid;
        note_switch(replay, event);
    } else if (event->tid == current->tid || event->kind == EVENT_MARKER) {
        return true;
    } else if (replay->reader->exported) {
        place_exported(replay, event);
    } else if (event->tid != current->previous_tid) { /* else the switch was not yet complete */
        current->tid = event->tid;
    }
    return true;
}

static bool decode_compact(Replay *replay, Run *run, Event *event)
{
    Cursor *columns = run->columns;
    Current *current = &replay->current[run->cpu];
    uint64_t tid = wire_varint(&columns[COLUMN_TID]);
    int16_t prio = (int16_t)wire_varint(&columns[COLUMN_PRIO]);
    uint64_t name = wire_varint(&columns[COLUMN_NAME]);
    uint64_t detail = wire_varint(&columns[COLUMN_CPU]);
    bool sound = tid < MAX_TID && name < run->items->len && !columns[COLUMN_TID].overrun &&
                 !columns[COLUMN_CPU].overrun;
    bool more = sound && cursor_left(&columns[COLUMN_TIME]);
    run->time = more ? time_if_in_range((uint64_t)run->time + wire_varint(&columns[COLUMN_TIME]))
                     : RUN_ENDED;
    if (G_UNLIKELY(!sound || (more && run->time < event->time))) {
        replay->malformed++;
        run->time = RUN_ENDED;
        return false;
    }
    event->tid = current->tid;
    if (run->kind == RUN_WAKINGS) {
        replay->wakings++;
        event->kind = EVENT_WAKING;
        if (cursor_left(&columns[COLUMN_FLAGS]))
            event->context = context_from_flags(wire_varint(&columns[COLUMN_FLAGS]));
        event->wake.comm = g_array_index(run->items, Comm, name);
        event->wake.tid = (int32_t)tid;
        event->wake.prio = prio;
        event->wake.target_cpu = detail < MAX_CPUS ? detail : NO_CPU;
        return true;
    }
    replay->switches++;
    event->kind = EVENT_SWITCH;
    event->change.prev_tid = current->tid;
    event->change.prev_prio = current->prio;
    event->change.prev_state =
        detail == EXPORTED_STATE_UNKNOWN ? TASK_STATE_UNKNOWN : task_state_from_number(detail);
    event->change.next_comm = g_array_index(run->items, Comm, name);
    event->change.next_tid = (int32_t)tid;
    event->change.next_prio = prio;
    note_switch(replay, event);
    return true;
}

static void take_ftrace_event(Replay *replay, Run *run)
{
    bool used = run->time >= replay->start;
    if (G_UNLIKELY(used && !replay->started)) {
        add_mark(replay, EVENT_OTHER, NO_CPU, run->time);
        replay->started = true;
    }
    replay->end = MAX(replay->end, run->time);
    if (G_UNLIKELY(run->kind == RUN_LOSS)) {
        if (used && run->time > replay->start)
            add_mark(replay, EVENT_LOST, run->cpu, run->time);
        replay->current[run->cpu] = (Current){NO_TID, NO_TID};
        run->time = RUN_ENDED;
        return;
    }
    Event *event = batch_next(&replay->batch);
    event->time = run->time;
    event->cpu = run->cpu;
    if ((run->kind == RUN_PLAIN ? decode_plain(replay, run, event)
                                : decode_compact(replay, run, event)) &&
        used)
        batch_commit(&replay->batch);
}

/* Slices and samples count only while ftrace was recording, where it was: at other times nothing is
 * known of their threads. */
static void take_stored_event(Replay *replay, Run *run)
{
    const Reader *reader = replay->reader;
    const Event *events = (const Event *)run->segment->bytes;
    Event *event = batch_next(&replay->batch);
    *event = events[run->next++];
    run->time = run->next < run->segment->size / sizeof(Event) ? events[run->next].time : RUN_ENDED;
    bool has_ftrace = reader->bundles->len > 0;
    if (event->kind == EVENT_THREAD_INFO || reader->exported) {
        batch_commit(&replay->batch);
        return;
    }
    if (has_ftrace && (!replay->started || !replay->runs_left))
        return;
    if (event->kind == EVENT_SAMPLE)
        event->sample.inexact = has_ftrace;
    if (event->kind != EVENT_MARKER || resolve_track(reader, event))
        batch_commit(&replay->batch);
}

static int64_t take_from_run(void *data, void *item)
{
    Replay *replay = data;
    Run *run = item;
    if (G_UNLIKELY(run->kind == RUN_EVENTS))
        take_stored_event(replay, run);
    else
        take_ftrace_event(replay, run);
    if (G_LIKELY(run->time != RUN_ENDED))
        return run->time;
    replay->runs_left -= run->kind != RUN_EVENTS;
    segment_store_end_run(replay->reader->store, run->segment);
    g_clear_pointer(&run->items, g_array_unref);
    g_free(run);
    return RUN_ENDED;
}

/* Where the data broke off, each CPU's did at another time. */
static void finish(Replay *replay)
{
    const Reader *reader = replay->reader;
    bool broke_off = reader->trace->quality.truncated;
    for (guint i = 0; replay->started && i < reader->cpus->len; i++) {
        const CpuNote *cpu = &g_array_index(reader->cpus, CpuNote, i);
        if (cpu->seen && (broke_off || cpu->lost || cpu->drops != reader->drops))
            add_mark(replay, EVENT_LOST, i, replay->end);
    }
    if (replay->started)
        add_mark(replay, EVENT_OTHER, NO_CPU, replay->end);
    batch_flush(&replay->batch);
}

bool replay_events(Reader *reader, EventSink sink, int jobs, GError **error)
{
    Trace *trace = reader->trace;
    g_autofree Current *current = g_new(Current, reader->cpus->len);
    for (guint cpu = 0; cpu < reader->cpus->len; cpu++)
        current[cpu] = (Current){NO_TID, NO_TID};
    g_autofree uint16_t *last_cpus = g_new0(uint16_t, TID_SLOTS);
    g_autoptr(GHashTable) freed = reader->exported ? g_hash_table_new(NULL, NULL) : NULL;
    int64_t start = MAX(reader->complete_from, reader->preserved ? 0 : reader->tracing_started);
    SinkThread *thread = sink_thread_new(&sink, jobs);
    Replay replay = {reader,
                     MAX(start, reader->first),
                     .runs_left = reader->bundles->len,
                     .current = current,
                     .last_cpus = last_cpus,
                     .freed = freed,
                     .batch.sink = sink};
    bool ok = segment_store_replay(reader->store, open_segment, take_from_run, &replay, error);
    finish(&replay);
    g_clear_pointer(&thread, sink_thread_free);

    trace_count_events(trace, intern_string("sched_switch"), replay.switches);
    trace_count_events(trace, intern_string("sched_waking"), replay.wakings);
    trace->quality.malformed += replay.malformed;
    if (replay.malformed)
        trace_warn(trace, "skipped %" PRIu64 " damaged ftrace event%s", replay.malformed,
                   replay.malformed == 1 ? "" : "s");
    if (replay.losses && reader->lost_at_end > reader->lost_at_start)
        trace->quality.lost_events += reader->lost_at_end - reader->lost_at_start;
    return ok;
}
