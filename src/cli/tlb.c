#include "cli/command.h"

#include "base/output.h"
#include "base/units.h"
#include "present/json.h"
#include "record/tlb/watch.h"
#include "tlb/tlb_report.h"

#include <inttypes.h>
#include <stdlib.h>

typedef struct {
    gboolean json, classic, histogram;
    int pid;
    char *duration, *interval;
    TraceOptions options;
    TlbStats *stats;
    const Trace *trace;
    bool repeats; /* there may be more than one report */
} Request;

static void request_clear(Request *request)
{
    g_free(request->duration);
    g_free(request->interval);
    tlb_stats_free(request->stats);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Request, request_clear)

/* The classic lines have no room for what limits them. */
static void warn_of_limits(const Request *request, const TlbProbing *probing)
{
    if (probing->lost > 0)
        print_warning("%" PRId64 " probe events were lost: the counts are too low, and the waits "
                      "that followed a loss may be too short",
                      probing->lost);
    if (request->classic && probing->cost >= 0)
        print_warning("the probes cost %" PRId64 " ns a flush, which dominates times under %" PRId64
                      " ns",
                      probing->cost, tlb_trust_limit(probing));
}

static bool print_report(void *data, int64_t elapsed, bool last, GError **error)
{
    Request *request = data;
    TlbReport report = {request->stats, tlb_probing(request->trace), elapsed, request->histogram};
    if (last)
        warn_of_limits(request, &report.probing);
    if (last && request->options.strict && report.probing.lost > 0)
        return fail(error, "events are lost, and --strict was given");
    request->repeats |= !last;
    if (request->json && request->repeats) {
        json_auto_t *document = tlb_report_json(&report);
        json_dumpf(document, stdout, JSON_COMPACT);
        putchar('\n');
    } else if (request->json) {
        json_print(stdout, tlb_report_json(&report));
    } else if (request->classic) {
        write_tlb_classic(stdout, &report);
    } else {
        write_tlb_table(stdout, &report);
        fputs(last ? "" : "\n", stdout);
    }
    return stream_flush(stdout, "standard output", error);
}

static void take_occurrence(void *stats, const ResolvedEvent *resolved)
{
    tlb_stats_add(stats, resolved->event);
}

static bool report_trace(Request *request, const char *path, GError **error)
{
    if (request->duration || request->interval)
        return fail_usage(error, "-d and --interval are for a running QEMU; a trace takes --from "
                                 "and --to");
    g_autoptr(Model) model = model_new(request->options.window);
    model_observe(model, (Observer){.event = take_occurrence,
                                    .event_kinds = EVENT_BIT(EVENT_TLB),
                                    .data = request->stats});
    if (!load_trace(model, path, &request->options, error))
        return false;
    request->trace = model_trace(model);
    if (!model_capabilities(model).tlb && !tlb_probing(request->trace).points)
        return fail(error,
                    "%s: the trace has no TLB flushes. Record them with:\n"
                    "whywait record --tlb -- qemu-system-ARCH ...",
                    path);
    Span span = model_span(model);
    return print_report(request, span.end - span.start, true, error);
}

static void take_events(void *data, const Event *events, size_t count)
{
    const Request *request = data;
    for (size_t i = 0; i < count; i++)
        tlb_stats_add(request->stats, &events[i]);
}

static bool parse_period(const char *option, const char *text, int64_t *ns, GError **error)
{
    if (text && !(parse_duration(text, ns) && *ns >= MILLISECOND))
        return fail_usage(error, "%s takes a time of 1ms or more, such as 5 or 200ms, not '%s'",
                          option, text);
    return true;
}

static int report_live(Request *request, char **command, GError **error)
{
    Window window = request->options.window;
    if (window.from != 0 || window.to != MAX_TIME)
        return fail_usage(error, "--from and --to are for a trace; a running QEMU takes -d");
    g_autoptr(Trace) trace = trace_new();
    TlbWatch watch = {.command = command,
                      .pid = request->pid,
                      .stdout_to_stderr = request->json,
                      .trace = trace,
                      .sink = {take_events, request},
                      .report = print_report};
    if (!parse_period("-d", request->duration, &watch.duration, error) ||
        !parse_period("--interval", request->interval, &watch.interval, error))
        return EXIT_USAGE;
    request->trace = trace;
    request->repeats = watch.interval;
    TlbWatchEnd end;
    tlb_watch(&watch, &end, error);
    if (end.still_runs)
        print_warning("QEMU runs on without probes, as process %d", end.still_runs);
    return end.status;
}

static int run(int argc, char **argv, GError **error)
{
    g_auto(Request) request = {.stats = tlb_stats_new(), .pid = INT_MIN};
    const GOptionEntry entries[] = {
        {"pid", 'p', 0, G_OPTION_ARG_INT, &request.pid, "Measure a QEMU that already runs", "PID"},
        {"duration", 'd', 0, G_OPTION_ARG_FILENAME, &request.duration,
         "Report after this long, and leave QEMU running", "SECONDS"},
        {"interval", 0, 0, G_OPTION_ARG_FILENAME, &request.interval,
         "Report this often, as SIGUSR1 does", "SECONDS"},
        {"histogram", 0, 0, G_OPTION_ARG_NONE, &request.histogram,
         "Add the distribution of each kind's times"},
        {"classic", 0, 0, G_OPTION_ARG_NONE, &request.classic,
         "Print the lines of the tlbflush plugin, in nanoseconds"},
        {"json", 0, 0, G_OPTION_ARG_NONE, &request.json,
         "Print JSON; QEMU's own output goes to standard error"},
        {0},
    };
    bool has_command = g_strv_contains((const char *const *)argv, "--");
    if (!command_parse(&tlb_command, entries, &request.options, &argc, &argv, error))
        return EXIT_USAGE;
    bool has_pid = request.pid != INT_MIN;
    if (request.classic && (request.json || request.histogram))
        return fail_usage(error, "--classic goes with neither --json nor --histogram");
    if (has_pid && request.pid <= 0)
        return fail_usage(error, "-p takes the pid of a QEMU process");
    if (has_pid ? argc != 1 : argc < 2 || (argc > 2 && !has_command))
        return fail_usage(error, "tlb takes one of: a trace, -p PID, or -- and a QEMU command");
    if (has_pid || has_command)
        return report_live(&request, has_pid ? NULL : argv + 1, error);
    return report_trace(&request, argv[1], error) ? EXIT_SUCCESS : EXIT_FAILURE;
}

const Command tlb_command = {
    .name = "tlb",
    .arguments = "(TRACE | -p PID | -- QEMU COMMAND)",
    .summary = "Count and time the flushes of QEMU's emulated TLB",
    .examples = "sudo whywait tlb -- qemu-system-aarch64 -M virt -smp 4 -kernel Image\n"
                "sudo whywait tlb -p 4242 -d 10 --histogram\n"
                "whywait tlb flushes.ww --json",
    .run = run,
};
