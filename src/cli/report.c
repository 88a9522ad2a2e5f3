#include "cli/report.h"

#include "present/report_json.h"
#include "present/report_text.h"
#include "query/what_if.h"

/* `markers` is NULL unless a span is wanted, which the focus then only narrows down. */
static Focus *choose_focus(const Session *session, Markers *markers, const ReportOptions *wanted,
                           GError **error)
{
    if (!markers)
        return session_focus(session, wanted->focus, error);
    g_autoptr(Focus) within = wanted->focus ? session_focus(session, wanted->focus, error) : NULL;
    return within || !wanted->focus
               ? focus_of_marker(session->model, markers, wanted->span, within, error)
               : NULL;
}

bool print_report(FILE *out, const char *path, TraceOptions options, const ReportOptions *wanted,
                  GError **error)
{
    for (char **what_if = wanted->what_ifs; what_if && *what_if; what_if++) {
        if (!what_if_check(*what_if, error))
            return false;
    }
    g_autoptr(Model) model = model_new(options.window);
    g_autoptr(Session) session = session_new(model, options.vcpu_name);
    g_autoptr(Markers) markers = wanted->span ? markers_new(model) : NULL;
    options.read.stacks = true;
    if (!load_trace(model, path, &options, error) || !require_switches(model, path, error))
        return false;
    g_autoptr(Focus) focus = choose_focus(session, markers, wanted, error);
    if (!focus)
        return false;
    g_autoptr(Report) report = report_new(session, focus, WITHOUT_STEPS);
    if (!report_predict(report, wanted->what_ifs, error))
        return false;
    if (wanted->json)
        write_report_json(out, report);
    else
        write_report_text(out, report, wanted->explain);
    return true;
}

static int run(int argc, char **argv, GError **error)
{
    g_autofree char *focus = NULL;
    g_autofree char *span = NULL;
    g_auto(GStrv) what_ifs = NULL;
    gboolean json = false, explain = false;
    const GOptionEntry entries[] = {
        {"focus", 'f', 0, G_OPTION_ARG_FILENAME, &focus,
         "Explain this tid, pid, name or VM (default: the recorded command, else the VMs)", "WHO"},
        {"span", 0, 0, G_OPTION_ARG_FILENAME, &span,
         "Explain the longest of the trace's markers of this name", "PATTERN"},
        {"what-if", 'w', 0, G_OPTION_ARG_FILENAME_ARRAY, &what_ifs,
         "Predict the time with a kind, thread, resource or function scaled; may be repeated",
         "CAUSE=FACTOR"},
        {"explain", 0, 0, G_OPTION_ARG_NONE, &explain, "List the rules that the answer rests on",
         NULL},
        {"json", 0, 0, G_OPTION_ARG_NONE, &json, "Print JSON", NULL},
        {0},
    };
    TraceOptions options;
    const char *path = command_parse_trace(&report_command, entries, &options, argc, argv, error);
    ReportOptions wanted = {focus, what_ifs, json, explain};
    wanted.span = span;
    return path && print_report(stdout, path, options, &wanted, error) ? EXIT_SUCCESS
                                                                       : EXIT_FAILURE;
}

const Command report_command = {
    .name = "report",
    .arguments = "TRACE",
    .summary = "Why a program or a VM took so long, and what fixing it would save",
    .examples = "whywait report trace.dat\n"
                "whywait report perf.data --focus postgres --what-if disk=0 --what-if postgres=0.5",
    .run = run,
};
