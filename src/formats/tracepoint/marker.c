/* What programs write to trace_marker in atrace's convention:
 *
 *     B|PID|NAME               E[|PID]                    a span of the writing thread
 *     S|PID|NAME|COOKIE        F|PID|NAME|COOKIE          one that any thread may end
 *     G|PID|TRACK|NAME|COOKIE  H|PID|TRACK[|NAME]|COOKIE  likewise, on a named track
 *
 * Counters, instants and other text make no event. */
#include "base/intern.h"
#include "formats/tracepoint/table.h"

typedef struct {
    const char *at, *end;
} Part;

/* Takes all through the next bar. */
static Part take_part(Part *rest)
{
    const char *bar = memchr(rest->at, '|', (size_t)(rest->end - rest->at));
    Part part = {rest->at, bar ? bar : rest->end};
    rest->at = bar ? bar + 1 : rest->end;
    return part;
}

static Part take_last_part(Part *rest)
{
    const char *bar = memrchr(rest->at, '|', (size_t)(rest->end - rest->at));
    Part part = {bar ? bar + 1 : rest->at, rest->end};
    rest->end = bar ? bar : rest->at;
    return part;
}

/* NO_TID unless it is one. */
static int32_t pid_in(Part part)
{
    int32_t pid = part.at < part.end ? 0 : NO_TID;
    for (; part.at < part.end; part.at++) {
        if (!g_ascii_isdigit(*part.at) || pid >= MAX_TID)
            return NO_TID;
        pid = 10 * pid + (*part.at - '0');
    }
    return pid;
}

/* FNV-1a. */
static uint64_t hash_part(uint64_t hash, Part part)
{
    for (; part.at < part.end; part.at++)
        hash = (hash ^ (uint8_t)*part.at) * 0x100000001b3;
    return (hash ^ '|') * 0x100000001b3;
}

static bool decode_marker(const Fields *fields, Event *event)
{
    const FieldValue *text = &fields->values[0];
    if (!text->length)
        return false;
    Part rest = {text->text, text->text + text->length};
    rest.end -= rest.end[-1] == '\n';
    Part letter = take_part(&rest);
    char phase = letter.end - letter.at == 1 ? *letter.at : '?';
    Part process = take_part(&rest);
    int32_t pid = pid_in(process);
    if (!strchr("BESFGH", phase) || (pid == NO_TID && phase != 'E'))
        return false;
    if (phase != 'B' && phase != 'E') {
        Part cookie = take_last_part(&rest);
        Part track = phase == 'G' || phase == 'H' ? take_part(&rest) : rest;
        event->marker.track = hash_part(hash_part(hash_part(1, process), track), cookie) | 1;
        event->marker.asynchronous = true;
    }
    event->marker.begins = phase == 'B' || phase == 'S' || phase == 'G';
    if (event->marker.begins)
        event->marker.name = intern(rest.at, (size_t)(rest.end - rest.at));
    /* A process may begin an asynchronous span in another's name. */
    if (phase == 'B' && event->tgid <= 0)
        event->tgid = pid;
    return true;
}

/* Some Android kernels mark spans of their own. */
static bool decode_kernel_marker(const Fields *fields, Event *event)
{
    enum { TEXT, FLAGS, NAME };
    enum { BEGIN = 1, END = 2 };
    int64_t flags = field_number(fields, FLAGS);
    if (field_has(fields, TEXT))
        return decode_marker(fields, event);
    event->marker.name = field_string(fields, NAME);
    event->marker.begins = flags == BEGIN;
    return flags == END || (flags == BEGIN && event->marker.name);
}

/* So do the drivers of displays, GPUs and cameras, each with a tracepoint of its own. */
static bool decode_driver_marker(const Fields *fields, Event *event)
{
    enum { TYPE, NAME, BEGINS, OLD_NAME };
    int64_t type = field_number(fields, TYPE);
    if (!type)
        type = field_number(fields, BEGINS) ? 'B' : 'E';
    event->marker.begins = type == 'B';
    event->marker.name = field_string(fields, fields->values[NAME].length ? NAME : OLD_NAME);
    return type == 'E' || (type == 'B' && event->marker.name);
}

// clang-format off
#define DRIVER_FIELDS(type, name, begins, old_name) \
    {{"type", VALUE_NUMBER, type, FIELD_OPTIONAL}, {"name", VALUE_TEXT, name, FIELD_OPTIONAL}, \
     {"trace_begin", VALUE_NUMBER, begins, FIELD_OPTIONAL}, \
     {"trace_name", VALUE_TEXT, old_name, FIELD_OPTIONAL}}
#define MARKER_FIELDS {{"buf", VALUE_TEXT, 2, FIELD_OPTIONAL}}

/* The kernel's text names the event after the function that wrote it, or 0 without symbols. */
const TracepointType marker_tracepoints[] = {
    {"ftrace", "print", 3, EVENT_MARKER, decode_marker, MARKER_FIELDS,
     {"ip=* buf={buf}", "*: {buf}"}},
    {"ftrace", "tracing_mark_write", 0, EVENT_MARKER, decode_marker, MARKER_FIELDS, {"{buf}"}},
    {"systrace", "0", 331, EVENT_MARKER, decode_kernel_marker,
     {{"buf", VALUE_TEXT, 0, FIELD_PRINTED}, {"flag", VALUE_NUMBER, 1}, {"name", VALUE_TEXT, 2}},
     {"{buf}"}},
    /* These are Perfetto's names. In text they are all tracing_mark_write. */
    {"mdss", "mdss_tracing_mark_write", 80, EVENT_MARKER, decode_driver_marker,
     DRIVER_FIELDS(0, 0, 3, 2)},
    {"sde", "sde_tracing_mark_write", 333, EVENT_MARKER, decode_driver_marker,
     DRIVER_FIELDS(3, 0, 5, 2)},
    {"dpu", "dpu_tracing_mark_write", 348, EVENT_MARKER, decode_driver_marker,
     DRIVER_FIELDS(5, 4, 3, 2)},
    {"g2d", "g2d_tracing_mark_write", 349, EVENT_MARKER, decode_driver_marker,
     DRIVER_FIELDS(5, 4, 0, 0)},
    {"mali", "mali_tracing_mark_write", 350, EVENT_MARKER, decode_driver_marker,
     DRIVER_FIELDS(3, 1, 0, 0)},
    {"lwis", "lwis_tracing_mark_write", 467, EVENT_MARKER, decode_driver_marker,
     DRIVER_FIELDS(2, 4, 0, 0)},
    {"samsung", "samsung_tracing_mark_write", 484, EVENT_MARKER, decode_driver_marker,
     DRIVER_FIELDS(4, 0, 3, 2)},
    {0},
};
// clang-format on
