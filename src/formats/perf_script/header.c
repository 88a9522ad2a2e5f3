#include "formats/perf_script/header.h"

enum {
    COMM_WIDTH = 16,
    MAX_COMM_COLUMN = 256, /* simpleperf writes whole package names */
    PERIOD_WIDTH = 10,
};

/* A task that has already exited has the id -1. */
static bool take_id(Text *text, int32_t *id)
{
    *id = NO_TID;
    return take(text, "-1") || take_tid(text, id);
}

static bool only_modifiers(Text text)
{
    for (; !text_empty(text); text.at++) {
        if (!strchr("ukhIGHpPSDWebR", *text.at))
            return false;
    }
    return true;
}

/* "sched:sched_switch/call-graph=fp/" is a tracepoint; "cycles:ppp" and "mem:0x10:rw" are not. */
static Text tracepoint_name(Text event)
{
    Text none = {event.at, event.at};
    event.end = find_byte(event, '/');
    const char *colon = find_byte(event, ':');
    if (colon == event.end || starts_with(event, "mem:"))
        return none;
    Text name = {colon + 1, event.end};
    name.end = find_byte(name, ':');
    return only_modifiers(name) ? none : name;
}

static bool take_event(Text *text, Header *header)
{
    Text rest = *text;
    Text name = take_word(&rest);
    if (text_empty(name) || !(g_ascii_isalpha(*name.at) || *name.at == '_'))
        return false;
    if (!take_last(&name, ":") && !starts_with(name, "PERF_RECORD_"))
        return false;
    take(&rest, " ");
    header->event = name;
    header->tracepoint = tracepoint_name(name);
    *text = rest;
    return true;
}

/* Without a CPU or a time before it, only its width tells a period from the tid after a name that
 * ends in a number. */
static bool take_period(Text *text, const char *column, Header *header)
{
    Text rest = *text;
    bool anchored = header->timed || header->cpu != NO_CPU;
    uint64_t period;
    if (!take_decimal(&rest, &period) || (!anchored && rest.at - column <= PERIOD_WIDTH) ||
        !(take_blanks(&rest) || text_empty(rest)))
        return false;
    header->period = period;
    *text = rest;
    return true;
}

/* A record of no one CPU has the number -1. */
static bool take_cpu(Text *text, Header *header)
{
    uint64_t cpu = NO_CPU;
    if (!take(text, "-01") && (!take_decimal(text, &cpu) || cpu >= MAX_CPUS))
        return false;
    header->cpu = (uint16_t)cpu;
    return take(text, "]") && take_blanks(text);
}

/* `-F +misc` adds letters for the processor's mode and the kind of record. */
static void take_misc(Text *text)
{
    Text rest = *text;
    while (rest.at - text->at < 3 && !text_empty(rest) && *rest.at && strchr("KUHGgMESp", *rest.at))
        rest.at++;
    if (take_blanks(&rest))
        *text = rest;
}

/* The sums that `perf record --off-cpu` writes at its end have a time near 2^64 ns. */
static bool take_time(Text *text, Header *header)
{
    int64_t fraction;
    if (!take(text, "18446744069."))
        return take_seconds(text, &header->time);
    header->time = AT_THE_END;
    return take_fraction(text, &fraction);
}

static bool parse_columns(Text text, Header *header)
{
    *header = (Header){.cpu = NO_CPU};
    if (!take_id(&text, &header->tid))
        return false;
    if (take(&text, "/")) {
        header->tgid = header->tid;
        if (!take_id(&text, &header->tid))
            return false;
    }
    const char *column = text.at;
    if (!take_blanks(&text))
        return false;
    if (take(&text, "[") && !take_cpu(&text, header))
        return false;
    if (G_UNLIKELY(!g_ascii_isdigit(*text.at)))
        take_misc(&text);
    header->timed = take_time(&text, header);
    if (header->timed && !take(&text, ":"))
        return false;
    take_blanks(&text);
    Text before_period = text;
    take_period(&text, column, header);
    header->event = header->tracepoint = (Text){text.at, text.at};
    bool named = take_event(&text, header);
    if (!named && !text_empty(text)) { /* that number was the sample's address */
        header->period = 0;
        text = before_period;
    }
    header->payload = text;
    return named || header->timed;
}

/* A name can imitate a header with no time, so a later reading with one wins. */
bool parse_header(Text line, Header *header)
{
    bool found = false;
    const char *limit = line.at + MIN(text_length(line), MAX_COMM_COLUMN);
    for (const char *at = line.at; at < limit; at++) {
        Header reading;
        if (!(g_ascii_isdigit(*at) || *at == '-') ||
            (at > line.at && at[-1] != ' ' && at[-1] != '\t') ||
            !parse_columns((Text){at, line.end}, &reading) || (found && !reading.timed))
            continue;
        *header = reading;
        header->comm = text_trim((Text){line.at, at});
        if (reading.timed)
            return true;
        found = true;
        limit = MIN(limit, line.at + 2 * COMM_WIDTH);
    }
    return found;
}

static bool is_timed_header(Text line)
{
    Header header;
    return !is_comment(line) && parse_header(line, &header) && header.timed;
}

static bool is_untimed_header(Text line)
{
    Header header;
    return !is_comment(line) && parse_header(line, &header) && !header.timed;
}

RecordTest header_test(bool timed)
{
    return timed ? is_timed_header : is_untimed_header;
}
