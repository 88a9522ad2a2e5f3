#include "present/threads.h"
#include "cli/command.h"

static int run(int argc, char **argv, GError **error)
{
    gboolean json = false;
    gboolean csv = false;
    g_autofree char *sort = NULL;
    const GOptionEntry entries[] = {
        {"json", 0, 0, G_OPTION_ARG_NONE, &json, "Print JSON", NULL},
        {"csv", 0, 0, G_OPTION_ARG_NONE, &csv, "Print CSV", NULL},
        {"sort", 's', 0, G_OPTION_ARG_FILENAME, &sort,
         "By running (the default), runnable, preempted, sleep, blocked, iowait, unknown, "
         "switches, latency, p50, p99, max, tid, pid, start or name",
         "KEY"},
        {0},
    };
    TraceOptions options;
    const char *path = command_parse_trace(&threads_command, entries, &options, argc, argv, error);
    if (!path)
        return EXIT_USAGE;
    if (json && csv)
        return fail_usage(error, "choose one of --json and --csv");
    if (sort && !g_strv_contains(thread_sort_keys, sort)) {
        g_autofree char *keys = g_strjoinv(", ", (char **)thread_sort_keys);
        return fail_usage(error, "cannot sort by '%s': choose from %s", sort, keys);
    }

    g_autoptr(Model) model = model_new(options.window);
    g_autoptr(ThreadStats) stats = thread_stats_new(model);
    options.read.stacks = true; /* they tell I/O from other blocking */
    if (!load_trace(model, path, &options, error) || !require_switches(model, path, error))
        return EXIT_FAILURE;
    if (!model_capabilities(model).wakeups)
        print_warning("the trace has no sched_waking or sched_wakeup events, so sleep and blocked "
                      "include the wait for a CPU that follows them");
    g_autoptr(GArray) rows = thread_stats_rows(stats, sort ? sort : "running");
    (json ? write_threads_json : csv ? write_threads_csv : write_threads_text)(stdout, model, rows);
    return EXIT_SUCCESS;
}

const Command threads_command = {
    .name = "threads",
    .arguments = "TRACE",
    .summary = "Each thread's time by state, and its scheduling latency",
    .examples = "whywait threads trace.dat --sort blocked\n"
                "trace-cmd report | whywait threads - --from 1.5s --json",
    .run = run,
};
