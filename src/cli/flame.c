#include "cli/command.h"

#include "base/output.h"
#include "base/units.h"
#include "cli/picture_name.h"
#include "cli/time_option.h"
#include "cli/weight_unit.h"
#include "present/caveats.h"
#include "present/flame/folded.h"
#include "present/flame/svg.h"
#include "query/profile/profiler.h"

#include <stdlib.h>
#include <unistd.h>

#define DEFAULT_OUTPUT "flame.svg"

typedef struct {
    gboolean on, off, wall, wakers, critical, slow, tids, lines, folded, icicle, reverse;
    char *focus, *states, *min_wait, *event, *colors, *title, *output, *unit, *slower_than;
    int64_t slow_ns;
} Flags;

static void clear_flags(Flags *flags)
{
    char *texts[] = {flags->focus, flags->states, flags->min_wait, flags->event,      flags->colors,
                     flags->title, flags->output, flags->unit,     flags->slower_than};
    for (size_t i = 0; i < G_N_ELEMENTS(texts); i++)
        g_free(texts[i]);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Flags, clear_flags)

static const char *parse(Flags *flags, TraceOptions *options, int argc, char **argv, GError **error)
{
    const GOptionArg flag = G_OPTION_ARG_NONE;
    const GOptionArg text = G_OPTION_ARG_FILENAME;
    const GOptionEntry entries[] = {
        {"output", 'o', 0, text, &flags->output,
         "Write to FILE (default: standard output; " DEFAULT_OUTPUT " on a terminal)", "FILE"},
        {"wall", 0, 0, flag, &flags->wall, "Time on and off CPU (the default, if it was traced)"},
        {"on", 0, 0, flag, &flags->on, "Only time on a CPU"},
        {"off", 0, 0, flag, &flags->off, "Only time off CPU"},
        {"focus", 0, 0, text, &flags->focus, "Only this tid, pid or name, with its children",
         "WHO"},
        {"critical", 0, 0, flag, &flags->critical, "Only the time on the focus's path of causes"},
        {"slow", 0, 0, flag, &flags->slow,
         "Only the time on the paths of a server's slow requests"},
        {"slower-than", 0, 0, text, &flags->slower_than,
         "The same, for requests of at least this long", "TIME"},
        {"state", 0, 0, text, &flags->states,
         "Only these: running,runnable,preempted,sleep,blocked,iowait,unknown", "LIST"},
        {"min-wait", 0, 0, text, &flags->min_wait, "Leave out shorter waits (1ms)", "TIME"},
        {"wakers", 0, 0, flag, &flags->wakers, "Stack the waker's stack on the sleeper's"},
        {"event", 0, 0, text, &flags->event, "Use the samples of this event", "NAME"},
        WEIGHT_UNIT_OPTION(&flags->unit),
        {"tids", 0, 0, flag, &flags->tids, "Keep threads of one name apart, as NAME-TID"},
        {"lines", 0, 0, flag, &flags->lines, "Keep source lines apart, as FUNCTION (FILE:LINE)"},
        {"folded", 0, 0, flag, &flags->folded, "Write folded stacks, not an SVG"},
        {"reverse", 0, 0, flag, &flags->reverse, "Merge stacks from the innermost frame"},
        {"icicle", 0, 0, flag, &flags->icicle, "Draw from the top down"},
        {"colors", 0, 0, text, &flags->colors, "state (the default) or hotcold", "SCHEME"},
        {"title", 0, 0, text, &flags->title, "The graph's heading", "TEXT"},
        {0},
    };
    const char *path = command_parse_trace(&flame_command, entries, options, argc, argv, error);
    flags->slow |= flags->slower_than != NULL;
    flags->critical |= flags->slow;
    return path && take_time("--slower-than", flags->slower_than, &flags->slow_ns, error) ? path
                                                                                          : NULL;
}

static bool interpret(const Flags *flags, ProfileOptions *options, FlameStyle *style,
                      GError **error)
{
    if (flags->on + flags->off + flags->wall > 1)
        return fail_usage(error, "give only one of --on, --off and --wall");
    if (flags->on && (flags->wakers || flags->min_wait))
        return fail_usage(error, "--wakers and --min-wait are about waits, which --on leaves out");
    *options = (ProfileOptions){.mode = flags->on     ? PROFILE_ON
                                        : flags->off  ? PROFILE_OFF
                                        : flags->wall ? PROFILE_WALL
                                                      : PROFILE_DEFAULT,
                                .event = flags->event,
                                .wakers = flags->wakers,
                                .tids = flags->tids,
                                .lines = flags->lines};
    if (flags->min_wait && !parse_duration(flags->min_wait, &options->min_wait))
        return fail_usage(error, "--min-wait takes a time such as 1ms, not '%s'", flags->min_wait);
    bool hotcold = g_strcmp0(flags->colors, "hotcold") == 0;
    if (flags->colors && !hotcold && strcmp(flags->colors, "state") != 0)
        return fail_usage(error, "--colors takes state or hotcold, not '%s'", flags->colors);
    *style = (FlameStyle){.title = flags->title,
                          .colors = hotcold ? COLORS_HOTCOLD : COLORS_STATE,
                          .icicle = flags->icicle,
                          .reverse = flags->reverse};
    if (!check_picture_name(flags->output, "an .svg or folded stacks", error))
        return false;
    return !flags->states || parse_activities(flags->states, &options->activities, error);
}

static GPtrArray *describe_filters(const Flags *flags)
{
    GPtrArray *sentences = g_ptr_array_new_with_free_func(g_free);
    if (flags->slow)
        g_ptr_array_add(sentences, g_strdup("Only the paths of the slow requests are drawn."));
    if (flags->states)
        g_ptr_array_add(sentences,
                        g_strdup_printf("Only these states are drawn: %s.", flags->states));
    if (flags->min_wait)
        g_ptr_array_add(sentences,
                        g_strdup_printf("Waits shorter than %s are left out.", flags->min_wait));
    return sentences;
}

static bool narrow_to_slow_requests(const Session *session, Focus *focus, int64_t slower_than,
                                    GError **error)
{
    g_autoptr(RequestSet) requests = session_requests(session, focus, error);
    focus->extent = EXTENT_SLOW_REQUESTS;
    focus->slower_than = slower_than;
    return requests != NULL;
}

static Profile *make_profile(const char *path, const TraceOptions *trace_options,
                             ProfileOptions options, const Flags *flags, GPtrArray *caveats,
                             GError **error)
{
    g_autoptr(Model) model = model_new(trace_options->window);
    g_autoptr(Session) session =
        flags->critical ? session_new(model, trace_options->vcpu_name) : NULL;
    g_autoptr(VmFinder) vms =
        flags->focus && !session ? vm_finder_new(model, trace_options->vcpu_name) : NULL;
    g_autoptr(WaitGraph) with_guests =
        trace_options->guest_count && !session ? graph_new(model, trace_options->vcpu_name) : NULL;
    options.critical = session;
    options.with_guests = with_guests;
    g_autoptr(Profiler) profiler = profiler_new(model, options);
    if (!load_trace(model, path, trace_options, error) ||
        (session && !require_switches(model, path, error)))
        return NULL;
    g_autoptr(Focus) focus = NULL;
    if (session || flags->focus) {
        focus = session ? session_focus(session, flags->focus, error)
                        : select_focus(model, vms, flags->focus, PREFER_THREADS, error);
        if (!focus ||
            (flags->slow && !narrow_to_slow_requests(session, focus, flags->slow_ns, error)))
            return NULL;
    }
    Profile *profile = profiler_finish(profiler, focus, error);
    if (!profile) {
        g_prefix_error(error, "%s: ", path);
        return NULL;
    }
    add_caveats(caveats, model);
    const GPtrArray *notes = profiler_notes(profiler);
    for (guint i = 0; i < notes->len; i++)
        print_warning("%s: %s", path, (const char *)notes->pdata[i]);
    return profile;
}

static bool write_profile(const Profile *profile, const Flags *flags, const FlameStyle *style,
                          GError **error)
{
    bool to_default = !flags->output && !flags->folded && isatty(STDOUT_FILENO);
    g_autoptr(Output) output = output_open(to_default ? DEFAULT_OUTPUT : flags->output, error);
    if (!output)
        return false;
    g_autoptr(Profile) reversed =
        flags->folded && flags->reverse ? profile_reversed(profile) : NULL;
    if (flags->folded)
        write_folded(output_stream(output), reversed ? reversed : profile);
    else
        write_flame_svg(output_stream(output), profile, style);
    if (!output_commit(output, error))
        return false;
    if (to_default)
        fputs("Wrote " DEFAULT_OUTPUT "; open it in a browser.\n", stderr);
    return true;
}

static int run_flame(int argc, char **argv, GError **error)
{
    g_auto(Flags) flags = {0};
    TraceOptions trace_options;
    ProfileOptions options;
    FlameStyle style;
    const char *path = parse(&flags, &trace_options, argc, argv, error);
    if (!path || !interpret(&flags, &options, &style, error) ||
        !parse_weight_unit(flags.unit, &trace_options.read, error))
        return EXIT_USAGE;
    trace_options.read.stacks = true;
    g_autoptr(GPtrArray) caveats = describe_filters(&flags);
    g_autoptr(Profile) profile =
        make_profile(path, &trace_options, options, &flags, caveats, error);
    if (!profile)
        return EXIT_FAILURE;
    if (profile->entries->len == 0)
        print_warning("%s: nothing in the trace passes the filters, so the graph is empty", path);
    g_autofree char *source = g_path_get_basename(strcmp(path, "-") ? path : "standard input");
    style.source = source;
    style.caveats = caveats;
    return write_profile(profile, &flags, &style, error) ? EXIT_SUCCESS : EXIT_FAILURE;
}

const Command flame_command = {
    .name = "flame",
    .arguments = "TRACE",
    .summary = "Draw time on and off CPU as one flame graph",
    .examples = "whywait flame perf.data -o flame.svg\n"
                "whywait flame perf.data --off --focus nginx --wakers -o waits.svg\n"
                "perf script | whywait flame - --on --folded\n"
                "offcputime -df 10 | whywait flame - --unit us -o waits.svg",
    .run = run_flame,
};
