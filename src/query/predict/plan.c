#include "query/predict/steps.h"

#include <float.h>

/* Of two threads that last to the end, the root counts unless it only sleeps; else the busier. */
static int64_t claim_to_lead(const Dependencies *deps, const ReplayThread *replayed)
{
    const HistorySlice *slice = (HistorySlice *)replayed->slices->data;
    bool sleeps = slice_interval(deps, replayed, slice, slice->last).state == STATE_SLEEP;
    return replayed->thread->id == deps->query.root && !sleeps ? INT64_MAX
                                                               : thread_active_ns(replayed->thread);
}

/* The thread whose end is the query's end. */
static const ReplayThread *find_lead(const Dependencies *deps)
{
    const ReplayThread *lead = NULL;
    for (uint32_t i = 0; i < deps->threads->len; i++) {
        const ReplayThread *next = deps->threads->pdata[i];
        if (!next->in_query)
            break;
        if (lead && next->stopped & IN_LIKELY)
            continue;
        int64_t later = lead ? replay_span(next).end - replay_span(lead).end : 1;
        if (later > 0 || (later == 0 && claim_to_lead(deps, next) > claim_to_lead(deps, lead)))
            lead = next;
    }
    return lead;
}

static unsigned assumed_required(const ReplayThread *replayed, const ReplayThread *lead)
{
    if (replayed == lead)
        return IN_ALL;
    if (replayed->in_query && replay_exits(replayed))
        return IN_ALL & ~replayed->stopped;
    /* A thread that is cut off may have had work to finish, or just have been ticking. */
    Span span = replay_span(replayed);
    return replayed->in_query && replayed->running >= (span.end - span.start) / 10 ? IN_MOST : 0;
}

/* The factor on the waits behind `holder`, from the changes to run queues alone: one to its work
 * already shortens them. With no holder, that on all waits for a CPU. */
static double queue_weight(const Planner *planner, const Thread *holder)
{
    Cause held = {holder ? holder->name : NULL, CAUSE_RUNQUEUE,
                  .thread = holder ? holder->id : NO_THREAD};
    double weight = 1;
    for (size_t i = 0; i < planner->count; i++) {
        const Change *change = &planner->changes[i];
        if (change->kind == CAUSE_RUNQUEUE && !change->name == !holder &&
            change_covers(change, &held))
            weight *= change->factor;
    }
    return weight;
}

/* A faster worker takes jobs from the others, so a change is spread over all of its pool. */
static void share_jobs(Plan *plan)
{
    typedef struct {
        double jobs, rate;
    } Pool;
    g_autofree Pool *pools = g_new0(Pool, plan->deps->worker_pool_count + 1);
    ThreadPlan *threads = (ThreadPlan *)plan->threads->data;
    for (ThreadPlan *thread = threads; thread < threads + plan->threads->len; thread++) {
        Pool *pool = &pools[thread->replayed->worker_pool];
        pool->jobs += thread->replayed->jobs;
        pool->rate += thread->replayed->jobs / MAX(thread->speed[0], DBL_EPSILON);
    }
    for (ThreadPlan *thread = threads; thread < threads + plan->threads->len; thread++) {
        const Pool *pool = &pools[thread->replayed->worker_pool];
        double own = thread->speed[0];
        for (Assumptions which = 0; which < ASSUMPTIONS_COUNT; which++)
            thread->speed[which] =
                thread->replayed->pooled & 1U << which ? pool->jobs / pool->rate : own;
    }
}

static double *factors_by_channel(const Dependencies *deps, const Change *changes, size_t count)
{
    double *factors = g_new(double, deps->channels.count);
    for (uint32_t i = 0; i < deps->channels.count; i++) {
        const ChannelKey *key = record_set_at(&deps->channels, i);
        factors[i] = change_wait_factor(deps->graph, changes, count, key->site, key->stack);
    }
    return factors;
}

Plan *plan_new(Dependencies *deps, const Change *changes, size_t count)
{
    g_autoptr(CpuContention) contention = cpu_contention_new(deps, changes, count);
    g_autofree double *channel_factors = factors_by_channel(deps, changes, count);
    bool has_guests = model_trace(graph_model(deps->graph))->guests->len;
    g_autoptr(PathWalker) walker = has_guests ? path_walker_new(deps->graph) : NULL;
    Planner planner = {deps,       changes,         count,
                       contention, channel_factors, .host = {deps->graph, walker, changes, count}};
    planner.queueing = queue_weight(&planner, NULL);
    for (size_t i = 0; i < count; i++) {
        planner.speeds_up |= changes[i].factor < 1;
        planner.needs_samples |= changes[i].sites != NULL;
    }

    Plan *plan = g_new(Plan, 1);
    *plan = (Plan){deps, g_array_new(false, false, sizeof(ThreadPlan)), planner.queueing};
    const ReplayThread *lead = find_lead(deps);
    for (uint32_t i = 0; i < deps->threads->len; i++) {
        const ReplayThread *replayed = deps->threads->pdata[i];
        ThreadPlan thread = {replayed, .required = assumed_required(replayed, lead),
                             .weight = queue_weight(&planner, replayed->thread)};
        double mean = plan_steps(&planner, &thread, replayed == lead);
        thread.speed[0] = replayed->pooled ? mean : 1;
        g_array_append_val(plan->threads, thread);
    }
    share_jobs(plan);
    return plan;
}

void plan_free(Plan *plan)
{
    for (uint32_t i = 0; i < plan->threads->len; i++)
        g_array_unref(g_array_index(plan->threads, ThreadPlan, i).steps);
    g_array_unref(plan->threads);
    g_free(plan);
}
