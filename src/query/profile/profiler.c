#include "query/profile/profiler.h"

#include "base/intern.h"
#include "base/units.h"
#include "query/missing_names.h"
#include "query/profile/branches.h"
#include "query/profile/critical.h"
#include "query/profile/stolen.h"
#include "query/profile/weights.h"

#define BRIEF_RUN (50 * MILLISECOND)

struct Profiler {
    const Model *model;
    ProfileOptions options;
    Tally tally;
    GArray *uses;    /* SourceUse */
    GArray *samples; /* KeptSample, for the path of causes */
    GPtrArray *notes;
};

static void take_intervals(void *data, const Interval *intervals, size_t count)
{
    Profiler *profiler = data;
    for (size_t i = 0; i < count; i++)
        tally_interval(&profiler->tally, &intervals[i], (Span){0, INT64_MAX}, NULL);
}

static const char *present_name(const Model *model, const ResolvedEvent *resolved)
{
    if (resolved->event->tid == 0)
        return intern_string("swapper"); /* as perf calls the idle tasks */
    if (resolved->current == NO_THREAD)
        return NULL;
    const Thread *thread = model_thread(model, resolved->current);
    return thread->names->len ? thread->name : NULL;
}

static void take_sample(Profiler *profiler, const ResolvedEvent *resolved)
{
    const Event *event = resolved->event;
    uint32_t source = event->sample.source;
    if (source >= model_trace(profiler->model)->sample_sources->len)
        return;
    if (source >= profiler->uses->len)
        g_array_set_size(profiler->uses, source + 1);
    SourceUse *use = &g_array_index(profiler->uses, SourceUse, source);
    if (!use->counts_as)
        use->counts_as =
            merged_source(model_trace(profiler->model), source, profiler->options.event) + 1;
    if (source != use->counts_as - 1) {
        source = use->counts_as - 1;
        use = &g_array_index(profiler->uses, SourceUse, source);
        use->shared = true;
    }
    use->any = true;
    use->lacks_period |= event->sample.period == 0;
    KeptSample sample = {resolved->time, event->sample.period, resolved->current, event->stack,
                         source};
    if (profiler->options.critical)
        g_array_append_val(profiler->samples, sample);
    else
        tally_sample(&profiler->tally, sample.thread, present_name(profiler->model, resolved),
                     sample.stack, source, sample.period);
}

static void take_event(void *data, const ResolvedEvent *resolved)
{
    Profiler *profiler = data;
    if (resolved->event->kind == EVENT_SAMPLE)
        take_sample(profiler, resolved);
    else if (resolved->event->kind == EVENT_WAIT_STAT)
        tally_overhang(&profiler->tally, resolved->target, resolved->event,
                       resolved->time - model_trace_span(profiler->model).start);
    else
        tally_wait_total(&profiler->tally, resolved->current, resolved->event);
}

Profiler *profiler_new(Model *model, ProfileOptions options)
{
    Profiler *profiler = g_new(Profiler, 1);
    *profiler = (Profiler){.model = model,
                           .options = options,
                           .uses = g_array_new(false, true, sizeof(SourceUse)),
                           .samples = g_array_new(false, false, sizeof(KeptSample)),
                           .notes = g_ptr_array_new_with_free_func(g_free)};
    tally_init(&profiler->tally, options.min_wait, options.wakers);
    bool streams = !options.critical && !options.with_guests && !options.sums_only;
    model_observe(model, (Observer){streams ? take_intervals : NULL, take_event,
                                    EVENT_BIT(EVENT_SAMPLE) | EVENT_BIT(EVENT_WAIT_STAT) |
                                        EVENT_BIT(EVENT_WAIT_TOTAL),
                                    profiler});
    return profiler;
}

void profiler_free(Profiler *profiler)
{
    tally_clear(&profiler->tally);
    g_array_unref(profiler->uses);
    g_array_unref(profiler->samples);
    g_ptr_array_unref(profiler->notes);
    g_free(profiler);
}

const GPtrArray *profiler_notes(const Profiler *profiler)
{
    return profiler->notes;
}

/* A trace of one command also names whoever took a CPU from it or was woken by it, and tells next
 * to nothing of them. The traced threads are those seen leaving a CPU, or sampled on one. */
static bool *traced_threads(const Profiler *profiler)
{
    bool has_stacks = model_capabilities(profiler->model).stacks;
    bool *traced = g_new0(bool, model_thread_count(profiler->model));
    for (uint32_t i = 0; i < profiler->tally.keys.count; i++) {
        const TallyKey *key = tally_key(&profiler->tally, i);
        bool left_cpu = key->activity > ACTIVITY_RUNNABLE && key->activity < ACTIVITY_UNKNOWN;
        if (key->thread != NO_THREAD)
            traced[key->thread] |= tally_key_is_sample(key) || (has_stacks ? key->stack : left_cpu);
    }
    return traced;
}

/* By thread; NULL for all. The path of causes leads through threads outside its focus. */
static bool *chosen_threads(const Profiler *profiler, const Focus *focus)
{
    const Trace *trace = model_trace(profiler->model);
    if (profiler->options.critical || !(focus || (trace->scoped && !trace->summary)))
        return NULL;
    /* Our own recorder also follows the outsiders that woke or preempted its target. */
    bool has_outsiders = !focus && trace->has_wake_causes;
    g_autoptr(Focus) target = has_outsiders ? focus_recorded_command(profiler->model) : NULL;
    focus = focus ? focus : target;
    if (!focus)
        return traced_threads(profiler);
    bool *chosen = g_new0(bool, model_thread_count(profiler->model));
    for (guint i = 0; i < focus->threads->len; i++)
        chosen[g_array_index(focus->threads, ThreadId, i)] = true;
    return chosen;
}

/* Most of a build's processes end before they are sampled. Those of one name are drawn as one
 * frame, so the few samples that they get stand for them all. */
static ThreadId *pool_threads(const Profiler *profiler, const bool *chosen)
{
    uint32_t count = model_thread_count(profiler->model);
    ThreadId *pools = g_new(ThreadId, count);
    g_autoptr(GHashTable) first_of_name = g_hash_table_new(NULL, NULL);
    for (ThreadId id = 0; id < count; id++) {
        const Thread *thread = model_thread(profiler->model, id);
        pools[id] = id;
        if (profiler->options.tids || (chosen && !chosen[id]) || !thread->exited ||
            thread->ns[STATE_RUNNING] >= BRIEF_RUN)
            continue;
        const Thread *first = g_hash_table_lookup(first_of_name, thread->name);
        if (first)
            pools[id] = first->id;
        else
            g_hash_table_insert(first_of_name, (char *)thread->name, (Thread *)thread);
    }
    return pools;
}

static bool is_off_cpu(const TallyKey *key)
{
    return key->kind == TALLY_EARLY_WAIT ||
           (key->activity != ACTIVITY_RUNNING && key->activity != ACTIVITY_UNKNOWN);
}

static bool is_wanted(const Profiler *profiler, const Plan *plan, const bool *threads,
                      const TallyKey *key)
{
    const ProfileOptions *options = &profiler->options;
    if (options->activities && !(options->activities & ACTIVITY_BIT(key->activity)))
        return false;
    if (threads && (key->thread == NO_THREAD || !threads[key->thread]))
        return false;
    if (plan->mode == PROFILE_ON)
        return key->activity == ACTIVITY_RUNNING;
    return plan->mode == PROFILE_WALL || is_off_cpu(key);
}

static ProfileSubject subject_of(const Profiler *profiler, const Plan *plan, const Focus *focus)
{
    const Trace *trace = model_trace(profiler->model);
    Span span = model_span(profiler->model);
    return (ProfileSubject){
        .mode = plan->mode,
        .unit = plan->unit,
        .event = plan->event,
        .focus = focus ? focus->name : NULL,
        .critical = profiler->options.critical,
        .duration = trace->ticks || trace->untimed ? 0 : span.end - span.start,
        .wall_clock_start = trace->has_wall_clock ? (int64_t)((uint64_t)span.start +
                                                              (uint64_t)trace->wall_clock_offset)
                                                  : 0,
    };
}

Profile *profiler_finish(Profiler *profiler, const Focus *focus, GError **error)
{
    const Model *model = profiler->model;
    const ProfileOptions *options = &profiler->options;
    g_array_set_size(profiler->uses, model_trace(model)->sample_sources->len);
    Plan plan;
    if (!plan_profile(&plan, model, options, (const SourceUse *)profiler->uses->data,
                      profiler->notes, error))
        return NULL;
    if (options->critical)
        tally_critical_path(&profiler->tally, options->critical, focus, profiler->samples);
    else if (options->with_guests)
        tally_with_stolen_time(&profiler->tally, options->with_guests);

    Profile *profile = profile_new(subject_of(profiler, &plan, focus));
    g_autoptr(Branches) branches = branches_new(profile, model, options);
    g_autofree bool *threads = chosen_threads(profiler, focus);
    g_autofree ThreadId *pools = pool_threads(profiler, threads);
    g_autofree int64_t *weights = weigh(&profiler->tally, &plan, pools, model_thread_count(model));
    g_autoptr(MissingNames) missing = missing_names_new(model_trace(model)->stacks);
    /* Only a graph of samples alone follows renames: in the others a thread is one frame. */
    bool follow_renames = plan.mode == PROFILE_ON && !plan.spread;
    for (uint32_t i = 0; i < profiler->tally.keys.count; i++) {
        const TallyKey *key = tally_key(&profiler->tally, i);
        Amount amount = {weights[i], tally_amount(&profiler->tally, i).count};
        if (amount.weight == 0 || !is_wanted(profiler, &plan, threads, key))
            continue;
        NodeId tip = branch_of(branches, key, follow_renames ? key->name : NULL);
        profile_add(profile, (ProfileEntry){tip, key->activity, is_off_cpu(key), amount});
        missing_names_add_drawn(missing, key->stack, amount.weight);
    }
    missing_names_warn(missing, profiler->notes);
    return profile;
}

bool parse_activities(const char *text, unsigned *activities, GError **error)
{
    g_auto(GStrv) names = g_strsplit(text, ",", -1);
    for (char **name = names; *name; name++) {
        Activity activity = 0;
        while (activity <= ACTIVITY_UNKNOWN && strcmp(activity_name(activity), *name) != 0)
            activity++;
        if (activity > ACTIVITY_UNKNOWN)
            return fail_usage(error,
                              "'%s' is no state: choose among running, runnable, preempted, sleep, "
                              "blocked, iowait and unknown",
                              *name);
        *activities |= ACTIVITY_BIT(activity);
        if (activity == ACTIVITY_BLOCKED)
            *activities |= ACTIVITY_BIT(ACTIVITY_IOWAIT);
    }
    return true;
}
