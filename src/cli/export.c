#include "cli/command.h"

#include "base/intern.h"
#include "base/output.h"
#include "base/units.h"
#include "export/interval_csv.h"
#include "export/perfetto.h"
#include "export/pprof.h"
#include "query/profile/profiler.h"

#include <stdlib.h>
#include <unistd.h>

typedef struct {
    char *format, *output, *focus, *host, *start_time;
    gboolean root_cause;
    const char *path;
    int64_t wall_clock_start; /* from `start_time` */
    TraceOptions options;
} ExportRequest;

static void request_clear(ExportRequest *request)
{
    char *texts[] = {request->format, request->output, request->focus, request->host,
                     request->start_time};
    for (size_t i = 0; i < G_N_ELEMENTS(texts); i++)
        g_free(texts[i]);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(ExportRequest, request_clear)

static bool load(Model *model, const ExportRequest *request, GError **error)
{
    if (!load_trace(model, request->path, &request->options, error))
        return false;
    Trace *trace = model_trace(model);
    if (request->host)
        trace->host = intern_string(request->host);
    if (request->start_time) {
        trace->wall_clock_offset = request->wall_clock_start - model_trace_span(model).start;
        trace->has_wall_clock = true;
    }
    return true;
}

static bool export_csv(Model *model, const ExportRequest *request, FILE *out, GError **error)
{
    g_autoptr(Session) session = session_new(model, request->options.vcpu_name);
    if (!load(model, request, error) || !require_switches(model, request->path, error))
        return false;
    const Trace *trace = model_trace(model);
    if (!trace->host)
        print_warning("%s: the trace names no host; --host gives one", request->path);
    if (!trace->has_wall_clock)
        print_warning("%s: the trace has no wall-clock time; --start-time gives one",
                      request->path);
    write_interval_csv(out, session, request->root_cause);
    return true;
}

static bool export_perfetto(Model *model, const ExportRequest *request, FILE *out, GError **error)
{
    g_autoptr(Session) session = session_new(model, request->options.vcpu_name);
    g_autoptr(TaskFacts) facts = task_facts_new(model);
    g_autoptr(SliceTracks) tracks = slice_tracks_new(model);
    if (!load(model, request, error) || !require_switches(model, request->path, error))
        return false;
    g_autoptr(Focus) focus = session_focus(session, request->focus, request->focus ? error : NULL);
    if (!focus && request->focus)
        return false;
    if (!focus)
        print_warning("%s: the trace shows no recorded command and no VM, so there is no track of "
                      "causes; --focus WHO adds one",
                      request->path);
    if (write_perfetto(out, session, facts, tracks, focus, error))
        return true;
    g_prefix_error(error, "%s: ", request->path);
    return false;
}

static bool export_pprof(Model *model, const ExportRequest *request, FILE *out, GError **error)
{
    g_autoptr(Profiler) profiler = profiler_new(model, (ProfileOptions){0});
    g_autoptr(VmFinder) vms =
        request->focus ? vm_finder_new(model, request->options.vcpu_name) : NULL;
    if (!load(model, request, error))
        return false;
    g_autoptr(Focus) focus =
        vms ? select_focus(model, vms, request->focus, PREFER_THREADS, error) : NULL;
    if (!focus && request->focus)
        return false;
    g_autoptr(Profile) profile = profiler_finish(profiler, focus, error);
    if (!profile) {
        g_prefix_error(error, "%s: ", request->path);
        return false;
    }
    const GPtrArray *notes = profiler_notes(profiler);
    for (guint i = 0; i < notes->len; i++)
        print_warning("%s: %s", request->path, (const char *)notes->pdata[i]);
    return write_pprof(out, profile, error);
}

typedef struct {
    const char *name;
    bool (*write)(Model *model, const ExportRequest *request, FILE *out, GError **error);
    bool is_binary, takes_focus;
} Exporter;

static const Exporter exporters[] = {
    {"perfetto", export_perfetto, .is_binary = true, .takes_focus = true},
    {"pprof", export_pprof, .is_binary = true, .takes_focus = true},
    {"csv", export_csv},
};

static const Exporter *find_exporter(const char *name)
{
    for (size_t i = 0; i < G_N_ELEMENTS(exporters); i++) {
        if (g_strcmp0(exporters[i].name, name) == 0)
            return &exporters[i];
    }
    return NULL;
}

static bool parse_start_time(ExportRequest *request, GError **error)
{
    g_autoptr(GTimeZone) local = g_time_zone_new_local();
    g_autoptr(GDateTime) time = g_date_time_new_from_iso8601(request->start_time, local);
    int64_t seconds = time ? g_date_time_to_unix(time) : -1;
    if (seconds < 0 || seconds > MAX_TIME / SECOND)
        return fail_usage(error, "--start-time takes a time such as 2025-03-01T14:30:00Z, not '%s'",
                          request->start_time);
    request->wall_clock_start = seconds * SECOND + g_date_time_get_microsecond(time) * MICROSECOND;
    return true;
}

static bool check(ExportRequest *request, const Exporter *exporter, GError **error)
{
    if (!exporter)
        return fail_usage(error, "export takes --format perfetto, pprof or csv");
    if (request->focus && !exporter->takes_focus)
        return fail_usage(error, "%s has every thread, and takes no --focus", exporter->name);
    if (request->root_cause && exporter->write != export_csv)
        return fail_usage(error, "--root-cause adds columns, so it goes with --format csv");
    if (exporter->is_binary && !request->output && isatty(STDOUT_FILENO))
        return fail_usage(error, "%s is a binary format: name a file with -o", exporter->name);
    return !request->start_time || parse_start_time(request, error);
}

static int run_export(int argc, char **argv, GError **error)
{
    g_auto(ExportRequest) request = {0};
    const GOptionArg text = G_OPTION_ARG_FILENAME;
    const GOptionEntry entries[] = {
        {"format", 'f', 0, text, &request.format, "perfetto, pprof or csv", "FORMAT"},
        {"output", 'o', 0, text, &request.output, "Write to FILE (default: standard output)",
         "FILE"},
        {"focus", 0, 0, text, &request.focus,
         "Whose causes get a track (perfetto), or whose stacks are kept (pprof)", "WHO"},
        {"root-cause", 0, 0, G_OPTION_ARG_NONE, &request.root_cause,
         "Add columns to the CSV: the cause behind each wait, and its resource", NULL},
        {"host", 0, 0, text, &request.host, "The host's name in the CSV", "NAME"},
        {"start-time", 0, 0, text, &request.start_time,
         "When the trace began (2025-03-01T14:30:00Z)", "TIME"},
        {0},
    };
    request.path =
        command_parse_trace(&export_command, entries, &request.options, argc, argv, error);
    const Exporter *exporter = find_exporter(request.format);
    if (!request.path || !check(&request, exporter, error))
        return EXIT_USAGE;
    request.options.read.stacks = true; /* they also tell I/O from other blocking */
    g_autoptr(Output) output = output_open(request.output, error);
    g_autoptr(Model) model = model_new(request.options.window);
    bool ok = output && exporter->write(model, &request, output_stream(output), error) &&
              output_commit(output, error);
    return ok ? EXIT_SUCCESS : EXIT_FAILURE;
}

const Command export_command = {
    .name = "export",
    .arguments = "TRACE --format perfetto|pprof|csv",
    .summary = "Write a trace for Perfetto, pprof, a spreadsheet or ClickHouse",
    .examples = "whywait export trace.dat --format perfetto -o trace.pftrace\n"
                "whywait export perf.data --format pprof -o profile.pb.gz\n"
                "whywait export trace.dat --format csv --host web7 -o intervals.csv",
    .run = run_export,
};
