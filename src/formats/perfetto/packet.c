/* What one packet means. */
#include "formats/perfetto/reader.h"

#include "base/compare.h"

enum { EVENTS_IN_BATCH = 2048 };

void open_envelope(Cursor bytes, Envelope *envelope)
{
    *envelope = (Envelope){0};
    for (WireField field; wire_next(&bytes, &field);) {
        switch (field.number) {
        case PACKET_TIMESTAMP:
            envelope->timestamp = field.value;
            envelope->timed = true;
            break;
        case PACKET_CLOCK_ID:
            envelope->clock = field.value;
            break;
        case PACKET_SEQUENCE_ID:
            envelope->sequence = field.value;
            break;
        case PACKET_SEQUENCE_FLAGS:
            envelope->flags |= field.value;
            break;
        case PACKET_STATE_CLEARED:
            envelope->flags |= field.value ? SEQUENCE_STATE_CLEARED : 0;
            break;
        case PACKET_PREVIOUS_DROPPED:
            envelope->after_drop = field.value;
            break;
        case PACKET_WRITER_PID:
            envelope->writer_pid = field.value;
            break;
        case PACKET_MACHINE_ID:
            envelope->machine = field.value;
            break;
        case PACKET_INTERNED_DATA:
            envelope->interned = field.bytes;
            break;
        case PACKET_DEFAULTS:
            envelope->defaults = field.bytes;
            break;
        default:
            if (field.is_bytes)
                envelope->content = field;
        }
    }
    envelope->damaged = bytes.overrun;
}

static Sequence *sequence_of(Reader *reader, uint32_t id)
{
    if (reader->last_sequence && reader->last_sequence->id == id)
        return reader->last_sequence;
    Sequence *sequence = g_hash_table_lookup(reader->sequences, GUINT_TO_POINTER(id));
    if (!sequence) {
        sequence = g_new0(Sequence, 1);
        sequence->id = id;
        g_hash_table_insert(reader->sequences, GUINT_TO_POINTER(id), sequence);
    }
    return reader->last_sequence = sequence;
}

static void take_system_info(Reader *reader, Cursor info)
{
    Trace *trace = reader->trace;
    Cursor utsname = wire_bytes(info, INFO_UTSNAME);
    const char *version = wire_string(utsname, UTSNAME_VERSION);
    const char *release = wire_string(utsname, UTSNAME_RELEASE);
    const char *build = wire_string(info, INFO_ANDROID_BUILD);
    reader->exported |= version && g_str_has_prefix(version, EXPORTED_BY);
    if (release && strcmp(release, EXPORTED_RELEASE) != 0)
        trace->kernel = release;
    /* Android gives a sentence of advice in place of a property that is too long. */
    if (build && !strchr(build, ' '))
        trace_set_fact(trace, "android", build);
    trace->cpus = MAX(trace->cpus, MIN(wire_number(info, INFO_CPUS), MAX_CPUS));
}

static void take_trace_stats(Reader *reader, Cursor stats)
{
    for (WireField buffer; wire_find(&stats, TRACE_STATS_BUFFER, &buffer);) {
        reader->overwritten |= wire_number(buffer.bytes, BUFFER_CHUNKS_OVERWRITTEN) > 0;
        reader->discarded |= wire_number(buffer.bytes, BUFFER_CHUNKS_DISCARDED) > 0;
    }
}

static bool take_content(Reader *reader, uint32_t number, const Packet *packet, GError **error)
{
    switch (number) {
    case PACKET_FTRACE_EVENTS:
        return take_bundle(reader, packet, error);
    case PACKET_PROCESS_TREE:
        take_process_tree(reader, packet);
        break;
    case PACKET_TRACK_DESCRIPTOR:
        take_track_descriptor(reader, packet);
        break;
    case PACKET_TRACK_EVENT:
        take_track_event(reader, packet);
        break;
    case PACKET_PERF_SAMPLE:
        take_sample(reader, packet);
        break;
    case PACKET_FTRACE_STATS:
        take_ftrace_stats(reader, packet->content);
        break;
    case PACKET_TRACE_STATS:
        take_trace_stats(reader, packet->content);
        break;
    case PACKET_SYSTEM_INFO:
        take_system_info(reader, packet->content);
        break;
    case PACKET_SERVICE_EVENT:
        if (wire_number(packet->content, SERVICE_TRACING_STARTED) && !reader->tracing_started)
            reader->tracing_started = MAX(packet->time, 0);
        break;
    default:
        break;
    }
    return reader->events->len < EVENTS_IN_BATCH || store_events(reader, error);
}

/* A sequence's first packet always says that the one before it was dropped. */
static void follow_sequence(Reader *reader, Sequence *sequence, const Envelope *envelope)
{
    if (envelope->after_drop && sequence->started) {
        reader->trace->quality.dropped_packets++;
        reader->drops += sequence->writes_ftrace;
        abandon_slices(reader, sequence);
        sequence->valid = false;
    }
    sequence->started = true;
    if (envelope->flags & SEQUENCE_STATE_CLEARED)
        sequence_clear_state(sequence);
    if (envelope->defaults.at)
        take_defaults(sequence, envelope->defaults);
    if (envelope->interned.at)
        take_interned_data(reader, sequence, envelope->interned);
}

bool take_packet(Reader *reader, const Envelope *envelope, uint64_t offset, GError **error)
{
    if (envelope->machine) {
        reader->trace->quality.partly_read = true;
        trace_warn(reader->trace, "it also holds the packets of machine %u, which are left out",
                   envelope->machine);
        return true;
    }
    Sequence *sequence = sequence_of(reader, envelope->sequence);
    follow_sequence(reader, sequence, envelope);
    if ((envelope->flags & SEQUENCE_NEEDS_STATE) && !sequence->valid) {
        reader->trace->quality.unreadable_packets++;
        return true;
    }
    Packet packet = {sequence, NO_TIME, envelope->content.bytes, offset,
                     MAX(tid_from(envelope->writer_pid), 0)};
    uint32_t clock = envelope->clock ? envelope->clock : sequence->clock;
    if (envelope->content.number == PACKET_CLOCK_SNAPSHOT)
        clocks_take_snapshot(reader->clocks, sequence->id, packet.content);
    else if (envelope->timed)
        packet.time = clocks_convert(reader->clocks, sequence->id, clock ? clock : BOOT_CLOCK,
                                     envelope->timestamp);
    sequence->latest = MAX(sequence->latest, packet.time);
    return take_content(reader, envelope->content.number, &packet, error);
}

bool store_events(Reader *reader, GError **error)
{
    GArray *events = reader->events;
    if (events->len == 0)
        return true;
    g_array_sort(events, compare_times);
    bool ok = segment_store_add(reader->store, g_array_index(events, Event, 0).time, NOT_IN_FILE,
                                events->data, events->len * sizeof(Event), TAG_OF_EVENTS, error);
    g_array_set_size(events, 0);
    return ok;
}
