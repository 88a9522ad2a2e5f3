/* Perfetto's protobuf traces. reader.h says how they are read. */
#include "base/units.h"
#include "formats/perfetto/reader.h"
#include "formats/read.h"

#include <inttypes.h>

static void clear_bundle_note(void *note)
{
    g_clear_pointer(&((BundleNote *)note)->symbols, g_hash_table_unref);
}

static void reader_clear(Reader *reader)
{
    segment_store_free(reader->store);
    g_array_unref(reader->events);
    clocks_free(reader->clocks);
    g_hash_table_unref(reader->sequences);
    g_ptr_array_unref(reader->tracks);
    g_hash_table_unref(reader->tracks_by_uuid);
    g_hash_table_unref(reader->outer_tids);
    ftrace_layouts_free(reader->layouts);
    g_array_unref(reader->bundles);
    g_array_unref(reader->cpus);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Reader, reader_clear)

/* What the first pass learnt of the whole trace. */
static void describe_trace(const Reader *reader)
{
    Trace *trace = reader->trace;
    int64_t offset;
    trace->cpus = MAX(trace->cpus, reader->cpus->len);
    trace->has_wall_clock = clocks_offset(reader->clocks, WALL_CLOCK, &offset) &&
                            offset >= -MAX_TIME && offset <= MAX_TIME;
    trace->wall_clock_offset = trace->has_wall_clock ? -offset : 0;
    trace->samples = trace->samples ? trace->samples : -1;
    trace_count_events(trace, intern_string("track_event"), reader->track_events);
    trace->quality.malformed += reader->damaged;
    if (reader->damaged)
        trace_warn(trace, "skipped damaged packets in %" PRIu64 " place%s byte %" PRIu64,
                   reader->damaged, reader->damaged == 1 ? ", at" : "s, the first at",
                   reader->first_damage);
    if (reader->discarded) {
        trace->quality.truncated = true;
        trace_warn(trace, "Perfetto's buffer filled up before the recording ended: raise its "
                          "size_kb, or set write_into_file");
    }
    if (reader->overwritten && reader->complete_from > reader->first)
        trace_warn(
            trace,
            "its ring buffer wrapped, so the first %s, which only some CPUs have, is left out",
            format_duration(reader->complete_from - reader->first).text);
}

static bool read_perfetto(Input *input, const ReadOptions *options, Trace *trace, EventSink sink,
                          GError **error)
{
    if (!input_make_seekable(input, error))
        return false;
    g_auto(Reader) reader = {
        .trace = trace,
        .wants_stacks = options->stacks,
        .store = segment_store_new(input),
        .events = g_array_new(false, false, sizeof(Event)),
        .clocks = clocks_new(),
        .sequences = g_hash_table_new_full(NULL, NULL, NULL, sequence_free),
        .tracks = g_ptr_array_new_with_free_func(g_free),
        .tracks_by_uuid = g_hash_table_new(NULL, NULL),
        .outer_tids = g_hash_table_new(NULL, NULL),
        .layouts = ftrace_layouts_new(),
        .bundles = g_array_new(false, false, sizeof(BundleNote)),
        .cpus = g_array_new(false, true, sizeof(CpuNote)),
        .first = MAX_TIME,
    };
    g_array_set_clear_func(reader.bundles, clear_bundle_note);
    trace->samples = 0;
    if (!scan_packets(&reader, input, error))
        return false;
    describe_trace(&reader);
    if (!replay_events(&reader, sink, options->jobs, error))
        return false;
    ftrace_layouts_report(reader.layouts, trace);
    return true;
}

const Format perfetto_format = {"perfetto", looks_like_packets, read_perfetto};
