/* Reading a trace on a command's behalf, and telling the user what was wrong with it. */
#include "cli/command.h"

#include "base/output.h"
#include "base/privilege.h"
#include "base/units.h"
#include "cli/guests.h"
#include "cli/out_of_memory.h"
#include "cli/progress.h"
#include "event/privacy.h"

#include <inttypes.h>
#include <string.h>

static const char *display_name(const char *path)
{
    return strcmp(path, "-") == 0 ? "standard input" : path;
}

static bool read_path(const char *path, const TraceOptions *options, Trace *trace, EventSink sink,
                      GError **error)
{
    privilege_narrow(PRIVILEGE_READ);
    output_protect_input(path);
    out_of_memory_watch();
    g_autoptr(Input) input = input_open(path, error);
    if (!input)
        return false;
    G_GNUC_UNUSED g_autoptr(Progress) progress = progress_start(input);
    if (!options->private)
        return read_trace(input, &options->read, trace, sink, error);
    trace_make_private(trace);
    bool ok = read_trace(input, &options->read, trace, private_sink(&sink), error);
    trace_make_private(trace);
    return ok;
}

static bool read_model(Model *model, const char *path, const TraceOptions *options, GError **error)
{
    if (options->guest_count)
        return read_with_guests(model, path, options, read_path, error);
    if (!read_path(path, options, model_trace(model), model_sink(model), error))
        return false;
    model_finish(model);
    return true;
}

static bool check_window(const Model *model, Window window, GError **error)
{
    Span span = model_trace_span(model);
    if (window.from > span.end - span.start)
        return fail(error, "--from %s is past the end of the trace, which lasts %s",
                    format_duration(window.from).text, format_duration(span.end - span.start).text);
    return true;
}

static bool check_strictly(const Quality *quality, GError **error)
{
    const QualityCounter *loss = quality_first_loss(quality);
    if (!loss)
        return true;
    g_autofree char *statement = quality_statement(quality, loss);
    return fail(error, "events are lost or damaged, and --strict was given: %s", statement);
}

bool load_trace(Model *model, const char *path, const TraceOptions *options, GError **error)
{
    const Trace *trace = model_trace(model);
    bool ok = read_model(model, path, options, error);
    for (guint i = 0; !options->quiet && i < trace->warnings->len; i++)
        print_warning("%s: %s", display_name(path), (const char *)trace->warnings->pdata[i]);
    ok = ok && check_window(model, options->window, error) &&
         (!options->strict || check_strictly(&trace->quality, error));
    if (!ok)
        g_prefix_error(error, "%s: ", display_name(path));
    return ok;
}

bool require_switches(const Model *model, const char *path, GError **error)
{
    const Trace *trace = model_trace(model);
    if (trace->summed)
        return fail(error,
                    "%s: it holds only sums by stack, with no times: draw it with 'whywait flame'",
                    display_name(path));
    if (trace->summary)
        return fail(error,
                    "%s: a --summary recording holds only totals by stack: draw it with "
                    "'whywait flame', or record without --summary",
                    display_name(path));
    if (trace->ticks)
        return fail(error,
                    "%s: its clock counts ticks, not nanoseconds, so times cannot be told: record "
                    "with 'trace-cmd record -C mono', or report without --raw-ts",
                    display_name(path));
    if (!model_capabilities(model).switches && strcmp(trace->format, "perfetto") == 0)
        return fail(error,
                    "%s: the trace has no sched_switch events. Add the data source linux.ftrace to "
                    "Perfetto's configuration, with the ftrace_events sched/sched_switch and "
                    "sched/sched_waking",
                    display_name(path));
    if (!model_capabilities(model).switches)
        return fail(error,
                    "%s: the trace has no sched_switch events. Record them with one of:\n"
                    "whywait record -- COMMAND\n"
                    "trace-cmd record -e sched -e task COMMAND\n"
                    "perf record -a -g -e sched:sched_switch -e sched:sched_waking -- COMMAND",
                    display_name(path));
    return true;
}
