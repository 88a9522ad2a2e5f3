#include "cli/timeline.h"

#include "base/intern.h"
#include "base/output.h"
#include "base/units.h"
#include "cli/picture_name.h"
#include "present/timeline/chart.h"
#include "present/timeline/page.h"

#include <unistd.h>

void timeline_options_clear(TimelineOptions *options)
{
    g_free(options->focus);
    g_free(options->span);
    g_free(options->request);
}

const char *timeline_parse(const Command *command, const GOptionEntry *entries,
                           TimelineOptions *options, int argc, char **argv, GError **error)
{
    const GOptionArg text = G_OPTION_ARG_FILENAME;
    const GOptionEntry shared[] = {
        {"focus", 0, 0, text, &options->focus, "Explain this tid, pid or name", "WHO"},
        {"span", 0, 0, text, &options->span, "Draw the markers of this name as the requests",
         "PATTERN"},
        {"request", 0, 0, text, &options->request,
         "Open on the request that began nearest to this time", "TIME"},
        {0},
    };
    g_autoptr(GArray) all = join_entries(entries, shared);
    const char *path = command_parse_trace(command, (const GOptionEntry *)all->data,
                                           &options->trace, argc, argv, error);
    if (!path || !options->request || parse_duration(options->request, &options->request_ns))
        return path;
    g_set_error(error, WHYWAIT_ERROR, ERROR_USAGE,
                "--request takes a time since the trace began, such as 1.25s, not '%s'",
                options->request);
    return NULL;
}

/* Of several that are as near, the longest. */
static bool choose_request(TimelineSubject *subject, const Model *model, int64_t time,
                           GError **error)
{
    Span trace = model_trace_span(model);
    if (time > trace.end - trace.start)
        return fail(error, "--request: the trace ends after %s",
                    format_duration(trace.end - trace.start).text);
    int64_t nearest = INT64_MAX;
    for (uint32_t i = 0; i < subject->requests->requests->len; i++) {
        const Request *request = request_at(subject->requests, i);
        int64_t distance = llabs(MAX(request->start - trace.start, 0) - time);
        if (!subject->chosen || distance < nearest ||
            (distance == nearest && request_ns(request) > request_ns(subject->chosen))) {
            nearest = distance;
            subject->chosen = request;
        }
    }
    return subject->chosen ||
           fail(error, "--request: the trace shows none from its start to its end");
}

static void focus_on_chosen(TimelineSubject *subject, const Model *model, const char *pattern)
{
    const Request *span = subject->chosen;
    const char *name = intern_printf("%s at %.3f s", pattern,
                                     to_seconds(span->start - model_trace_span(model).start));
    focus_free(subject->focus);
    subject->focus = focus_of_span(model, name, span->reader, (Span){span->start, span->end});
}

static bool choose_subject(LoadedTimeline *loaded, const TimelineOptions *options, GError **error)
{
    const Session *session = loaded->session;
    TimelineSubject *subject = &loaded->subject;
    g_autoptr(Focus) named = options->focus ? session_focus(session, options->focus, error) : NULL;
    if (options->focus && !named)
        return false;
    if (options->span) {
        Markers *markers = side_events_markers(loaded->events);
        subject->focus = focus_of_marker(loaded->model, markers, options->span, named, error);
        if (subject->focus)
            subject->requests =
                requests_from_markers(session->graph, markers, options->span, named);
    } else {
        subject->requests = options->request
                                ? session_requests(session, named, error)
                                : requests_from_sockets(session->graph, session->requests, NULL);
        subject->focus = named ? g_steal_pointer(&named) : session_focus(session, NULL, NULL);
    }
    if (!subject->requests ||
        (options->request && !choose_request(subject, loaded->model, options->request_ns, error)))
        return false;
    if (options->span && subject->chosen)
        focus_on_chosen(subject, loaded->model, options->span);
    return true;
}

LoadedTimeline *timeline_load(const char *path, const TimelineOptions *options, GError **error)
{
    g_autoptr(LoadedTimeline) loaded = g_new0(LoadedTimeline, 1);
    loaded->title = g_path_get_basename(strcmp(path, "-") == 0 ? "standard input" : path);
    loaded->model = model_new(options->trace.window);
    loaded->session = session_new(loaded->model, options->trace.vcpu_name);
    loaded->events = side_events_new(loaded->model);
    TraceOptions with_stacks = options->trace;
    with_stacks.read.stacks = true;
    if (!load_trace(loaded->model, path, &with_stacks, error) ||
        !require_switches(loaded->model, path, error) || !choose_subject(loaded, options, error))
        return NULL;
    loaded->timeline = timeline_new(loaded->session, loaded->events, loaded->subject);
    return g_steal_pointer(&loaded);
}

void loaded_timeline_free(LoadedTimeline *loaded)
{
    g_clear_pointer(&loaded->timeline, timeline_free);
    g_clear_pointer(&loaded->subject.focus, focus_free);
    g_clear_pointer(&loaded->subject.requests, request_set_free);
    side_events_free(loaded->events);
    session_close(loaded->session);
    model_free(loaded->model);
    g_free(loaded->title);
    g_free(loaded);
}

static bool write_within(int max_mb, const char *path, const char *destination,
                         const TimelineOptions *options, GError **error)
{
    g_autoptr(Output) output = output_open(destination, error);
    if (!output)
        return false;
    g_autoptr(LoadedTimeline) loaded = timeline_load(path, options, error);
    if (!loaded)
        return false;
    if (names_svg(destination)) {
        chart_write(output_stream(output), loaded->timeline, loaded->title);
        return output_commit(output, error);
    }
    g_autoptr(Chunks) chunks = chunks_new(loaded->timeline, loaded->title);
    return page_write(output_stream(output), chunks, options->trace.read.jobs, max_mb, error) &&
           output_commit(output, error);
}

bool write_timeline(const char *path, const char *destination, const TimelineOptions *options,
                    GError **error)
{
    return write_within(DEFAULT_MAX_PAGE_MB, path, destination, options, error);
}

static int run(int argc, char **argv, GError **error)
{
    g_autofree char *destination = NULL;
    int max_mb = DEFAULT_MAX_PAGE_MB;
    const GOptionEntry entries[] = {
        {"output", 'o', 0, G_OPTION_ARG_FILENAME, &destination,
         "Write the page, or a static chart if FILE ends in .svg", "FILE"},
        {"max-size", 0, 0, G_OPTION_ARG_INT, &max_mb, "Allow a page this large (100)", "MB"},
        {0},
    };
    g_auto(TimelineOptions) options = {0};
    const char *path = timeline_parse(&timeline_command, entries, &options, argc, argv, error);
    if (!path)
        return EXIT_USAGE;
    if (!check_picture_name(destination, ".html or .svg", error))
        return EXIT_USAGE;
    if (options.request && names_svg(destination))
        return fail_usage(error, "--request needs the page, since the chart draws no requests");
    if (max_mb < 1)
        return fail_usage(error, "--max-size takes a number of megabytes, at least 1");
    if (!destination && isatty(STDOUT_FILENO))
        return fail_usage(error, "say where to write it: -o page.html, or -o chart.svg");
    return !write_within(max_mb, path, destination, &options, error);
}

const Command timeline_command = {
    .name = "timeline",
    .arguments = "TRACE -o FILE",
    .summary = "Write a zoomable timeline as one offline page, or a static chart",
    .examples = "whywait timeline trace.dat -o page.html\n"
                "whywait timeline trace.dat --from 1s --to 1.5s -o chart.svg",
    .run = run,
};
