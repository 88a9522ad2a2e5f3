/* Reads whywait's own recordings. */
#include "base/cursor.h"
#include "base/intern.h"
#include "event/tlb.h"
#include "formats/read.h"
#include "formats/recording/chunk.h"
#include "formats/recording/schema.h"

#include <inttypes.h>

enum { BATCH_SIZE = 1024, MAX_DESCRIPTIONS = 1 << 12, MAX_STACK_DEPTH = 4096 };

typedef struct {
    StackId id;
    uint32_t depth;
} ChunkStack;

typedef struct {
    Trace *trace;
    EventSink sink;
    bool want_stacks;
    uint8_t kind_of_type[UINT8_MAX + 1]; /* EVENT_KIND_COUNT for an unknown type */

    /* What the current chunk has defined; number 0 of each is "none". */
    GPtrArray *strings;
    GArray *stacks;            /* ChunkStack */
    GArray *resources, *sites; /* their ids */
    uint64_t time;

    bool has_session, ended;
    bool in_gap; /* chunks were skipped since the last event */
    uint64_t counts[EVENT_KIND_COUNT];
    size_t batched;
    Event batch[BATCH_SIZE];
} Reader;

/* 0 at the record's end: a writer may leave out trailing zeros, and an older one newer fields. */
static inline uint64_t take_number(Cursor *fields)
{
    if (fields->at == fields->end)
        return 0;
    uint64_t value = 0;
    for (unsigned shift = 0; shift < 64; shift += 7) {
        const uint8_t *byte = cursor_take(fields, 1);
        if (!byte)
            return 0;
        value |= (uint64_t)(*byte & 0x7f) << shift;
        if (*byte < 0x80)
            return value;
    }
    fields->overrun = true;
    return 0;
}

/* A value out of range spoils the record, as an overrun does. */
static inline int64_t within(Cursor *fields, int64_t value, int64_t min, int64_t max)
{
    if (value >= min && value <= max)
        return value;
    fields->overrun = true;
    return min;
}

static inline int64_t take_up_to(Cursor *fields, int64_t max)
{
    return within(fields, (int64_t)take_number(fields), 0, max);
}

static const char *take_string(const Reader *reader, Cursor *fields)
{
    return reader->strings->pdata[take_up_to(fields, reader->strings->len - 1)];
}

/* One that the chunk does not define is none. */
static inline uint32_t take_id(const GArray *ids, Cursor *fields)
{
    uint64_t number = take_number(fields);
    return number < ids->len ? g_array_index(ids, uint32_t, number) : 0;
}

static inline void store_integer(void *member, size_t size, int64_t value)
{
    if (size == sizeof(int8_t))
        *(int8_t *)member = (int8_t)value;
    else if (size == sizeof(int16_t))
        *(int16_t *)member = (int16_t)value;
    else if (size == sizeof(int32_t))
        *(int32_t *)member = (int32_t)value;
    else
        *(int64_t *)member = value;
}

static inline void take_field(const Reader *reader, Cursor *fields, const Field *field,
                              Event *event)
{
    void *member = (uint8_t *)event + field->offset;
    if (field->type == FIELD_STRING) {
        *(const char **)member = take_string(reader, fields);
    } else if (field->type == FIELD_COMM) {
        const char *name = take_string(reader, fields);
        *(Comm *)member = comm_from(name ? name : "", sizeof(Comm));
    } else if (field->type == FIELD_STACK) {
        int64_t number = take_up_to(fields, reader->stacks->len - 1);
        *(StackId *)member = g_array_index(reader->stacks, ChunkStack, number).id;
    } else if (field->type == FIELD_SITE) {
        *(WaitSiteId *)member = take_id(reader->sites, fields);
    } else {
        uint64_t number = take_number(fields);
        if (field->type == FIELD_EARLIER)
            number = (uint64_t)event->time - within(fields, (int64_t)number, 0, MAX_TIME + 1);
        int64_t value = field->type == FIELD_SIGNED ? unzigzag(number) : (int64_t)number;
        store_integer(member, field->size, within(fields, value, field->min, field->max));
    }
}

static void flush_events(Reader *reader)
{
    if (reader->batched)
        reader->sink.take(reader->sink.data, reader->batch, reader->batched);
    reader->batched = 0;
}

static inline void add_event(Reader *reader, const Event *event)
{
    reader->counts[event->kind]++;
    reader->batch[reader->batched++] = *event;
    if (reader->batched == BATCH_SIZE)
        flush_events(reader);
}

static void read_event(Reader *reader, uint64_t type, Cursor *fields)
{
    reader->time += (uint64_t)unzigzag(take_number(fields));
    if (type > UINT8_MAX || reader->kind_of_type[type] == EVENT_KIND_COUNT)
        return;
    Event event = {.time = within(fields, (int64_t)reader->time, 0, MAX_TIME),
                   .kind = reader->kind_of_type[type]};
    const EventSchema *schema = &event_schemas[event.kind];
    for (unsigned i = 0; i < schema->field_count; i++)
        take_field(reader, fields, &schema->fields[i], &event);
    if (event.kind == EVENT_SAMPLE && event.sample.source >= reader->trace->sample_sources->len)
        fields->overrun = true;
    if (fields->overrun)
        return;
    if (reader->in_gap)
        add_event(reader,
                  &(Event){.time = event.time, .tid = NO_TID, .cpu = NO_CPU, .kind = EVENT_LOST});
    reader->in_gap = false;
    add_event(reader, &event);
}

static void read_stack(Reader *reader, Cursor *fields)
{
    guint number = reader->stacks->len;
    int64_t distance = within(fields, (int64_t)take_number(fields), 1, number);
    ChunkStack caller = g_array_index(reader->stacks, ChunkStack, number - distance);
    Frame frame = {.function = take_string(reader, fields)};
    frame.module = take_string(reader, fields);
    frame.kernel = take_up_to(fields, 1);
    frame.offset = take_number(fields);
    frame.file = take_string(reader, fields);
    frame.line = (uint32_t)take_up_to(fields, UINT32_MAX);
    frame.inlined = take_up_to(fields, 1);
    uint64_t language = take_number(fields);
    frame.language = language < LANGUAGE_COUNT ? (uint8_t)language : LANGUAGE_JIT;
    frame.why_missing = take_string(reader, fields);
    ChunkStack stack = {.depth = (uint32_t)within(fields, caller.depth + 1, 0, MAX_STACK_DEPTH)};
    if (reader->want_stacks && !fields->overrun)
        stack.id = stack_push(reader->trace->stacks, caller.id, &frame);
    g_array_append_val(reader->stacks, stack);
}

static void read_late_name(Reader *reader, Cursor *fields)
{
    LateName name = {take_number(fields), {.language = LANGUAGE_JIT}};
    name.frame.function = take_string(reader, fields);
    name.frame.module = take_string(reader, fields);
    name.frame.file = take_string(reader, fields);
    name.frame.line = (uint32_t)take_up_to(fields, UINT32_MAX);
    if (reader->want_stacks && !fields->overrun)
        stack_name_late(reader->trace->stacks, &name);
}

/* A kind from a later release is read as none. */
static void read_resource(Reader *reader, Cursor *fields)
{
    uint64_t kind = take_number(fields);
    Resource resource = {(ResourceKind)kind, .name = take_string(reader, fields)};
    resource.key = take_number(fields);
    resource.peer_pid = (int32_t)take_up_to(fields, MAX_TID);
    bool usable =
        kind != RESOURCE_NONE && kind < RESOURCE_KIND_COUNT && resource.name && !fields->overrun;
    ResourceId id = usable ? resource_add(reader->trace->resources, &resource) : 0;
    g_array_append_val(reader->resources, id);
}

static void read_wait_site(Reader *reader, Cursor *fields)
{
    uint64_t kind = take_number(fields);
    WaitSite site = {kind < WAIT_KIND_COUNT ? (WaitKind)kind : WAIT_UNKNOWN,
                     take_string(reader, fields)};
    site.resource = take_id(reader->resources, fields);
    site.timed = take_up_to(fields, 1);
    WaitSiteId id = fields->overrun ? 0 : wait_site_add(reader->trace->resources, &site);
    g_array_append_val(reader->sites, id);
}

static void read_session(Reader *reader, Cursor *fields)
{
    if (reader->has_session)
        return;
    Trace *trace = reader->trace;
    uint64_t flags = take_number(fields);
    trace->has_wake_causes = true;
    trace->scoped = flags & SESSION_SCOPED;
    trace->summary = flags & SESSION_SUMMARY;
    trace->cpus = (uint32_t)take_up_to(fields, MAX_CPUS);
    trace->root_tid = (int32_t)within(fields, unzigzag(take_number(fields)), NO_TID, MAX_TID);
    trace->wall_clock_offset =
        within(fields, unzigzag(take_number(fields)), -MAX_TIME, MAX_TIME - 1);
    trace->has_wall_clock = !fields->overrun;
    trace->host = take_string(reader, fields);
    trace->kernel = take_string(reader, fields);
    trace->command = take_string(reader, fields);
    trace->cgroup = take_string(reader, fields);
    reader->has_session = true;
}

static const char *take_text(const Reader *reader, Cursor *fields)
{
    const char *text = take_string(reader, fields);
    return text ? text : intern_string("");
}

static void read_description(Reader *reader, uint64_t type, Cursor *fields)
{
    Trace *trace = reader->trace;
    if (type == RECORD_FACT) {
        const char *name = take_text(reader, fields);
        const char *text = take_text(reader, fields);
        if (g_hash_table_size(trace->facts) < MAX_DESCRIPTIONS)
            g_hash_table_insert(trace->facts, (char *)name, (char *)text);
    } else if (type == RECORD_WARNING) {
        trace_warn(trace, "%s", take_text(reader, fields));
    } else if (type == RECORD_COUNTER) {
        const QualityCounter *counter = quality_counter_named(take_text(reader, fields));
        if (counter)
            quality_add(&trace->quality, counter, take_number(fields));
    } else if (type == RECORD_DEVICE) {
        void *device = GUINT_TO_POINTER(take_up_to(fields, UINT32_MAX));
        g_hash_table_insert(trace->device_names, device, (char *)take_text(reader, fields));
    } else if (type == RECORD_SAMPLE_SOURCE && trace->sample_sources->len < MAX_DESCRIPTIONS) {
        SampleSource source = {.name = take_text(reader, fields)};
        source.period_is_ns = take_up_to(fields, 1);
        source.frequency = take_number(fields);
        trace_sample_source(trace, source);
    }
}

static void read_record(Reader *reader, uint64_t type, Cursor *fields)
{
    if (type >= RECORD_FIRST_EVENT)
        read_event(reader, type, fields);
    else if (type == RECORD_STRING)
        g_ptr_array_add(reader->strings,
                        (char *)intern((const char *)fields->at, cursor_left(fields)));
    else if (type == RECORD_STACK)
        read_stack(reader, fields);
    else if (type == RECORD_LATE_NAME)
        read_late_name(reader, fields);
    else if (type == RECORD_RESOURCE)
        read_resource(reader, fields);
    else if (type == RECORD_WAIT_SITE)
        read_wait_site(reader, fields);
    else if (type == RECORD_SESSION)
        read_session(reader, fields);
    else if (type == RECORD_END)
        reader->ended = true;
    else
        read_description(reader, type, fields);
}

static void note_damage(Reader *reader, const char *what, uint64_t offset)
{
    reader->trace->quality.malformed++;
    trace_warn(reader->trace, "skipped %s at byte %" PRIu64, what, offset);
}

static void read_chunk(Reader *reader, Cursor records, uint64_t offset)
{
    g_ptr_array_set_size(reader->strings, 1);
    g_array_set_size(reader->stacks, 1);
    g_array_set_size(reader->resources, 1);
    g_array_set_size(reader->sites, 1);
    reader->time = 0;
    while (cursor_left(&records)) {
        uint64_t type = take_number(&records);
        Cursor fields = cursor_slice(&records, take_number(&records));
        if (!fields.overrun)
            read_record(reader, type, &fields);
        if (fields.overrun)
            note_damage(reader, "a malformed record in the chunk", offset);
    }
}

static Reader *reader_new(Trace *trace, EventSink sink, bool want_stacks)
{
    Reader *reader = g_new0(Reader, 1);
    reader->trace = trace;
    reader->sink = sink;
    reader->want_stacks = want_stacks;
    reader->strings = g_ptr_array_new();
    reader->stacks = g_array_new(false, true, sizeof(ChunkStack));
    reader->resources = g_array_new(false, true, sizeof(ResourceId));
    reader->sites = g_array_new(false, true, sizeof(WaitSiteId));
    memset(reader->kind_of_type, EVENT_KIND_COUNT, sizeof reader->kind_of_type);
    for (unsigned kind = 0; kind < EVENT_KIND_COUNT; kind++)
        reader->kind_of_type[event_schemas[kind].type] = (uint8_t)kind;
    return reader;
}

static void reader_free(Reader *reader)
{
    g_ptr_array_unref(reader->strings);
    g_array_unref(reader->stacks);
    g_array_unref(reader->resources);
    g_array_unref(reader->sites);
    g_free(reader);
}
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Reader, reader_free)

static bool finish(Reader *reader, GError **error)
{
    Trace *trace = reader->trace;
    if (!reader->has_session)
        return fail(error, "the recording is cut off or damaged, and no chunk of it can be read");
    flush_events(reader);
    for (unsigned kind = 0; kind < EVENT_KIND_COUNT; kind++) {
        if (event_schemas[kind].kernel_name)
            trace_count_events(trace, intern_string(event_schemas[kind].kernel_name),
                               reader->counts[kind]);
    }
    const char *tlb_lost = g_hash_table_lookup(trace->facts, FACT_TLB_LOST);
    if (tlb_lost && !trace->quality.lost_tlb_hits) /* as the first release recorded it */
        trace->quality.lost_tlb_hits = g_ascii_strtoull(tlb_lost, NULL, 10);
    if (!reader->ended) {
        trace->quality.truncated = true;
        trace_warn(trace, "the recording is unfinished: the recorder still runs, was killed or ran "
                          "out of disk, or the file is cut off; using what is there");
    }
    return true;
}

static bool read_recording(Input *input, const ReadOptions *options, Trace *trace, EventSink sink,
                           GError **error)
{
    g_autoptr(ChunkReader) chunks = chunk_reader_new(input, error);
    if (!chunks)
        return false;
    g_autoptr(Reader) reader = reader_new(trace, sink, options->stacks);
    for (;;) {
        const uint8_t *records;
        size_t size;
        switch (chunk_read(chunks, &records, &size, error)) {
        case CHUNK_GOOD:
            read_chunk(reader, cursor_over(records, size, false), chunk_offset(chunks));
            break;
        case CHUNK_DAMAGED:
            note_damage(reader, "a damaged chunk", chunk_offset(chunks));
            reader->in_gap = true;
            break;
        case CHUNK_END:
            return finish(reader, error);
        case CHUNK_ERROR:
            return false;
        }
    }
}

static bool recognises(const uint8_t *head, size_t size)
{
    return size >= RECORDING_MAGIC_SIZE &&
           memcmp(head, recording_header, RECORDING_MAGIC_SIZE) == 0;
}

const Format recording_format = {"whywait", recognises, read_recording};
