/* A sequence's incremental state, and the call-stack samples that are written in terms of it. */
#include "formats/perfetto/reader.h"

#include "base/units.h"
#include "symbols/demangle.h"

enum { MAX_FRAMES = 4096, MAX_PATH = 4096 };

void sequence_clear_state(Sequence *sequence)
{
    for (int kind = 0; kind < IDS_COUNT; kind++)
        g_clear_pointer(&sequence->interned[kind], g_hash_table_unref);
    sequence->valid = true;
    sequence->clock = 0;
    sequence->track = 0;
}

void sequence_free(void *sequence)
{
    sequence_clear_state(sequence);
    g_free(sequence);
}

static const char *timebase_name(Cursor timebase)
{
    // clang-format off
    static const char *const counters[] = {
        "cpu-clock", "cpu-clock", "page-faults", "task-clock", "context-switches", "cpu-migrations",
        "minor-faults", "major-faults", "alignment-faults", "emulation-faults", "cycles",
        "instructions", "cache-references", "cache-misses", "branches", "branch-misses",
        "bus-cycles", "stalled-cycles-frontend", "stalled-cycles-backend", "ref-cycles"};
    // clang-format on
    const char *name =
        wire_string(wire_bytes(timebase, TIMEBASE_TRACEPOINT), TIMEBASE_TRACEPOINT_NAME);
    uint64_t counter = wire_number(timebase, TIMEBASE_COUNTER);
    if (!name && !wire_field(timebase, TIMEBASE_RAW).number && counter < G_N_ELEMENTS(counters))
        return intern_string(counters[counter]);
    return name ? name : wire_string(timebase, TIMEBASE_NAME);
}

void take_defaults(Sequence *sequence, Cursor defaults)
{
    sequence->clock = wire_number(defaults, DEFAULTS_CLOCK_ID);
    sequence->track = wire_number(wire_bytes(defaults, DEFAULTS_TRACK_EVENT), SLICE_TRACK);
    WireField timebase =
        wire_field(wire_bytes(defaults, DEFAULTS_PERF_SAMPLE), SAMPLE_DEFAULTS_TIMEBASE);
    const char *name = timebase.number ? timebase_name(timebase.bytes) : NULL;
    uint64_t frequency = wire_number(timebase.bytes, TIMEBASE_FREQUENCY);
    bool clock = name && g_str_has_suffix(name, "-clock");
    sequence->period =
        clock && frequency ? SECOND / frequency : wire_number(timebase.bytes, TIMEBASE_PERIOD);
    sequence->source = (SampleSource){name, clock && sequence->period, frequency};
}

static void remember(Sequence *sequence, InternedKind kind, Cursor entry, const void *value)
{
    bool owned = kind == IDS_MAPPINGS || kind == IDS_FRAMES;
    if (!sequence->interned[kind])
        sequence->interned[kind] = g_hash_table_new_full(NULL, NULL, NULL, owned ? g_free : NULL);
    g_hash_table_insert(sequence->interned[kind], GSIZE_TO_POINTER(wire_number(entry, INTERNED_ID)),
                        owned ? g_memdup2(value, sizeof(Frame)) : (void *)value);
}

static void remember_strings(Sequence *sequence, InternedKind kind, Cursor data, uint32_t number)
{
    for (WireField entry; wire_find(&data, number, &entry);)
        remember(sequence, kind, entry.bytes, wire_string(entry.bytes, INTERNED_TEXT));
}

/* traced_perf calls the kernel's mapping "kernel"; other writers give only its addresses. */
static Frame mapping_of(const Sequence *sequence, Cursor mapping)
{
    g_autoptr(GString) path = g_string_new(NULL);
    WireList parts = {mapping, MAPPING_PATH_PARTS};
    for (uint64_t id; path->len < MAX_PATH && wire_list_next(&parts, &id);) {
        const char *part = interned_in(sequence, IDS_PATH_PARTS, id);
        if (part)
            g_string_append_printf(path, "%s%s",
                                   *part == '/' || (*part == '[' && !path->len) ? "" : "/", part);
    }
    if (strcmp(path->str, "/kernel") == 0 || g_str_has_prefix(path->str, "[kernel") ||
        (!path->len && (int64_t)wire_number(mapping, MAPPING_START_OFFSET) < 0))
        return (Frame){.module = intern_string("[kernel.kallsyms]"), .kernel = true};
    return (Frame){.module = path->len ? intern_string(path->str) : NULL};
}

static Frame frame_of(const Sequence *sequence, Cursor entry)
{
    const Frame *mapping = interned_in(sequence, IDS_MAPPINGS, wire_number(entry, FRAME_MAPPING));
    const char *name =
        interned_in(sequence, IDS_FUNCTION_NAMES, wire_number(entry, FRAME_FUNCTION));
    Frame frame = mapping ? *mapping : (Frame){0};
    const char *address = name ? strstr(name, " <0x") : NULL; /* as systing writes it */
    if (name)
        frame.function = demangle(address ? intern(name, (size_t)(address - name)) : name);
    else
        frame.offset = wire_number(entry, FRAME_OFFSET);
    return frame;
}

static StackId stack_of(const Sequence *sequence, Cursor entry, StackTable *stacks)
{
    StackId stack = 0;
    WireList frames = {entry, CALLSTACK_FRAMES};
    uint64_t id;
    for (int depth = 0; depth < MAX_FRAMES && wire_list_next(&frames, &id); depth++) {
        const Frame *frame = interned_in(sequence, IDS_FRAMES, id);
        stack = stack_push(stacks, stack, frame ? frame : &(Frame){0});
    }
    return stack;
}

/* Each kind is written in terms of the kinds before it, but they come in any order. */
void take_interned_data(Reader *reader, Sequence *sequence, Cursor data)
{
    remember_strings(sequence, IDS_EVENT_NAMES, data, INTERNED_EVENT_NAME);
    remember_strings(sequence, IDS_KERNEL_SYMBOLS, data, INTERNED_KERNEL_SYMBOL);
    if (!reader->wants_stacks)
        return;
    remember_strings(sequence, IDS_FUNCTION_NAMES, data, INTERNED_FUNCTION_NAME);
    remember_strings(sequence, IDS_PATH_PARTS, data, INTERNED_MAPPING_PATH);
    WireField entry;
    for (Cursor rest = data; wire_find(&rest, INTERNED_MAPPING, &entry);) {
        Frame mapping = mapping_of(sequence, entry.bytes);
        remember(sequence, IDS_MAPPINGS, entry.bytes, &mapping);
    }
    for (Cursor rest = data; wire_find(&rest, INTERNED_FRAME, &entry);) {
        Frame frame = frame_of(sequence, entry.bytes);
        remember(sequence, IDS_FRAMES, entry.bytes, &frame);
    }
    for (Cursor rest = data; wire_find(&rest, INTERNED_CALLSTACK, &entry);)
        remember(sequence, IDS_STACKS, entry.bytes,
                 GUINT_TO_POINTER(stack_of(sequence, entry.bytes, reader->trace->stacks)));
}

/* The same message also reports samples that were lost or skipped, and the sampler's own end. */
void take_sample(Reader *reader, const Packet *packet)
{
    Trace *trace = reader->trace;
    const Sequence *sequence = packet->sequence;
    Cursor sample = packet->content;
    uint64_t skipped = wire_number(sample, SAMPLE_SKIPPED);
    trace->quality.skipped_samples += MIN(wire_number(sample, SAMPLE_RECORDS_LOST), UINT32_MAX) +
                                      (skipped && skipped != SKIPPED_NOT_IN_SCOPE);
    WireField tid = wire_field(sample, SAMPLE_TID);
    if (!tid.number || packet->time == NO_TIME)
        return;
    SampleSource source = sequence->source;
    source.name = source.name ? source.name : intern_string("samples");
    trace->samples++;
    trace_count_events(trace, source.name, 1);
    if (skipped == SKIPPED_NOT_IN_SCOPE)
        return;
    WireField cpu = wire_field(sample, SAMPLE_CPU);
    Event event = {
        .time = packet->time,
        .kind = EVENT_SAMPLE,
        .tid = tid_from(tid.value),
        .tgid = tid_from(wire_number(sample, SAMPLE_PID)),
        .cpu = cpu.number && cpu.value < MAX_CPUS ? cpu.value : NO_CPU,
        .stack = GPOINTER_TO_UINT(
            interned_in(sequence, IDS_STACKS, wire_number(sample, SAMPLE_CALLSTACK))),
        .sample = {sequence->period, trace_sample_source(trace, source)},
    };
    g_array_append_val(reader->events, event);
}
