#include "query/predict/predict.h"

#include "query/predict/plan.h"

struct Predictor {
    const WaitGraph *graph;
    Query query;
    Dependencies *deps; /* NULL until they are needed */
    int64_t baseline;   /* the run as it was, simulated */
};

Predictor *predictor_new(const WaitGraph *graph, const Query *query)
{
    Predictor *predictor = g_new(Predictor, 1);
    *predictor = (Predictor){graph, *query};
    return predictor;
}

void predictor_free(Predictor *predictor)
{
    g_clear_pointer(&predictor->deps, deps_free);
    g_free(predictor);
}

int64_t predictor_rule_ns(const Predictor *predictor, RuleId rule)
{
    return predictor->deps ? predictor->deps->rule_ns[rule] : 0;
}

typedef struct {
    const Plan *plan;
    Assumptions assumptions;
    Outcome outcome;
    GThread *thread;
} Simulation;

static void *run_simulation(void *data)
{
    Simulation *simulation = data;
    simulation->outcome = simulate(simulation->plan, simulation->assumptions);
    return NULL;
}

static void start_simulation(Simulation *simulation, const Plan *plan, Assumptions assumptions)
{
    *simulation = (Simulation){plan, assumptions};
    simulation->thread = g_thread_new("simulator", run_simulation, simulation);
}

/* Returns false if there are more channels than an Action can name. */
static bool simulate_all(Predictor *predictor, const Change *changes, size_t count,
                         Simulation simulations[ASSUMPTIONS_COUNT])
{
    bool is_first = !predictor->deps;
    if (is_first)
        predictor->deps = deps_new(predictor->graph, &predictor->query);
    if (predictor->deps->channels.count >= 1U << CHANNEL_BITS)
        return false;
    g_autoptr(Plan) unchanged = is_first ? plan_new(predictor->deps, NULL, 0) : NULL;
    Simulation baseline;
    if (unchanged)
        start_simulation(&baseline, unchanged, ASSUME_LIKELY);
    g_autoptr(Plan) plan = plan_new(predictor->deps, changes, count);
    for (Assumptions which = 0; which < ASSUMPTIONS_COUNT; which++)
        start_simulation(&simulations[which], plan, which);
    for (Assumptions which = 0; which < ASSUMPTIONS_COUNT; which++)
        g_thread_join(simulations[which].thread);
    if (unchanged) {
        g_thread_join(baseline.thread);
        predictor->baseline = baseline.outcome.elapsed;
    }
    return true;
}

/* What the directions of the changes alone allow. */
static Prediction bounds_of(int64_t elapsed, const Change *changes, size_t count)
{
    double least = 1;
    double most = 1;
    for (size_t i = 0; i < count; i++)
        *(changes[i].factor < 1 ? &least : &most) *= changes[i].factor;
    return (Prediction){elapsed, least < 1 ? 0 : elapsed, MIN(elapsed * most, (double)MAX_TIME)};
}

static int64_t within(const Prediction *bounds, double time)
{
    return time >= bounds->high ? bounds->high : time <= bounds->low ? bounds->low : (int64_t)time;
}

static void widen(Prediction *prediction, int64_t time)
{
    prediction->low = MIN(prediction->low, time);
    prediction->high = MAX(prediction->high, time);
}

Prediction predict(Predictor *predictor, const Change *changes, size_t count)
{
    int64_t elapsed = predictor->query.span.end - predictor->query.span.start;
    Prediction bounds = bounds_of(elapsed, changes, count);
    Simulation simulations[ASSUMPTIONS_COUNT];
    if (bounds.low == bounds.high || !simulate_all(predictor, changes, count, simulations))
        return bounds;
    int64_t baseline = predictor->baseline;
    Outcome likely = simulations[ASSUME_LIKELY].outcome;
    if (baseline <= 0 || likely.elapsed < 0)
        return bounds;

    /* The real scheduler is not quite the fair one. What the baseline misses may shrink with the
     * run, as the estimate supposes, or stay as it is. */
    double correction = (double)elapsed / baseline;
    int64_t estimate =
        likely.elapsed == baseline ? elapsed : within(&bounds, likely.elapsed * correction);
    Prediction prediction = {estimate, estimate, estimate, likely.pace};
    for (Assumptions which = 0; which < ASSUMPTIONS_COUNT; which++) {
        int64_t simulated = simulations[which].outcome.elapsed;
        if (simulated < 0)
            continue;
        widen(&prediction, within(&bounds, simulated * correction));
        widen(&prediction, within(&bounds, simulated + (elapsed - baseline)));
    }
    return prediction;
}
