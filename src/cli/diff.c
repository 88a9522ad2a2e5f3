#include "cli/command.h"

#include "base/output.h"
#include "base/units.h"
#include "cli/picture_name.h"
#include "cli/weight_unit.h"
#include "present/caveats.h"
#include "present/comparison.h"
#include "present/flame/svg.h"
#include "present/function_changes.h"
#include "query/profile/difference.h"
#include "query/profile/profiler.h"

#include <math.h>
#include <stdlib.h>

typedef struct {
    char *focus, *fail_above, *output, *unit;
    gboolean json;
    TraceOptions options;
    Run runs[SIDE_COUNT];
    Profile *profiles[SIDE_COUNT]; /* only for a graph, or of summed stacks */
    bool summed[SIDE_COUNT];
    const char *formats[SIDE_COUNT];
    GPtrArray *caveats;
} Job;

static void clear_job(Job *job)
{
    g_free(job->focus);
    g_free(job->fail_above);
    g_free(job->output);
    g_free(job->unit);
    g_ptr_array_unref(job->caveats);
    for (Side side = 0; side < SIDE_COUNT; side++) {
        run_clear(&job->runs[side]);
        g_clear_pointer(&job->profiles[side], profile_free);
    }
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Job, clear_job)

static const char *const figure_names[] = {
    [FIGURE_ELAPSED] = "elapsed", [FIGURE_P50] = "p50", [FIGURE_P99] = "p99"};

/* [FIGURE=]PERCENT or FIGURE=TIME. With no figure it is FIGURE_COUNT, until the traces are read. */
static bool parse_limit(const char *text, GrowthLimit *limit, GError **error)
{
    const char *amount = text;
    *limit = (GrowthLimit){FIGURE_COUNT};
    for (Figure figure = 0; figure < FIGURE_COUNT; figure++) {
        size_t length = strlen(figure_names[figure]);
        if (strncmp(text, figure_names[figure], length) == 0 && text[length] == '=') {
            limit->figure = figure;
            amount = text + length + 1;
        }
    }
    char *rest;
    limit->percent = g_ascii_strtod(amount, &rest);
    bool is_percent = rest != amount && (!*rest || strcmp(rest, "%") == 0) &&
                      isfinite(limit->percent) && limit->percent >= 0;
    return is_percent || (amount != text && parse_duration(amount, &limit->ns)) ||
           fail_usage(error,
                      "--fail-above takes a percentage such as 10, or for a server p99=10%% or "
                      "p99=5ms, not '%s'",
                      text);
}

static bool settle_figure(GrowthLimit *limit, const Comparison *comparison, GError **error)
{
    bool of_servers = comparison_is_of_servers(comparison);
    bool ran_to_end = comparison->runs[BEFORE].whole && comparison->runs[AFTER].whole;
    if (limit->figure == FIGURE_COUNT)
        limit->figure = of_servers && !ran_to_end ? FIGURE_P99 : FIGURE_ELAPSED;
    return of_servers || limit->figure == FIGURE_ELAPSED ||
           fail(error,
                "--fail-above %s needs requests in both traces: record the server under load, with "
                "'whywait record -p PID'",
                figure_names[limit->figure]);
}

static bool parse(Job *job, int *argc, char ***argv, GrowthLimit *limit, GError **error)
{
    const GOptionEntry entries[] = {
        {"focus", 'f', 0, G_OPTION_ARG_FILENAME, &job->focus,
         "Compare this name or VM (default: the recorded command, else the VMs)", "WHO"},
        {"fail-above", 0, 0, G_OPTION_ARG_FILENAME, &job->fail_above,
         "Exit with 3 if AFTER took more than this much longer; p99=10% or p99=5ms for a server",
         "PERCENT"},
        {"output", 'o', 0, G_OPTION_ARG_FILENAME, &job->output,
         "Also write a differential flame graph", "FILE.svg"},
        WEIGHT_UNIT_OPTION(&job->unit),
        {"json", 0, 0, G_OPTION_ARG_NONE, &job->json, "Print JSON", NULL},
        {0},
    };
    if (!command_parse(&diff_command, entries, &job->options, argc, argv, error))
        return false;
    if (*argc != 3)
        return fail_usage(error, "diff takes two traces: BEFORE and AFTER");
    if (strcmp((*argv)[1], "-") == 0 && strcmp((*argv)[2], "-") == 0)
        return fail_usage(error, "only one trace can come from standard input");
    if (g_strcmp0(job->output, "-") == 0)
        return fail_usage(error, "-o needs a file: standard output has the comparison");
    if (!check_picture_name(job->output, ".svg", error) ||
        !parse_weight_unit(job->unit, &job->options.read, error))
        return false;
    job->options.read.stacks = true; /* they are evidence of causes too */
    return !job->fail_above || parse_limit(job->fail_above, limit, error);
}

static bool finish_profile(Job *job, Side side, Profiler *profiler, const Focus *focus,
                           GError **error)
{
    job->profiles[side] = profiler_finish(profiler, focus, error);
    const GPtrArray *notes = profiler_notes(profiler);
    for (guint i = 0; i < notes->len; i++)
        print_warning("%s: %s", job->runs[side].path, (const char *)notes->pdata[i]);
    return job->profiles[side];
}

static bool examine_sums(Job *job, Side side, const Session *session, Profiler *profiler,
                         GError **error)
{
    g_autoptr(Focus) focus = job->focus ? session_focus(session, job->focus, error) : NULL;
    if ((job->focus && !focus) || !finish_profile(job, side, profiler, focus, error)) {
        g_prefix_error(error, "%s: ", job->runs[side].path);
        return false;
    }
    return true;
}

/* One trace is in memory at a time. */
static bool examine(Job *job, Side side, const char *path, GError **error)
{
    g_autoptr(Model) model = model_new(job->options.window);
    g_autoptr(Session) session = session_new(model, job->options.vcpu_name);
    ProfileOptions wanted = {.mode = PROFILE_WALL, .critical = session, .no_offsets = true};
    g_autoptr(Profiler) profiler = job->output ? profiler_new(model, wanted) : NULL;
    g_autoptr(Profiler) sums = profiler_new(model, (ProfileOptions){.sums_only = true});
    if (!load_trace(model, path, &job->options, error))
        return false;
    job->runs[side].path = path;
    job->summed[side] = model_trace(model)->summed;
    if (side == AFTER && job->summed[BEFORE] != job->summed[AFTER])
        return fail(error, "one is a trace, and the other only sums by stack: compare like with "
                           "like, from 'whywait flame TRACE --folded'");
    if (job->summed[side])
        return examine_sums(job, side, session, sums, error);
    if (!require_switches(model, path, error))
        return false;
    g_autoptr(Focus) focus = session_focus(session, job->focus, error);
    if (!focus || (profiler && !finish_profile(job, side, profiler, focus, error))) {
        g_prefix_error(error, "%s: ", path);
        return false;
    }
    job->formats[side] = model_trace(model)->format;
    guint first = job->caveats->len;
    add_caveats(job->caveats, model);
    if (job->caveats->len > first)
        g_ptr_array_insert(job->caveats, (int)first,
                           g_strdup(side == BEFORE ? "Before:" : "After:"));
    job->runs[side] = run_of(path, model, focus, session_blame(session, focus, WITHOUT_STEPS));
    g_autoptr(RequestSet) requests = server_requests(session->graph, session->requests, focus);
    if (requests)
        run_add_requests(&job->runs[side], requests);
    return true;
}

/* `comparison` is NULL for summed stacks. */
static bool write_graph(const Job *job, const Comparison *comparison, GError **error)
{
    g_autoptr(Output) output = output_open(job->output, error);
    if (!output)
        return false;
    DifferenceOptions options = {.same_format =
                                     g_strcmp0(job->formats[BEFORE], job->formats[AFTER]) == 0,
                                 .remarks = comparison ? comparison->remarks : NULL};
    g_autoptr(Profile) difference =
        profile_difference(job->profiles[BEFORE], job->profiles[AFTER], &options, job->caveats);
    g_autofree char *before = g_path_get_basename(job->runs[BEFORE].path);
    g_autofree char *after = g_path_get_basename(job->runs[AFTER].path);
    g_autofree char *source = g_strdup_printf("from %s to %s", before, after);
    write_flame_svg(output_stream(output), difference,
                    &(FlameStyle){.source = source, .caveats = job->caveats});
    return output_commit(output, error);
}

static int compare_sums(const Job *job, double limit)
{
    g_autoptr(FunctionChanges) changes = function_changes_new(job->profiles);
    const int64_t *totals = changes->totals;
    bool exceeded =
        job->fail_above && 100 * (double)change_of(totals) > limit * (double)totals[BEFORE];
    if (job->json)
        write_function_changes_json(stdout, changes, job->fail_above ? &exceeded : NULL);
    else
        write_function_changes_text(stdout, changes);
    if (exceeded)
        fprintf(stderr, "whywait: the total grew by more than %g%%\n", limit);
    return exceeded ? EXIT_THRESHOLD : EXIT_SUCCESS;
}

static int run_diff(int argc, char **argv, GError **error)
{
    g_auto(Job) job = {.caveats = g_ptr_array_new_with_free_func(g_free)};
    GrowthLimit limit = {0};
    if (!parse(&job, &argc, &argv, &limit, error) || !examine(&job, BEFORE, argv[1], error) ||
        !examine(&job, AFTER, argv[2], error))
        return EXIT_FAILURE;
    g_autoptr(Comparison) comparison = job.summed[AFTER] ? NULL : comparison_new(job.runs);
    if (job.output && !write_graph(&job, comparison, error))
        return EXIT_FAILURE;
    if (job.summed[AFTER] && job.fail_above && limit.figure != FIGURE_COUNT) {
        g_set_error(error, WHYWAIT_ERROR, ERROR_FAILED,
                    "these are sums of stacks, so --fail-above takes only a percentage");
        return EXIT_FAILURE;
    }
    if (!comparison)
        return compare_sums(&job, limit.percent);
    if (!settle_figure(&limit, comparison, error))
        return EXIT_FAILURE;
    if (job.json)
        write_comparison_json(stdout, comparison, job.fail_above ? &limit : NULL);
    else
        write_comparison_text(stdout, comparison);
    if (!job.fail_above || !comparison_exceeds(comparison, &limit))
        return EXIT_SUCCESS;
    g_autofree char *percent = g_strdup_printf("%g%%", limit.percent);
    fprintf(stderr, "whywait: %s grew by more than %s\n",
            limit.figure == FIGURE_ELAPSED ? "the elapsed time" : figure_names[limit.figure],
            limit.ns ? format_duration(limit.ns).text : percent);
    return EXIT_THRESHOLD;
}

const Command diff_command = {
    .name = "diff",
    .arguments = "BEFORE AFTER",
    .summary = "How the elapsed time and each cause changed between two runs",
    .examples = "whywait diff before.dat after.dat -o difference.svg\n"
                "whywait diff main.data branch.data --fail-above 10\n"
                "whywait diff before.folded after.folded -o difference.svg",
    .run = run_diff,
};
