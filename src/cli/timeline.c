#include "cli/timeline.h"

#include "base/output.h"
#include "cli/picture_name.h"
#include "present/timeline/chart.h"
#include "present/timeline/page.h"

#include <unistd.h>

LoadedTimeline *timeline_load(const char *path, const char *who, const TraceOptions *options,
                              GError **error)
{
    g_autoptr(LoadedTimeline) loaded = g_new0(LoadedTimeline, 1);
    loaded->title = g_path_get_basename(strcmp(path, "-") == 0 ? "standard input" : path);
    loaded->model = model_new(options->window);
    loaded->session = session_new(loaded->model, options->vcpu_name);
    loaded->events = side_events_new(loaded->model);
    TraceOptions with_stacks = *options;
    with_stacks.read.stacks = true;
    if (!load_trace(loaded->model, path, &with_stacks, error) ||
        !require_switches(loaded->model, path, error))
        return NULL;
    loaded->focus = session_focus(loaded->session, who, who ? error : NULL);
    if (who && !loaded->focus)
        return NULL;
    loaded->timeline = timeline_new(loaded->session, loaded->events, loaded->focus);
    return g_steal_pointer(&loaded);
}

void loaded_timeline_free(LoadedTimeline *loaded)
{
    g_clear_pointer(&loaded->timeline, timeline_free);
    g_clear_pointer(&loaded->focus, focus_free);
    side_events_free(loaded->events);
    session_close(loaded->session);
    model_free(loaded->model);
    g_free(loaded->title);
    g_free(loaded);
}

static bool write_within(int max_mb, const char *path, const char *destination, const char *who,
                         const TraceOptions *options, GError **error)
{
    g_autoptr(Output) output = output_open(destination, error);
    if (!output)
        return false;
    g_autoptr(LoadedTimeline) loaded = timeline_load(path, who, options, error);
    if (!loaded)
        return false;
    if (names_svg(destination)) {
        chart_write(output_stream(output), loaded->timeline, loaded->title);
        return output_commit(output, error);
    }
    g_autoptr(Chunks) chunks = chunks_new(loaded->timeline, loaded->title);
    return page_write(output_stream(output), chunks, options->read.jobs, max_mb, error) &&
           output_commit(output, error);
}

bool write_timeline(const char *path, const char *destination, const char *who,
                    const TraceOptions *options, GError **error)
{
    return write_within(DEFAULT_MAX_PAGE_MB, path, destination, who, options, error);
}

static int run(int argc, char **argv, GError **error)
{
    g_autofree char *destination = NULL;
    g_autofree char *who = NULL;
    int max_mb = DEFAULT_MAX_PAGE_MB;
    const GOptionEntry entries[] = {
        {"output", 'o', 0, G_OPTION_ARG_FILENAME, &destination,
         "Write the page, or a static chart if FILE ends in .svg", "FILE"},
        {"focus", 0, 0, G_OPTION_ARG_FILENAME, &who, "Explain this tid, pid or name", "WHO"},
        {"max-size", 0, 0, G_OPTION_ARG_INT, &max_mb, "Allow a page this large (100)", "MB"},
        {0},
    };
    TraceOptions options;
    const char *path = command_parse_trace(&timeline_command, entries, &options, argc, argv, error);
    if (!path)
        return EXIT_USAGE;
    if (!check_picture_name(destination, ".html or .svg", error))
        return EXIT_USAGE;
    if (max_mb < 1)
        return fail_usage(error, "--max-size takes a number of megabytes, at least 1");
    if (!destination && isatty(STDOUT_FILENO))
        return fail_usage(error, "say where to write it: -o page.html, or -o chart.svg");
    return !write_within(max_mb, path, destination, who, &options, error);
}

const Command timeline_command = {
    .name = "timeline",
    .arguments = "TRACE -o FILE",
    .summary = "Write a zoomable timeline as one offline page, or a static chart",
    .examples = "whywait timeline trace.dat -o page.html\n"
                "whywait timeline trace.dat --from 1s --to 1.5s -o chart.svg",
    .run = run,
};
