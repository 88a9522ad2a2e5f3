/* New percentiles from old paths. A request that queued behind a slow one has that one's cause in
 * its own path, so scaling each path by itself also shortens the queues. */
#include "query/requests/tail.h"

#include "query/what_if.h"

typedef struct {
    double ns;
    double weight; /* how many requests it stands for */
} ScaledRequest;

typedef struct {
    const WaitGraph *graph;
    const Change *changes;
    size_t count;
    double unsampled_factor; /* for computing that was too short to be sampled */
    double ns;
} Scaler;

static double factor_of(const Scaler *scaler, const Cause *cause)
{
    return change_factor(scaler->changes, scaler->count, cause);
}

static double computing_factor(const Scaler *scaler, const PathStep *step)
{
    uint32_t count;
    const CpuSample *samples =
        samples_within(graph_samples(scaler->graph), step->cause.thread, step->span, &count);
    if (!count)
        return factor_of(scaler, &step->cause) * scaler->unsampled_factor;
    double sum = 0;
    for (uint32_t i = 0; i < count; i++) {
        Cause sampled = step->cause;
        sampled.stack = samples[i].stack;
        sampled.site = samples[i].site;
        sum += factor_of(scaler, &sampled);
    }
    return sum / count;
}

static void scale_step(void *data, const PathStep *step)
{
    Scaler *scaler = data;
    double factor = step->cause.kind == CAUSE_CPU ? computing_factor(scaler, step)
                                                  : factor_of(scaler, &step->cause);
    if (step->via)
        factor *= change_wait_factor(scaler->graph, scaler->changes, scaler->count, step->via->site,
                                     step->via->stack);
    scaler->ns += factor * (double)(step->span.end - step->span.start);
}

/* What the changes to functions do to the group's computing as a whole. */
static double find_unsampled_factor(const Scaler *scaler, const Blame *blame)
{
    double with_stacks = 0, without = 0;
    for (guint i = 0; i < blame->entries->len; i++) {
        const BlameEntry *entry = &g_array_index(blame->entries, BlameEntry, i);
        Cause bare = entry->cause;
        if (bare.kind != CAUSE_CPU || !bare.stack)
            continue;
        bare.stack = bare.site = 0;
        with_stacks += factor_of(scaler, &entry->cause) * (double)entry->ns;
        without += factor_of(scaler, &bare) * (double)entry->ns;
    }
    return without > 0 ? with_stacks / without : 1;
}

static void predict_group(const Tails *tails, const RequestGroup *group, Scaler scaler,
                          GArray *predictions)
{
    scaler.unsampled_factor = find_unsampled_factor(&scaler, group->blame);
    for (uint32_t turn = 0; turn < group->explained; turn++) {
        scaler.ns = 0;
        request_walk(tails->walker, group_sample(tails, group, turn), 0,
                     (PathVisitor){scale_step, NULL, &scaler});
        ScaledRequest prediction = {scaler.ns, (double)group->count / group->explained};
        g_array_append_val(predictions, prediction);
    }
}

static int fastest_first(const void *a, const void *b)
{
    double left = ((const ScaledRequest *)a)->ns, right = ((const ScaledRequest *)b)->ns;
    return (left > right) - (left < right);
}

static int64_t ns_at_weight(const GArray *predictions, double weight)
{
    double ns = 0;
    for (guint i = 0; i < predictions->len && weight > 1e-6; i++) {
        ns = g_array_index(predictions, ScaledRequest, i).ns;
        weight -= g_array_index(predictions, ScaledRequest, i).weight;
    }
    return (int64_t)MIN(ns, (double)MAX_TIME);
}

Percentiles tail_predict(const Tails *tails, const Tail *tail, const Change *changes, size_t count)
{
    Scaler scaler = {tails->set->graph, changes, count};
    g_autoptr(GArray) scaled = g_array_new(false, false, sizeof(ScaledRequest));
    predict_group(tails, &tail->typical, scaler, scaled);
    predict_group(tails, &tail->slow, scaler, scaled);
    g_array_sort(scaled, fastest_first);
    double all = tail->by_latency->len;
    return (Percentiles){ns_at_weight(scaled, 0.5 * all), ns_at_weight(scaled, 0.99 * all),
                         ns_at_weight(scaled, all)};
}

bool tails_predict(Tails *tails, char *const *what_ifs, const Focus *focus, GError **error)
{
    if (!what_ifs || !*what_ifs || !tails->tails->len)
        return true;
    if (!what_if_resolve(what_ifs, tail_lead_group(tail_at(tails, 0))->blame, focus, tails->changes,
                         error))
        return false;
    for (guint i = 0; i < tails->tails->len; i++) {
        Tail *tail = tail_at(tails, i);
        tail->with_changes =
            tail_predict(tails, tail, (const Change *)tails->changes->data, tails->changes->len);
    }
    return true;
}
