#include "base/output.h"
#include "base/privilege.h"
#include "cli/record_options.h"
#include "cli/report.h"
#include "cli/timeline.h"
#include "query/report.h"

#include <unistd.h>

typedef struct {
    ReportOptions report;
    char *timeline;
    gboolean strict;
} Wanted;

static void wanted_clear(Wanted *wanted)
{
    g_free(wanted->report.focus);
    g_strfreev(wanted->report.what_ifs);
    g_free(wanted->timeline);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Wanted, wanted_clear)

static bool parse(int argc, char **argv, RecordOptions *options, Wanted *wanted, GError **error)
{
    const GOptionEntry entries[] = {
        {"focus", 'f', 0, G_OPTION_ARG_FILENAME, &wanted->report.focus,
         "Explain this tid, pid, name or VM (default: what was recorded)", "WHO"},
        {"what-if", 'w', 0, G_OPTION_ARG_FILENAME_ARRAY, &wanted->report.what_ifs,
         "Predict the time with a cause scaled; may be repeated", "CAUSE=FACTOR"},
        {"json", 0, 0, G_OPTION_ARG_NONE, &wanted->report.json,
         "Print JSON; the command's own output goes to standard error", NULL},
        {"timeline", 0, 0, G_OPTION_ARG_FILENAME, &wanted->timeline, "Also draw the timeline",
         "PAGE.html"},
        {"strict", 0, 0, G_OPTION_ARG_NONE, &wanted->strict, "Fail if events are lost", NULL},
        {0},
    };
    if (!parse_record_options(&run_command, entries, argc, argv, options, error))
        return false;
    if (options->summary)
        return fail_usage(error,
                          "a --summary has no report: use 'whywait record' and 'whywait flame'");
    if (!records_to_file(options))
        return fail_usage(error, "the report is made from the recording, so -o needs a file");
    for (char **what_if = wanted->report.what_ifs; what_if && *what_if; what_if++) {
        if (!what_if_check(*what_if, error))
            return false;
    }
    options->launch_flags = wanted->report.json ? LAUNCH_STDOUT_TO_STDERR : LAUNCH_PLAIN;
    return true;
}

static bool explain(const char *path, const Wanted *wanted, GError **error)
{
    TraceOptions options = trace_options_default();
    options.strict = wanted->strict;
    if (!print_report(stdout, path, options, &wanted->report, error))
        return false;
    options.quiet = true;
    return !wanted->timeline ||
           write_timeline(path, wanted->timeline,
                          &(TimelineOptions){(char *)wanted->report.focus, .trace = options},
                          error);
}

static int run(int argc, char **argv, GError **error)
{
    g_auto(Wanted) wanted = {0};
    RecordOptions options;
    if (!parse(argc, argv, &options, &wanted, error))
        return EXIT_USAGE;
    if (!output_check_pair(options.path, wanted.timeline, error))
        return EXIT_FAILURE;
    g_autofree char *temporary = NULL;
    if (!options.path) {
        G_GNUC_UNUSED g_auto(Unprivileged) scope = unprivileged();
        int fd = g_file_open_tmp("whywait-XXXXXX.ww", &temporary, error);
        if (fd < 0)
            return EXIT_FAILURE;
        close(fd);
        options.path = temporary;
    }
    g_autoptr(Trace) trace = trace_new();
    RecordOutcome outcome = {0};
    bool recorded = record(&options, trace, &outcome, error);
    privilege_narrow(PRIVILEGE_NONE);
    output_set_temporary(temporary);
    /* A recording that could not be explained may be all that is left of a long run. */
    if (recorded && !explain(options.path, &wanted, error) && temporary)
        fprintf(stderr, "whywait: the recording is kept in %s\n", temporary);
    else if (temporary)
        unlink(temporary);
    output_set_temporary(NULL);
    return outcome.status;
}

const Command run_command = {
    .name = "run",
    .arguments = "[-a | -p PID | --cgroup PATH] [-- COMMAND]",
    .summary = "Run a command, and say why it took so long",
    .examples = "sudo whywait run -- make -j8\n"
                "sudo whywait run --what-if disk=0 --timeline build.html -o build.ww -- make\n"
                "sudo whywait run -p 4242 -d 10",
    .run = run,
};
