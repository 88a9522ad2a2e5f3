#include "cli/command.h"

#include "cli/time_option.h"
#include "present/report_layout.h"
#include "present/requests.h"
#include "query/session.h"
#include "query/what_if.h"

typedef struct {
    char *focus, *span, *slower_than;
    char **what_ifs;
    gboolean json;
    int64_t slow_ns;
} Flags;

static void flags_clear(Flags *flags)
{
    g_free(flags->focus);
    g_free(flags->span);
    g_free(flags->slower_than);
    g_strfreev(flags->what_ifs);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Flags, flags_clear)

static const char *parse(Flags *flags, TraceOptions *options, int argc, char **argv, GError **error)
{
    const GOptionArg text = G_OPTION_ARG_FILENAME;
    const GOptionEntry entries[] = {
        {"focus", 'f', 0, text, &flags->focus,
         "Only the requests that this tid, pid or name served", "WHO"},
        {"slower-than", 0, 0, text, &flags->slower_than,
         "Call a request slow from this long on (default: from the distribution)", "TIME"},
        {"span", 0, 0, text, &flags->span, "Take the trace's markers of this name as the requests",
         "PATTERN"},
        {"what-if", 'w', 0, G_OPTION_ARG_FILENAME_ARRAY, &flags->what_ifs,
         "Predict p50 and p99 with a cause scaled; may be repeated", "CAUSE=FACTOR"},
        {"json", 0, 0, G_OPTION_ARG_NONE, &flags->json, "Print JSON", NULL},
        {0},
    };
    const char *path = command_parse_trace(&requests_command, entries, options, argc, argv, error);
    for (char **what_if = flags->what_ifs; path && what_if && *what_if; what_if++) {
        if (!what_if_check(*what_if, error))
            return NULL;
    }
    return path && take_time("--slower-than", flags->slower_than, &flags->slow_ns, error) ? path
                                                                                          : NULL;
}

static void write_json(const Tails *tails, const char *verdict, const GPtrArray *notes,
                       const char *view)
{
    json_t *document = json_document();
    json_object_set_new(document, "verdict", json_text(verdict));
    json_object_set_new(document, "quality",
                        json_quality(model_trace(graph_model(tails->set->graph))));
    json_object_set_new(document, "source", json_string(request_source_name(tails->set->source)));
    json_object_set_new(document, "endpoints", tails_json(tails, view));
    json_object_set_new(document, "notes", json_texts(notes));
    json_print(stdout, document);
}

static void write_text(const Tails *tails, const char *verdict, const GPtrArray *notes,
                       const char *view)
{
    printf("%s%s%s\n", style_code(stdout, STYLE_BOLD), printable(verdict),
           style_code(stdout, STYLE_PLAIN));
    write_tails(stdout, tails, view);
    write_heading(stdout, "How far to trust this");
    for (guint i = 0; i < notes->len; i++)
        write_wrapped(stdout, notes->pdata[i], 2);
}

static void append_argument(GString *command, const char *before, const char *text)
{
    if (!text)
        return;
    bool is_plain = strspn(text, G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS "/._+-") == strlen(text);
    g_autofree char *quoted = is_plain ? g_strdup(text) : g_shell_quote(text);
    g_string_append_printf(command, "%s %s", before, quoted);
}

static char *view_command_line(const char *path, const Flags *flags)
{
    GString *command = g_string_new(NULL);
    append_argument(command, "whywait view", path);
    append_argument(command, " --focus", flags->focus);
    append_argument(command, " --span", flags->span);
    return g_string_free(command, false);
}

static RequestSet *find_spans(const Session *session, Markers *markers, const char *pattern,
                              const Focus *focus, GError **error)
{
    g_autoptr(Focus) any = focus_of_marker(session->model, markers, pattern, focus, error);
    g_autoptr(RequestSet) set =
        any ? requests_from_markers(session->graph, markers, pattern, focus) : NULL;
    if (set && !set->requests->len) {
        g_set_error(error, WHYWAIT_ERROR, ERROR_FAILED,
                    "--span: the trace has no '%s' from its start to its end", pattern);
        return NULL;
    }
    return g_steal_pointer(&set);
}

static bool explain(const char *path, const TraceOptions *options, const Flags *flags,
                    GError **error)
{
    g_autoptr(Model) model = model_new(options->window);
    g_autoptr(Session) session = session_new(model, options->vcpu_name);
    g_autoptr(Markers) markers = flags->span ? markers_new(model) : NULL;
    if (!load_trace(model, path, options, error) || !require_switches(model, path, error))
        return false;
    g_autoptr(Focus) focus = NULL;
    if (flags->focus &&
        !(focus = select_focus(model, session->vm_finder, flags->focus, PREFER_THREADS, error)))
        return false;
    g_autoptr(RequestSet) set = markers ? find_spans(session, markers, flags->span, focus, error)
                                        : session_requests(session, focus, error);
    if (!set)
        return false;
    g_autoptr(Tails) tails = tails_new(set, flags->slow_ns);
    tails_explain(tails);
    focus = focus ? focus : focus_recorded_command(model);
    if (!tails_predict(tails, flags->what_ifs, focus, error))
        return false;
    g_autofree char *verdict = requests_verdict(tails, focus);
    g_autoptr(GPtrArray) notes = quality_sentences(&model_trace(model)->quality, NULL);
    add_request_notes(notes, tails);
    g_autofree char *view = strcmp(path, "-") ? view_command_line(path, flags) : NULL;
    (flags->json ? write_json : write_text)(tails, verdict, notes, view);
    return true;
}

static int run(int argc, char **argv, GError **error)
{
    g_auto(Flags) flags = {0};
    TraceOptions options;
    const char *path = parse(&flags, &options, argc, argv, error);
    options.read.stacks = true;
    return path && explain(path, &options, &flags, error) ? EXIT_SUCCESS : EXIT_FAILURE;
}

const Command requests_command = {
    .name = "requests",
    .arguments = "TRACE",
    .summary = "Why a server's slow requests were slow",
    .examples = "whywait requests server.ww\n"
                "whywait requests server.ww --slower-than 50ms --what-if lock=0\n"
                "whywait requests app.pftrace --span 'Choreographer#doFrame*'",
    .run = run,
};
