#include "query/profile/plan.h"

#include "base/intern.h"

#define RECORD_BOTH                                                                                \
    "whywait record -- COMMAND\n"                                                                  \
    "perf record -a -g -e sched:sched_switch -e sched:sched_waking -e cpu-clock/freq=999/ -- "     \
    "COMMAND"

static const SampleSource *source_at(const Trace *trace, uint32_t index)
{
    return &g_array_index(trace->sample_sources, SampleSource, index);
}

/* Samples of page faults or cache misses say nothing of where time went. */
static bool follows_time(const SampleSource *source)
{
    return source->period_is_ns || strstr(source->name, "clock") ||
           (strstr(source->name, "cycles") && !strstr(source->name, "stall"));
}

/* "cycles" also names "cycles:u", "cycles/freq=99/" and "cpu_core/cycles/". */
static bool is_called(const SampleSource *source, const char *name)
{
    g_auto(GStrv) parts = g_strsplit_set(source->name, ":/", -1);
    return g_strv_contains((const char *const *)parts, name);
}

/* The rest of the name, from its first slash; NULL unless it begins with a kind of core. */
static const char *after_core(const char *name)
{
    static const char *const kinds[] = {"cpu_", "armv7_", "armv8_", "armv9_", "apple_"};
    for (size_t i = 0; i < G_N_ELEMENTS(kinds); i++) {
        if (g_str_has_prefix(name, kinds[i]))
            return strchrnul(name, '/');
    }
    return NULL;
}

uint32_t merged_source(const Trace *trace, uint32_t source, const char *wanted)
{
    const char *event = after_core(source_at(trace, source)->name);
    for (uint32_t i = 0; event && i < source && !(wanted && after_core(wanted)); i++) {
        if (g_strcmp0(after_core(source_at(trace, i)->name), event) == 0)
            return i;
    }
    return source;
}

/* "cpu_core/cycles/P" is "cycles:P" once it stands for all cores. */
static const char *event_name(const SampleSource *source, const SourceUse *use)
{
    const char *event = use->shared ? after_core(source->name) : "";
    const char *last = strrchr(event, '/');
    if (!last || last == event)
        return source->name;
    return intern_printf("%.*s%s%s", (int)(last - event - 1), event + 1, last[1] ? ":" : "",
                         last + 1);
}

static char *list_sources(const Trace *trace, const SourceUse *uses, uint32_t except)
{
    GString *list = g_string_new(NULL);
    for (uint32_t i = 0; i < trace->sample_sources->len; i++) {
        if (uses[i].any && i != except)
            g_string_append_printf(list, "%s%s", list->len ? ", " : "",
                                   event_name(source_at(trace, i), &uses[i]));
    }
    return g_string_free(list, false);
}

static int suitability(const SampleSource *source, const char *wanted, bool has_waits)
{
    if (wanted)
        return strcmp(source->name, wanted) == 0 ? 2 : is_called(source, wanted);
    /* With samples alone the first event is drawn, as stackcollapse-perf.pl does. */
    return has_waits ? 1 + follows_time(source) + source->period_is_ns : 1;
}

static bool choose_source(Plan *plan, const Trace *trace, const char *wanted, const SourceUse *uses,
                          bool has_waits, GError **error)
{
    int best = 0;
    plan->source = NO_SOURCE;
    for (uint32_t i = 0; i < trace->sample_sources->len; i++) {
        SampleSource source = *source_at(trace, i);
        source.name = event_name(&source, &uses[i]);
        int score = uses[i].any ? suitability(&source, wanted, has_waits) : 0;
        if (score > best) {
            best = score;
            plan->source = i;
        }
    }
    if (best || !wanted)
        return true;
    g_autofree char *names = list_sources(trace, uses, NO_SOURCE);
    return fail(error, "it has no samples of '%s'%s%s", wanted, names[0] ? ", only of: " : "",
                names);
}

static bool check_summary(const Trace *trace, const ProfileOptions *options, GError **error)
{
    if (trace->summed && (options->min_wait || options->wakers))
        return fail(error, "it holds only sums by stack, so neither single waits nor wakers");
    if (trace->summary && (options->min_wait || options->wakers))
        return fail(error, "a --summary recording holds neither single waits nor wakers: record "
                           "without --summary");
    return true;
}

/* Waits that were summed as they were recorded, as by `perf record --off-cpu`. */
static bool has_totals(const Model *model)
{
    return model_event_count(model, EVENT_WAIT_TOTAL) && !model_capabilities(model).switches;
}

static bool check_mode(const Plan *plan, const Model *model, bool has_waits, GError **error)
{
    const Trace *trace = model_trace(model);
    if (plan->mode == PROFILE_ON ? plan->spread || plan->source != NO_SOURCE : has_waits) {
        if (plan->mode != PROFILE_WALL || plan->spread || (plan->source_is_ns && plan->totals))
            return true;
        return fail(error, "it has waits but no context switches, so only --off can be drawn. For "
                           "--wall, record with one of:\n" RECORD_BOTH);
    }
    if (trace->ticks)
        return fail(error, "its clock counts ticks, not nanoseconds, so times cannot be told: "
                           "record with 'trace-cmd record -C mono'");
    const char *lacks = plan->mode != PROFILE_ON ? "context switches, so waits cannot be told"
                        : has_waits              ? "samples of the CPU"
                                                 : "samples and no context switches";
    return fail(error, "it has no %s. Record with one of:\n" RECORD_BOTH, lacks);
}

/* A file from `perf inject -s` has only the ends of waits, so the recording began some time before
 * its first event. A delay that reaches back further than the trace is long, as after schedstats
 * were switched on, is not believed. */
static int64_t max_overhang(const Model *model)
{
    Span span = model_trace_span(model);
    bool from_start = model_span(model).start == span.start;
    return from_start && !model_capabilities(model).switches ? span.end - span.start : 0;
}

static bool is_windowed(const Model *model)
{
    Span shown = model_span(model);
    Span traced = model_trace_span(model);
    return shown.start != traced.start || shown.end != traced.end;
}

static void add_notes(GPtrArray *notes, const Plan *plan, const Model *model,
                      const ProfileOptions *options, const SourceUse *uses)
{
    const Trace *trace = model_trace(model);
    g_autofree char *others = list_sources(trace, uses, plan->source);
    if (plan->source != NO_SOURCE && others[0] && !options->event)
        g_ptr_array_add(notes,
                        g_strdup_printf("these are the samples of %s; --event picks another: %s",
                                        plan->event, others));
    if (!model_capabilities(model).stacks)
        g_ptr_array_add(notes,
                        g_strdup("the trace has no stacks, so no functions are shown: record "
                                 "with 'whywait record -- COMMAND', or add -g to 'perf "
                                 "record' or -T to 'trace-cmd record'"));
    else if (plan->source == NO_SOURCE && plan->mode != PROFILE_OFF && !trace->has_wake_causes)
        g_ptr_array_add(notes, g_strdup("the trace has no samples, so time on a CPU has no stacks: "
                                        "add '-e cpu-clock/freq=999/' to 'perf record'"));
    if (trace->summary && is_windowed(model))
        g_ptr_array_add(notes,
                        g_strdup("a --summary recording adds its totals about twice a second, "
                                 "so --from and --to are no finer than that"));
    if (options->wakers && !model_capabilities(model).wakers)
        g_ptr_array_add(notes, g_strdup("without sched_waking events, wakers are missing or "
                                        "guessed: add '-e sched:sched_waking'"));
}

bool plan_profile(Plan *plan, const Model *model, const ProfileOptions *options,
                  const SourceUse *uses, GPtrArray *notes, GError **error)
{
    const Trace *trace = model_trace(model);
    bool timed = !trace->ticks && !trace->untimed;
    bool switches = timed && model_capabilities(model).switches;
    bool has_waits = switches || trace->summary || has_totals(model) ||
                     (timed && model_event_count(model, EVENT_WAIT_STAT));
    if (!check_summary(trace, options, error) ||
        !choose_source(plan, trace, options->event, uses, has_waits, error))
        return false;
    const SampleSource *source = plan->source == NO_SOURCE ? NULL : source_at(trace, plan->source);
    bool counts_other = source && !follows_time(source);

    if (options->mode != PROFILE_DEFAULT)
        plan->mode = options->mode;
    else if (!options->wakers && (!has_waits || (options->event && (counts_other || !switches))))
        plan->mode = PROFILE_ON;
    else
        plan->mode =
            switches || (has_totals(model) && !trace->summary && source && source->period_is_ns)
                ? PROFILE_WALL
                : PROFILE_OFF;
    if (plan->mode == PROFILE_OFF ||
        (plan->mode == PROFILE_WALL && counts_other && !options->event)) {
        plan->source = NO_SOURCE;
        source = NULL;
    }
    plan->spread = switches && !(plan->mode == PROFILE_ON && counts_other);
    plan->source_is_ns = source && source->period_is_ns && !uses[plan->source].lacks_period;
    plan->totals = has_totals(model) && !trace->summary;
    plan->max_overhang = max_overhang(model);
    plan->event = source ? event_name(source, &uses[plan->source]) : NULL;
    plan->unit = NULL;
    if (source && !plan->spread && !plan->source_is_ns)
        plan->unit = uses[plan->source].lacks_period ? intern_string("samples") : plan->event;

    if (trace->summed) {
        plan->unit = trace->weight_unit;
        plan->event = NULL;
        return true;
    }
    add_notes(notes, plan, model, options, uses);
    return check_mode(plan, model, has_waits, error);
}
