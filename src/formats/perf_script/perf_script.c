/* The text of `perf script`, and of simpleperf's imitation of it. */
#include "formats/perf_script/header.h"
#include "formats/perf_script/survey.h"
#include "formats/text/pipeline.h"

/* perf prints an event late now and then. */
enum { REORDER_WINDOW = 1024 };

typedef struct {
    Trace *trace;
    EventSink sink;
    GHashTable *sampled_names, *hinted_names; /* by task_key(): the last name given */
    GArray *held;                             /* events, not yet passed on */
    int64_t latest;
    bool has_switches;
} Reader;

/* An event that is later still keeps its place, and the model reports it. */
static void hold_in_order(Reader *reader, const Event *event)
{
    GArray *held = reader->held;
    guint place = held->len;
    while (place > 0 && g_array_index(held, Event, place - 1).time > event->time) {
        if (held->len - --place == REORDER_WINDOW) {
            place = held->len;
            break;
        }
    }
    g_array_insert_vals(held, place, event, 1);
}

static void release_all_but(Reader *reader, guint kept)
{
    if (reader->held->len <= kept)
        return;
    guint count = reader->held->len - kept;
    reader->sink.take(reader->sink.data, (const Event *)reader->held->data, count);
    g_array_remove_range(reader->held, 0, count);
}

/* Each CPU has an idle task of its own. */
static void *task_key(const Event *event)
{
    return GINT_TO_POINTER(event->tid ? event->tid : MAX_TID + event->cpu);
}

/* A sample has no other name than its header's; a tracepoint's fields are the better source. */
static void name_task(Reader *reader, const Event *event, const char *name)
{
    bool current = event->kind == EVENT_SAMPLE;
    GHashTable *names = current ? reader->sampled_names : reader->hinted_names;
    if (!name || event->tid == NO_TID || g_hash_table_lookup(names, task_key(event)) == name)
        return;
    g_hash_table_insert(names, task_key(event), (char *)name);
    Event info = {.kind = EVENT_THREAD_INFO,
                  .time = event->time,
                  .tid = event->tid,
                  .tgid = event->tgid,
                  .cpu = event->cpu,
                  .info = {.name = name, .current = current}};
    hold_in_order(reader, &info);
}

static uint32_t sample_source(Trace *trace, const char *name, const Event *event)
{
    bool clock = g_str_has_prefix(name, "cpu-clock") || g_str_has_prefix(name, "task-clock");
    return trace_sample_source(
        trace, (SampleSource){.name = name, .period_is_ns = clock && event->sample.period});
}

static void deliver(void *data, Batch *batch)
{
    Reader *reader = data;
    Trace *trace = reader->trace;
    for (size_t i = 0; i < batch->count; i++) {
        Event *event = &batch->events[i];
        const PerfNote *note = &g_array_index(batch->notes, PerfNote, i);
        if (event->time == AT_THE_END)
            event->time = reader->latest;
        reader->latest = MAX(reader->latest, event->time);
        trace->samples += note->is_sample_record;
        reader->has_switches |= event->kind == EVENT_SWITCH || event->kind == EVENT_SWITCH_OUT;
        if (event->kind == EVENT_WAIT_TOTAL && reader->has_switches)
            continue; /* they tell of the same waits, and more */
        if (note->lacks_fields)
            trace_warn(trace, "tracepoints were printed without their fields, so they tell little: "
                              "add 'trace' to the list of perf script -F");
        if (note->source)
            event->sample.source = sample_source(trace, note->source, event);
        if (note->chain)
            event->stack = chain_stack(note->chain, trace->stacks, 0);
        if (event->kind != EVENT_OTHER)
            name_task(reader, event, note->comm);
        hold_in_order(reader, event);
    }
    if (reader->held->len > 4 * REORDER_WINDOW)
        release_all_but(reader, REORDER_WINDOW);
}

static bool read_perf_script(Input *input, const ReadOptions *options, Trace *trace, EventSink sink,
                             GError **error)
{
    if (!check_line_ends(input, error))
        return false;
    size_t head_size;
    const uint8_t *head = input_head(input, &head_size);
    PerfDialect dialect = survey_perf_script(head, head_size, trace);
    dialect.stacks = options->stacks;
    trace->untimed = dialect.untimed;
    trace->scoped = dialect.scoped;
    trace->samples = 0;

    g_autoptr(GHashTable) sampled_names = g_hash_table_new(NULL, NULL);
    g_autoptr(GHashTable) hinted_names = g_hash_table_new(NULL, NULL);
    g_autoptr(GArray) held = g_array_new(false, false, sizeof(Event));
    Reader reader = {trace, sink, sampled_names, hinted_names, held};
    TextFormat format = {
        .starts_record = header_test(!dialect.untimed),
        .note_size = sizeof(PerfNote),
        .decode = perf_script_decode,
        .dialect = &dialect,
        .deliver = deliver,
        .reader = &reader,
    };
    if (!read_text(text_source_of(input), &format, options->jobs, trace, error))
        return false;
    release_all_but(&reader, 0);
    return true;
}

const Format perf_script_format = {"perf-script", is_perf_script, read_perf_script};
