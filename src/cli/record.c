#include "base/units.h"
#include "cli/record_options.h"
#include "present/escape.h"

#include <inttypes.h>

#define DEFAULT_PATH "whywait.ww"

static int run(int argc, char **argv, GError **error)
{
    RecordOptions options;
    if (!parse_record_options(&record_command, NULL, argc, argv, &options, error))
        return EXIT_USAGE;
    options.path = options.path ? options.path : DEFAULT_PATH;
    bool piped = strcmp(options.path, "-") == 0 || strcmp(options.path, "/dev/stdout") == 0;
    options.launch_flags = piped ? LAUNCH_STDOUT_TO_STDERR : LAUNCH_PLAIN;
    g_autoptr(Trace) trace = trace_new();
    RecordOutcome outcome;
    if (!record(&options, trace, &outcome, error))
        return EXIT_FAILURE;
    trace_warn_of_quality(trace);
    for (guint i = 0; i < trace->warnings->len; i++)
        print_warning("%s", (const char *)trace->warnings->pdata[i]);
    if (trace->quality.lost_events)
        print_warning("%" PRIu64 " events were lost: record with a larger --buffer",
                      trace->quality.lost_events);
    fprintf(stderr, "whywait: recorded %s in %s (%s)\n", format_duration(outcome.duration).text,
            piped ? "standard output" : printable(options.path), format_bytes(outcome.bytes).text);
    return outcome.status;
}

const Command record_command = {
    .name = "record",
    .arguments = "[-a | -p PID | --cgroup PATH] [-- COMMAND]",
    .summary = "Record with eBPF, into " DEFAULT_PATH " or -o FILE",
    .examples = "sudo whywait record -o build.ww -- make -j8\n"
                "sudo whywait record -p 4242 -d 10\n"
                "sudo whywait record --cgroup /system.slice/postgresql.service --last 30s\n"
                "sudo whywait record -a --summary -d 1h",
    .run = run,
};
