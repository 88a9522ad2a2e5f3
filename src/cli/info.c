#include "present/info.h"
#include "cli/command.h"

static int run(int argc, char **argv, GError **error)
{
    gboolean json = false;
    const GOptionEntry entries[] = {
        {"json", 0, 0, G_OPTION_ARG_NONE, &json, "Print JSON", NULL},
        {0},
    };
    TraceOptions options;
    const char *path = command_parse_trace(&info_command, entries, &options, argc, argv, error);
    if (!path)
        return EXIT_USAGE;
    g_autoptr(Model) model = model_new(options.window);
    IoTotals io;
    io_totals_observe(&io, model);
    options.read.stacks = true;
    if (!load_trace(model, path, &options, error))
        return EXIT_FAILURE;
    (json ? write_info_json : write_info_text)(stdout, model, io_totals_bytes(&io, model));
    return EXIT_SUCCESS;
}

const Command info_command = {
    .name = "info",
    .arguments = "TRACE",
    .summary = "What a trace holds, and what it lacks",
    .examples = "whywait info perf.data",
    .run = run,
};
