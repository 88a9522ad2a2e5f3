/* The first pass over bundles of ftrace events: when each begins, and what was lost before it. */
#include "formats/perfetto/reader.h"

/* Every bundle has its own reading of the clocks, but one offset for all keeps the CPUs in step. */
static int64_t clock_offset_of(Reader *reader, uint64_t clock, uint64_t ftrace_time,
                               uint64_t boot_time)
{
    if (clock && !reader->has_ftrace_offset) {
        reader->has_ftrace_offset = true;
        if (clock != FTRACE_CLOCK_RAW ||
            !clocks_offset(reader->clocks, RAW_CLOCK, &reader->ftrace_offset))
            reader->ftrace_offset = (int64_t)(boot_time - ftrace_time);
    }
    return clock ? reader->ftrace_offset : 0;
}

typedef struct {
    uint64_t cpu, clock, ftrace_time, boot_time, previous_end;
    uint64_t earliest; /* UINT64_MAX if it has no events */
    bool lost, damaged;
} Summary;

static uint64_t first_in_column(Cursor compact, uint32_t column)
{
    Cursor times = wire_bytes(compact, column);
    return cursor_left(&times) ? wire_varint(&times) : UINT64_MAX;
}

static Summary summarise(Reader *reader, Cursor bundle)
{
    Summary summary = {.earliest = UINT64_MAX};
    for (WireField field; wire_next(&bundle, &field);) {
        uint64_t time = UINT64_MAX;
        switch (field.number) {
        case BUNDLE_EVENT:
            time = event_timestamp(field.bytes);
            break;
        case BUNDLE_COMPACT:
            time = first_in_column(field.bytes, COMPACT_SWITCH_TIME);
            summary.earliest = MIN(summary.earliest, time);
            time = first_in_column(field.bytes, COMPACT_WAKING_TIME);
            break;
        case BUNDLE_CPU:
            summary.cpu = field.value;
            break;
        case BUNDLE_LOST_EVENTS:
            summary.lost = field.value;
            break;
        case BUNDLE_CLOCK:
            summary.clock = field.value;
            break;
        case BUNDLE_FTRACE_TIME:
            summary.ftrace_time = field.value;
            break;
        case BUNDLE_BOOT_TIME:
            summary.boot_time = field.value;
            break;
        case BUNDLE_LAST_READ:
        case BUNDLE_PREVIOUS_END:
            summary.previous_end = field.value;
            break;
        case BUNDLE_DESCRIPTOR:
            ftrace_layouts_describe(reader->layouts, field.bytes);
            break;
        default:
            break;
        }
        summary.earliest = MIN(summary.earliest, time);
    }
    summary.damaged = bundle.overrun || summary.cpu >= MAX_CPUS;
    return summary;
}

/* What was lost before a CPU's first bundle is no gap: the trace starts where all CPUs have data.
 */
static void note_losses(Reader *reader, CpuNote *cpu, const Summary *summary, BundleNote *note)
{
    if (cpu->seen) {
        note->after_loss = cpu->lost || cpu->drops != reader->drops;
    } else if (summary->previous_end) {
        int64_t end = time_if_in_range(summary->previous_end + (uint64_t)note->clock_offset);
        reader->complete_from =
            MAX(reader->complete_from, cpu->lost ? note->earliest : MIN(end, note->earliest));
    } else {
        note->after_loss = cpu->lost || reader->drops;
        note->first_of_cpu = true;
    }
    *cpu = (CpuNote){.seen = true, .drops = reader->drops};
}

bool take_bundle(Reader *reader, const Packet *packet, GError **error)
{
    Summary summary = summarise(reader, packet->content);
    int64_t offset = clock_offset_of(reader, summary.clock, summary.ftrace_time, summary.boot_time);
    BundleNote note = {.earliest = time_if_in_range(summary.earliest + (uint64_t)offset),
                       .clock_offset = offset,
                       .cpu = summary.cpu};
    bool empty = summary.earliest == UINT64_MAX;
    packet->sequence->writes_ftrace = true;
    if (summary.damaged || (!empty && note.earliest == NO_TIME)) {
        note_damage(reader);
        return true;
    }
    if (note.cpu >= reader->cpus->len)
        g_array_set_size(reader->cpus, note.cpu + 1);
    CpuNote *cpu = &g_array_index(reader->cpus, CpuNote, note.cpu);
    cpu->lost |= summary.lost && !reader->exported; /* which says when, on a track */
    if (empty)
        return true;
    note_losses(reader, cpu, &summary, &note);
    reader->first = MIN(reader->first, note.earliest);
    GHashTable *symbols = packet->sequence->interned[IDS_KERNEL_SYMBOLS];
    note.symbols = symbols ? g_hash_table_ref(symbols) : NULL;
    g_array_append_val(reader->bundles, note);
    return segment_store_add(reader->store, note.earliest, packet->offset, packet->content.at,
                             cursor_left(&packet->content), reader->bundles->len - 1, error);
}

void take_ftrace_stats(Reader *reader, Cursor stats)
{
    uint64_t lost = 0;
    Cursor cpus = stats;
    for (WireField cpu; wire_find(&cpus, STATS_CPU, &cpu);)
        lost += MIN(wire_number(cpu.bytes, CPU_STATS_OVERRUN), UINT32_MAX) +
                MIN(wire_number(cpu.bytes, CPU_STATS_DROPPED), UINT32_MAX);
    *(wire_number(stats, STATS_PHASE) == STATS_AT_START ? &reader->lost_at_start
                                                        : &reader->lost_at_end) = lost;
    reader->preserved |= wire_number(stats, STATS_PRESERVED) != 0;
}
