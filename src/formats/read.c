#include "formats/read.h"

#include "formats/foreign.h"
#include "formats/members.h"
#include "formats/text/pipeline.h"
#include "formats/wild_times.h"

enum { MAX_MEMBERS = 10000, MAX_LISTED = 20 };

/* Formats with a magic number come first, and the loosest text last. */
static const Format *const formats[] = {
    &recording_format, &trace_dat_format,   &perf_data_format,
    &perfetto_format,  &perf_script_format, &ftrace_text_format,
    &bcc_format,       &bpftrace_format,    &folded_format,
};

static const Format *recognise(Input *input)
{
    size_t size;
    const uint8_t *head = input_head(input, &size);
    if (size == 0 || is_archive(head, size) || foreign_format(head, size))
        return NULL;
    for (size_t i = 0; i < G_N_ELEMENTS(formats); i++) {
        if (formats[i]->recognises(head, size))
            return formats[i];
    }
    return NULL;
}

static bool explain_refusal(Input *input, GError **error)
{
    size_t size;
    const uint8_t *head = input_head(input, &size);
    const char *foreign = foreign_format(head, size);
    if (foreign)
        return fail(error, "it is %s", foreign);
    if (input_damage(input))
        return fail(error, "cannot decompress it: %s", input_damage(input));
    if (size == 0)
        return fail(error, "it is empty, so it is not a trace");
    if (!memchr(head, '\0', size) && !check_line_ends(input, error))
        return false;
    return fail(error, "not a trace: expected ftrace or trace-cmd text, trace.dat, perf.data, "
                       "perf script text, a Perfetto trace, folded stacks or a whywait recording");
}

static void warn_of_damage(Trace *trace, const char *damage)
{
    if (!damage)
        return;
    trace->quality.truncated = true;
    trace_warn(trace, "the compressed data is cut off or damaged (%s); using what was readable",
               damage);
}

static bool read_file(Input *input, const ReadOptions *options, Trace *trace, EventSink sink,
                      GError **error)
{
    const Format *format = recognise(input);
    if (!format)
        return explain_refusal(input, error);
    trace->format = format->name;
    g_autoptr(WildTimes) filter = wild_times_new(trace, sink);
    bool ok = format->read(input, options, trace, wild_times_sink(filter), error);
    if (!input_finish(input, ok, error))
        return false;
    wild_times_finish(filter);
    if (options->unit_ns && !trace->summed)
        trace_warn(trace,
                   "--unit is ignored: it is for summed stacks, and this trace has its own times");
    warn_of_damage(trace, input_damage(input));
    return true;
}

/* Which of an archive's files is its one trace. */
static bool find_trace(Input *archive, int *chosen, GError **error)
{
    g_autoptr(Members) members = members_open(archive);
    g_autoptr(GString) list = g_string_new(NULL);
    g_autoptr(GError) obstacle = NULL;
    int traces = 0;
    const char *name;
    for (int index = 0;; index++) {
        g_autoptr(Input) member = members_next(members, &name);
        if (!member)
            break;
        if (index == MAX_MEMBERS)
            return fail(error, "it holds more than the limit of %d files: unpack the trace",
                        MAX_MEMBERS);
        size_t size;
        const uint8_t *head = input_head(member, &size);
        const Format *format = recognise(member);
        if (format) {
            *chosen = index;
            if (traces++ < MAX_LISTED)
                g_string_append_printf(list, "\n%s (%s)", name, format->name);
        } else if (!obstacle && (input_damage(member) || foreign_format(head, size))) {
            explain_refusal(member, &obstacle);
            g_prefix_error(&obstacle, "%s: ", name);
        }
    }
    if (traces > 1)
        return fail(error, "it holds %d traces, so unpack the one to read:%s%s", traces, list->str,
                    traces > MAX_LISTED ? "\n..." : "");
    if (traces == 0 && obstacle)
        return fail(error, "%s", obstacle->message);
    if (traces == 0 && members_damage(members))
        return fail(error, "cannot unpack it: %s", members_damage(members));
    return traces == 1 || fail(error, "it is an archive, and none of its files is a trace");
}

static bool read_archive(Input *archive, const ReadOptions *options, Trace *trace, EventSink sink,
                         GError **error)
{
    int chosen = 0;
    if (!input_make_seekable(archive, error) || !find_trace(archive, &chosen, error))
        return false;
    g_autoptr(Members) members = members_open(archive);
    g_autoptr(Input) member = NULL;
    const char *name = "";
    for (int index = 0; index <= chosen; index++) {
        g_clear_pointer(&member, input_free);
        member = members_next(members, &name);
    }
    if (!member)
        return fail(error, "it changed while it was read");
    if (read_file(member, options, trace, sink, error))
        return true;
    g_prefix_error(error, "%s: ", name);
    return false;
}

bool read_trace(Input *input, const ReadOptions *options, Trace *trace, EventSink sink,
                GError **error)
{
    size_t size;
    const uint8_t *head = input_head(input, &size);
    if (!is_archive(head, size))
        return read_file(input, options, trace, sink, error);
    if (!input_finish(input, read_archive(input, options, trace, sink, error), error))
        return false;
    warn_of_damage(trace, input_damage(input));
    return true;
}
