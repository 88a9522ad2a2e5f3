#include "analysis/replay.h"

#include "analysis/replay/cast.h"

/* A reading that could move the result by less than this part of it is not played. */
enum { NEGLIGIBLE_PART = 50 };

static Script *write_script(const Model *model, const History *history, const Focus *focus,
                            const Change *changes, size_t count)
{
    g_autoptr(Cast) cast = cast_new(model, history, focus);
    cast_tie_families(cast);
    cast_find_vigils(cast);
    cast_find_paces(cast);
    cast_find_crews(cast, changes, count);
    return cast_write_script(cast, changes, count);
}

typedef struct {
    const Script *script;
    int64_t elapsed;
} Baseline;

static void *play_baseline(void *data)
{
    Baseline *baseline = data;
    baseline->elapsed = script_play(baseline->script, READING_LIKELY, true).elapsed;
    return NULL;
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

Prediction replay_predict(const Model *model, const History *history, const Focus *focus,
                          const Change *changes, size_t count)
{
    int64_t elapsed = focus->end - focus->start;
    Prediction bounds = bounds_of(elapsed, changes, count);
    if (bounds.low == bounds.high)
        return bounds;
    g_autoptr(Script) script = write_script(model, history, focus, changes, count);
    if (!script)
        return bounds;

    /* The real scheduler is not quite the fair one, so the replay is held against its own result
     * for the run as it was. */
    Baseline baseline = {script};
    GThread *helper = g_thread_new("baseline", play_baseline, &baseline);
    Performance likely = script_play(script, READING_LIKELY, false);
    int64_t played[READING_COUNT];
    for (Reading reading = 0; reading < READING_COUNT; reading++) {
        bool differs = likely.doubt[reading] * NEGLIGIBLE_PART > elapsed;
        played[reading] = differs ? script_play(script, reading, false).elapsed : likely.elapsed;
    }
    g_thread_join(helper);
    if (baseline.elapsed <= 0 || likely.elapsed < 0)
        return bounds;

    int64_t estimate = within(&bounds, elapsed * ((double)likely.elapsed / baseline.elapsed));
    Prediction prediction = {estimate, estimate, estimate};
    for (Reading reading = 0; reading < READING_COUNT; reading++) {
        if (played[reading] < 0)
            continue;
        widen(&prediction, within(&bounds, elapsed * ((double)played[reading] / baseline.elapsed)));
        widen(&prediction, within(&bounds, played[reading] + (elapsed - baseline.elapsed)));
    }
    return prediction;
}
