#include "query/replay.h"

#include "query/replay/cast.h"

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
    Reading reading;
    bool as_recorded;
    int64_t elapsed;
} Play;

/* One play for each reading, and then one of the run as it was. */
enum { BASELINE = READING_COUNT, PLAY_COUNT };

static void *perform(void *data)
{
    Play *play = data;
    play->elapsed = script_play(play->script, play->reading, play->as_recorded);
    return NULL;
}

static void perform_all(const Script *script, Play plays[PLAY_COUNT])
{
    GThread *threads[PLAY_COUNT];
    for (int i = 0; i < PLAY_COUNT; i++) {
        plays[i] = (Play){script, i == BASELINE ? READING_LIKELY : i, i == BASELINE};
        threads[i] = g_thread_new("replay", perform, &plays[i]);
    }
    for (int i = 0; i < PLAY_COUNT; i++)
        g_thread_join(threads[i]);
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

    Play plays[PLAY_COUNT];
    perform_all(script, plays);
    int64_t baseline = plays[BASELINE].elapsed;
    if (baseline <= 0 || plays[READING_LIKELY].elapsed < 0)
        return bounds;

    /* The real scheduler is not quite the fair one. What the baseline misses may shrink with the
     * run, as the estimate supposes, or stay as it is. */
    double correction = (double)elapsed / baseline;
    int64_t likely = plays[READING_LIKELY].elapsed;
    int64_t estimate = likely == baseline ? elapsed : within(&bounds, likely * correction);
    Prediction prediction = {estimate, estimate, estimate};
    for (const Play *play = plays; play < plays + READING_COUNT; play++) {
        if (play->elapsed < 0)
            continue;
        widen(&prediction, within(&bounds, play->elapsed * correction));
        widen(&prediction, within(&bounds, play->elapsed + (elapsed - baseline)));
    }
    return prediction;
}
