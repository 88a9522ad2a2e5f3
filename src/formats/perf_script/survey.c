#include "formats/perf_script/survey.h"

#include "formats/ftrace/prefix.h"
#include "formats/perf_script/header.h"

/* Much prose reads as a header with no time, so that needs a frame to confirm it. */
static bool is_sure_header(const Lines *lines, Text line, Header *header)
{
    if (is_comment(line) || !parse_header(line, header))
        return false;
    if (header->timed && !text_empty(header->event))
        return true;
    return (lines_left(lines) && looks_like_frame(lines_at(lines, lines->next))) ||
           (ends_with(line, ")") && looks_like_frame((Text){header->payload.at - 1, line.end}));
}

bool is_perf_script(const uint8_t *head, size_t size)
{
    g_auto(Lines) lines = lines_of_head(head, size);
    while (lines_left(&lines)) {
        Text line = lines_take(&lines);
        Header header;
        if (has_prefix(line) || starts_with(line, "# tracer:"))
            return false;
        if (is_sure_header(&lines, line, &header))
            return true;
    }
    return false;
}

static void read_comment(Text line, Trace *trace)
{
    uint64_t cpus;
    if (take(&line, "# hostname : "))
        trace->host = text_intern(line);
    else if (take(&line, "# os release : "))
        trace->kernel = text_intern(line);
    else if (take(&line, "# cmdline : "))
        trace->command = text_intern(line);
    else if (take(&line, "# nrcpus avail : ") && take_decimal(&line, &cpus) && cpus <= MAX_CPUS)
        trace->cpus = cpus;
}

typedef struct {
    size_t timed, untimed;
    size_t own_switch_records; /* of the traced tasks only, as opposed to CPU-wide */
    size_t weighted_switches, single_switches;
    size_t unseen_entries; /* a task left a CPU that was last seen going idle */
    bool idle_leaves;
    size_t switches, strangers; /* a task left a CPU that another was last seen to take */
    int32_t taken_by[MAX_CPUS]; /* a tid, plus one */
} Tally;

static void tally_switch(Tally *tally, const Header *header)
{
    /* A sleep is far longer than this many nanoseconds; the period of a sampled switch is less. */
    enum { SHORT_SLEEP = 1000 };
    tally->weighted_switches += header->period > SHORT_SLEEP;
    tally->single_switches += header->period <= 1;
    Event event = {.tid = header->tid};
    if (!decode_switch(header->payload, &event))
        return;
    tally->idle_leaves |= event.change.prev_tid == 0;
    if (header->cpu != NO_CPU) {
        int32_t *last = &tally->taken_by[header->cpu];
        tally->switches++;
        tally->unseen_entries += *last == 1;
        tally->strangers += *last && *last - 1 != event.change.prev_tid;
        *last = event.change.next_tid + 1;
    }
}

PerfDialect survey_perf_script(const uint8_t *head, size_t size, Trace *trace)
{
    g_auto(Lines) lines = lines_of_head(head, size);
    Tally tally = {0};
    while (lines_left(&lines)) {
        Text line = lines_take(&lines);
        Header header;
        if (is_comment(line))
            read_comment(line, trace);
        if (starts_with(line, "\t") || !is_sure_header(&lines, line, &header))
            continue;
        ++*(header.timed ? &tally.timed : &tally.untimed);
        tally.own_switch_records += text_is(header.event, "PERF_RECORD_SWITCH");
        if (text_is(header.tracepoint, "sched_switch"))
            tally_switch(&tally, &header);
    }
    bool injected = tally.weighted_switches && !tally.single_switches;
    bool has_holes = tally.unseen_entries || tally.strangers > tally.switches / 2;
    return (PerfDialect){
        .untimed = tally.untimed > tally.timed,
        .injected = injected,
        .scoped = tally.own_switch_records || (has_holes && !tally.idle_leaves && !injected),
    };
}
