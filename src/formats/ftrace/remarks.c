/* The lines of ftrace text that are not events. */
#include "formats/ftrace/decode.h"

/* The kernel's "CPU:1 [LOST 5 EVENTS]" and trace-cmd's "CPU:1 [5 EVENTS DROPPED]"; the count is
 * optional in both. */
static bool parse_loss(Text line, Event *event)
{
    uint64_t cpu;
    uint64_t count = 0;
    if (!(take_last(&line, "EVENTS]") || take_last(&line, "EVENTS DROPPED]")) ||
        !find_field(line, "CPU:", &line) || !take_decimal(&line, &cpu) || cpu >= MAX_CPUS ||
        !take(&line, " ["))
        return false;
    take(&line, "LOST ");
    take_decimal(&line, &count);
    *event = (Event){.kind = EVENT_LOST, .time = TIME_NOT_SEEN, .tid = NO_TID, .cpu = cpu};
    event->lost.count = MIN(count, UINT32_MAX);
    return true;
}

bool is_loss_marker(Text line)
{
    Event event;
    return parse_loss(line, &event);
}

static bool note_cpu_count(Text text, Batch *batch)
{
    uint64_t count;
    if (!take_decimal(&text, &count) || count > MAX_CPUS)
        return false;
    add_note(batch, (FtraceNote){.kind = NOTE_CPU_COUNT, .number = count});
    return true;
}

static void decode_comment(Text line, Batch *batch)
{
    uint64_t kept;
    uint64_t written;
    Text rest = line;
    /* Perfetto's converter writes these figures above every trace. */
    if (ends_with(line, ": 30624/30624   #P:4"))
        return;
    bool has_entries = take(&rest, "# entries-in-buffer/entries-written: ") ||
                       (take(&rest, "# latency: ") && take_through(&rest, ", #", NULL));
    if (has_entries && take_decimal(&rest, &kept) && take(&rest, "/") &&
        take_decimal(&rest, &written) && written > kept)
        add_note(batch, (FtraceNote){.kind = NOTE_OVERRUN, .number = written - kept});
    if (has_entries && take_through(&rest, "#P:", NULL))
        note_cpu_count(rest, batch);
    if (starts_with(line, "##### CPU ") && find_text(line, " buffer started "))
        add_note(batch, (FtraceNote){.kind = NOTE_OVERRUN});
}

/* With several input files, trace-cmd puts a file's name before each of these. */
static bool decode_preamble(Text line, Batch *batch)
{
    Text count;
    if (find_field(line, "cpus=", &count) && find_byte(count, ' ') == count.end)
        return note_cpu_count(count, batch);
    return starts_with(line, "version = ") || text_is(line, "TRACE:") ||
           starts_with(line, "capturing trace...") ||
           (find_text(line, "CPU ") && ends_with(line, " is empty"));
}

bool decode_remark(Text line, Batch *batch)
{
    Event loss;
    take(&line, UTF8_BOM);
    take_blanks(&line);
    if (is_comment(line))
        decode_comment(line, batch);
    else if (parse_loss(line, &loss))
        batch_add(batch, &loss);
    else
        return decode_preamble(line, batch);
    return true;
}
