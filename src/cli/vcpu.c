#include "cli/command.h"

#include "base/intern.h"
#include "base/units.h"
#include "present/escape.h"
#include "present/vcpu_metrics.h"
#include "present/vm_words.h"
#include "query/vm/exits.h"
#include "query/vm/root_cause.h"
#include "query/vm/vcpu_times.h"

#include <math.h>
#include <stdlib.h>

typedef enum { LOG_OFF, LOG_ERROR, LOG_WARN, LOG_INFO, LOG_DEBUG, LOG_TRACE } LogLevel;

typedef struct {
    char **inputs;
    const char *input;
    char *level_name, *vm;
    gboolean tast_json, root_cause, exits;
    double minimum_seconds;
    LogLevel level;
    TraceOptions trace;
} VcpuOptions;

static void vcpu_options_clear(VcpuOptions *options)
{
    g_strfreev(options->inputs);
    g_free(options->level_name);
    g_free(options->vm);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(VcpuOptions, vcpu_options_clear)

static bool parse_level(const char *name, LogLevel *level, GError **error)
{
    static const char *const names[] = {"off", "error", "warn", "info", "debug", "trace"};
    for (*level = LOG_OFF; *level <= LOG_TRACE; (*level)++) {
        if (g_ascii_strcasecmp(name, names[*level]) == 0)
            return true;
    }
    return fail_usage(error, "'%s' is no log level: use off, error, warn, info, debug or trace",
                      name);
}

static bool parse_options(VcpuOptions *options, int argc, char **argv, GError **error)
{
    const GOptionEntry entries[] = {
        {"input", 'i', 0, G_OPTION_ARG_FILENAME_ARRAY, &options->inputs,
         "The trace; - is standard input", "TRACE"},
        {"tast-json", 't', 0, G_OPTION_ARG_NONE, &options->tast_json,
         "Print the metrics as Tast's JSON"},
        {"minimum-duration", 'm', 0, G_OPTION_ARG_DOUBLE, &options->minimum_seconds,
         "Leave out the tasks blamed for less (default: 0.2)", "SECONDS"},
        {"log-level", 'l', 0, G_OPTION_ARG_FILENAME, &options->level_name,
         "off, error, warn, info (the default), debug or trace", "LEVEL"},
        {"root-cause", 0, 0, G_OPTION_ARG_NONE, &options->root_cause,
         "Add rootcause_ metrics: the wait that each device or neighbour caused"},
        {"exits", 0, 0, G_OPTION_ARG_NONE, &options->exits,
         "Add the count, total, p50 and p99 of VM exits, by reason and vCPU"},
        {"vm", 0, 0, G_OPTION_ARG_FILENAME, &options->vm,
         "Print only this VM, without a prefix: its name or pid, or a thread's tid or name", "WHO"},
        {0},
    };
    if (!command_parse(&vcpu_command, entries, &options->trace, &argc, &argv, error) ||
        !parse_level(options->level_name ? options->level_name : "info", &options->level, error))
        return false;
    if (argc - 1 + (options->inputs ? g_strv_length(options->inputs) : 0) != 1)
        return fail_usage(error, "give one trace: -i TRACE");
    if (!isfinite(options->minimum_seconds) || options->minimum_seconds < 0)
        return fail_usage(error, "--minimum-duration is a number of seconds, 0 or more");
    options->input = options->inputs ? options->inputs[0] : argv[1];
    options->trace.read.stacks = options->root_cause;
    options->trace.quiet = options->level < LOG_WARN;
    return true;
}

static GPtrArray *choose_vms(VmFinder *finder, const VcpuOptions *options, GError **error)
{
    const GPtrArray *all = vm_finder_vms(finder);
    if (!all->len) {
        g_set_error(
            error, WHYWAIT_ERROR, ERROR_FAILED,
            "%s: no vCPU thread is in the trace, by its name or by kvm events.\n"
            "'whywait threads' lists its threads; --vcpu-name PATTERN says which are vCPUs.",
            options->input);
        return NULL;
    }
    if (!options->vm) {
        GPtrArray *copy = g_ptr_array_new();
        g_ptr_array_extend(copy, (GPtrArray *)all, NULL, NULL);
        return copy;
    }
    g_autoptr(GPtrArray) chosen = vm_finder_match(finder, options->vm, MATCH_ANY_THREAD);
    if (chosen->len == 1)
        return g_steal_pointer(&chosen);
    g_autofree char *known = vm_finder_describe(finder);
    g_set_error(error, WHYWAIT_ERROR, ERROR_FAILED, "--vm '%s' names %s. The trace has %s",
                options->vm, chosen->len ? "more than one VM" : "no VM", known);
    return NULL;
}

static void log_vm(const Model *model, VcpuTimes *times, const Vm *vm, LogLevel level)
{
    if (vm->guessed && level >= LOG_WARN)
        print_warning("which vCPUs make up %s is a guess from the order of their tids: record "
                      "with tgids, or from before the VM starts",
                      vm->name);
    for (guint i = 0; level >= LOG_DEBUG && i < vm->vcpus->len; i++) {
        const Vcpu *vcpu = &g_array_index(vm->vcpus, Vcpu, i);
        const Thread *thread = model_thread(model, vcpu->thread);
        fprintf(stderr, "whywait: %s vcpu%u is %s (%d); %s of its time is open or unknown\n",
                vm->name, vcpu->number, printable(thread->name), thread->tid,
                format_duration(vcpu_times_left_out(times, vcpu->thread)).text);
    }
}

static void log_trace(const Model *model, VmFinder *finder, guint chosen, LogLevel level)
{
    Capabilities can = model_capabilities(model);
    if (can.switches && !can.wakeups && level >= LOG_WARN)
        print_warning("the trace has no wake-up events, so sleep includes the wait for a CPU and "
                      "nobody is blamed for it: record sched:sched_waking too");
    if (chosen > 1 && level >= LOG_INFO) {
        g_autofree char *known = vm_finder_describe(finder);
        fprintf(stderr, "whywait: the trace has %u VMs: %s; --vm picks one\n", chosen, known);
    }
}

static void add_root_causes(const WaitGraph *graph, const Vm *vm, Metrics *metrics,
                            const Total *total)
{
    g_autoptr(GHashTable) causes = tally_root_causes(graph, vm);
    metrics_add_ranked(metrics, "rootcause", causes, total);
}

static void log_notes(const WaitGraph *graph, const GPtrArray *vms)
{
    g_autoptr(GPtrArray) notes = g_ptr_array_new_with_free_func(g_free);
    for (guint i = 0; i < vms->len; i++)
        add_polling_caveats(notes, graph, vms->pdata[i]);
    for (guint i = 0; i < notes->len; i++)
        print_warning("%s", (const char *)notes->pdata[i]);
}

/* `perf kvm stat record` takes no context switches, and exits need none. */
static bool require_events(const Model *model, const VcpuOptions *options, GError **error)
{
    if (options->exits && !model_capabilities(model).kvm_exits)
        return fail(error,
                    "%s: the trace has no VM exits: record with 'whywait record --exits', or add "
                    "-e kvm:kvm_entry -e kvm:kvm_exit to trace-cmd or perf",
                    options->input);
    return (options->exits && !options->root_cause) ||
           require_switches(model, options->input, error);
}

static int run_vcpu(int argc, char **argv, GError **error)
{
    g_auto(VcpuOptions) options = {.minimum_seconds = 0.2, .trace = trace_options_default()};
    if (!parse_options(&options, argc, argv, error))
        return EXIT_USAGE;
    g_autoptr(Model) model = model_new(options.trace.window);
    /* Without the graph, memory does not grow with the trace. */
    g_autoptr(WaitGraph) graph =
        options.root_cause ? graph_new(model, options.trace.vcpu_name) : NULL;
    g_autoptr(VmFinder) own_finder = graph ? NULL : vm_finder_new(model, options.trace.vcpu_name);
    VmFinder *finder = graph ? graph_vm_finder(graph) : own_finder;
    g_autoptr(VcpuTimes) times = vcpu_times_new(model, finder);
    g_autoptr(KvmLog) log = options.exits ? kvm_log_new(model) : NULL;
    if (!load_trace(model, options.input, &options.trace, error) ||
        !require_events(model, &options, error))
        return EXIT_FAILURE;
    g_autoptr(GPtrArray) vms = choose_vms(finder, &options, error);
    if (!vms)
        return EXIT_FAILURE;

    bool has_switches = model_capabilities(model).switches;
    log_trace(model, finder, vms->len, options.level);
    g_autoptr(GArray) list = g_array_new(false, false, sizeof(Metric));
    Metrics metrics = {list, "", llround(MIN(options.minimum_seconds * SECOND, (double)MAX_TIME))};
    for (guint i = 0; i < vms->len; i++) {
        const Vm *vm = vms->pdata[i];
        log_vm(model, times, vm, options.level);
        if (vms->len > 1)
            metrics.prefix = intern_printf("%s_", vm->id);
        Total total = has_switches ? vcpu_times_add_metrics(times, vm, &metrics) : (Total){0};
        if (graph)
            add_root_causes(graph, vm, &metrics, &total);
        g_autoptr(GArray) exits = log && options.tast_json ? list_exits(log, vm) : NULL;
        if (exits)
            add_exit_metrics(&metrics, exits);
    }
    if (graph && options.level >= LOG_WARN)
        log_notes(graph, vms);
    (options.tast_json ? write_metrics_tast : write_metrics_text)(stdout, list);
    for (guint i = 0; log && !options.tast_json && i < vms->len; i++) {
        const Vm *vm = vms->pdata[i];
        g_autoptr(GArray) exits = list_exits(log, vm);
        write_exits_text(stdout, vms->len > 1 ? vm->name : NULL, exits);
    }
    return EXIT_SUCCESS;
}

const Command vcpu_command = {
    .name = "vcpu",
    .arguments = "-i TRACE",
    .summary = "How long each vCPU ran, slept and waited for a CPU, and who is to blame",
    .examples = "whywait vcpu -i trace.txt\n"
                "whywait vcpu -i trace.dat --root-cause\n"
                "whywait vcpu -i whywait.ww --exits\n"
                "whywait vcpu -i trace.dat --vm 4242 --tast-json",
    .run = run_vcpu,
};
