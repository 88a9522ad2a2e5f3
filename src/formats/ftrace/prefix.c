#include "formats/ftrace/prefix.h"

#include "base/units.h"
#include "formats/tracepoint/table.h"

enum {
    TASK_WIDTH = 16,
    LATENCY_TASK_WIDTH = 8,
    MAX_TASK_COLUMN = 512, /* Android writes whole package names, and trace-cmd a file's path */
    MAX_FLAGS = 12,
};

/* "( 1091)" or "(-----)", if it is there. */
static bool take_tgid(Text *text, Prefix *prefix)
{
    if (!take(text, "("))
        return true;
    take_spaces(text);
    if (!take_tid(text, &prefix->tgid)) {
        while (take(text, "-")) {
        }
    }
    bool closed = take(text, ")");
    take_blanks(text);
    return closed;
}

/* trace-cmd's -R prints the record's flags as a number. */
static bool take_raw_flags(Text *text, Prefix *prefix)
{
    uint64_t flags;
    if (!take_hex(text, &flags))
        return false;
    prefix->context = context_from_flags(flags);
    return true;
}

/* The column of the context varies with the kernel, but no other flag has its letters. */
static bool take_flags(Text *text, Prefix *prefix)
{
    if (take(text, "-"))
        return take_raw_flags(text, prefix);
    const char *start = text->at;
    prefix->blank_flags = starts_with(*text, ".... ");
    prefix->context = CONTEXT_TASK;
    for (; !text_empty(*text) && (*text->at == '.' || g_ascii_isalnum(*text->at)); text->at++) {
        char flag = *text->at;
        if (flag == 'h' || flag == 'H' || flag == 'z' || flag == 'Z')
            prefix->context = CONTEXT_HARDIRQ;
        else if (flag == 's')
            prefix->context = CONTEXT_SOFTIRQ;
    }
    /* A clock that counts ticks fills its column, and so touches the flags. */
    if (starts_with(*text, ":")) {
        while (text->at > start && g_ascii_isdigit(text->at[-1]))
            text->at--;
    }
    return text->at - start >= 3 && text->at - start <= MAX_FLAGS;
}

/* "41.405577:", a count of ticks, or latency-format's "123us+:". */
static bool take_time(Text *text, Prefix *prefix)
{
    Text start = *text;
    uint64_t count;
    if (take_seconds(text, &prefix->time)) {
        prefix->fraction = find_byte(start, '.') + 1;
    } else if (!take_decimal(text, &count) || count > MAX_TIME) {
        return false;
    } else if (take(text, "us")) {
        if (count > MAX_TIME / MICROSECOND || text_empty(*text))
            return false;
        prefix->time = (int64_t)count * MICROSECOND;
        text->at += *text->at != ':';
    } else {
        prefix->time = (int64_t)count;
        prefix->ticks = true;
    }
    return take(text, ":");
}

static bool parse_columns(Text text, Prefix *prefix)
{
    uint64_t cpu;
    *prefix = (Prefix){0};
    if (!take_tid(&text, &prefix->tid) || !take_blanks(&text) || !take_tgid(&text, prefix))
        return false;
    bool bracketed = take(&text, "[");
    if (!take_decimal(&text, &cpu) || cpu >= MAX_CPUS || (bracketed && !take(&text, "]")))
        return false;
    if (bracketed)
        take_blanks(&text);
    if (!take_tgid(&text, prefix)) /* Linux 4.13 had it after the CPU */
        return false;
    bool has_flags = !text_empty(text) && !g_ascii_isdigit(*text.at);
    if (has_flags ? !take_flags(&text, prefix) : !bracketed)
        return false;
    take_blanks(&text);
    if (!take_time(&text, prefix))
        return false;
    prefix->task_width = bracketed ? TASK_WIDTH : LATENCY_TASK_WIDTH;
    prefix->cpu = (uint16_t)cpu;
    prefix->rest = text;
    return true;
}

static bool parse_at_dash(Text line, const char *dash, Prefix *prefix)
{
    if (!parse_columns((Text){dash + 1, line.end}, prefix))
        return false;
    size_t width = prefix->task_width;
    prefix->task = (Text){line.at, dash};
    prefix->instance = (Text){line.at, line.at};
    if (text_length(prefix->task) > width) {
        Text instance = text_trim((Text){line.at, dash - width});
        if (dash[-1 - (ptrdiff_t)width] == ' ' && take_last(&instance, ":")) {
            prefix->instance = instance;
            prefix->task.at = dash - width;
        }
    }
    take_blanks(&prefix->task);
    return true;
}

/* A name can imitate the columns after it, so the usual place of the dash is tried first. */
bool parse_prefix(Text line, Prefix *prefix)
{
    if (text_length(line) > TASK_WIDTH && line.at[TASK_WIDTH] == '-' &&
        parse_at_dash(line, line.at + TASK_WIDTH, prefix))
        return true;
    Text column = {line.at, line.at + MIN(text_length(line), MAX_TASK_COLUMN)};
    for (; (column.at = find_byte(column, '-')) < column.end; column.at++) {
        if (parse_at_dash(line, column.at, prefix))
            return true;
    }
    return false;
}

bool has_prefix(Text line)
{
    Prefix prefix;
    return parse_prefix(line, &prefix);
}
