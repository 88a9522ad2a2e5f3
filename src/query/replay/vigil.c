/* A thread that polls, or whose timed wait keeps expiring, is not waiting for its timer: it sleeps
 * as many times as it takes for something else to happen. */
#include "query/replay/cast.h"

enum {
    MIN_SLEEPS = 3,
    MIN_SLEEP_TO_WAKE = 4, /* a look takes a small part of the period */
};

typedef struct {
    int64_t time;
    Role *role;
} Ending;

/* Timer sleeps in a row, with little work and no wake-up of others in between. */
typedef struct {
    int64_t start;
    Span last;
    uint32_t count;
} Series;

typedef struct {
    Cast *cast;
    GArray *endings; /* Ending, in order: when each thread did its last work */
    Role *role;
    uint32_t cue, cue_count; /* the first cue after the series; those that are in order */
    Series series;
} Watch;

static int compare_endings(const void *left, const void *right)
{
    const Ending *a = left;
    const Ending *b = right;
    return (a->time > b->time) - (a->time < b->time);
}

static GArray *find_endings(const Cast *cast)
{
    GArray *endings = g_array_new(false, false, sizeof(Ending));
    for (uint32_t i = 0; i < cast->roles->len; i++) {
        Role *role = cast->roles->pdata[i];
        const Scene *scene = (Scene *)role->scenes->data;
        Interval last = scene_interval(cast, role, scene, scene->last);
        if (role->in_focus && (role_exits(role) || interval_is_off_queue(&last)))
            g_array_append_val(endings, ((Ending){role_exits(role) ? last.end : last.start, role}));
    }
    g_array_sort(endings, compare_endings);
    return endings;
}

/* The last ending within `span`, or NULL. */
static const Ending *ending_in(const GArray *endings, Span span)
{
    const Ending *all = (const Ending *)endings->data;
    uint32_t low = 0;
    for (uint32_t left = endings->len; left > 1; left -= left / 2)
        low += all[low + left / 2].time < span.end ? left / 2 : 0;
    return endings->len && all[low].time >= span.start && all[low].time < span.end ? &all[low]
                                                                                   : NULL;
}

/* The thread that this one wakes next, if that went to sleep during its last sleep. */
static Ending idle_worker(const Watch *watch)
{
    Span last = watch->series.last;
    if (watch->cue == watch->cue_count)
        return (Ending){0};
    const Cue *cue = &g_array_index(watch->role->cues, Cue, watch->cue);
    int64_t since = cue->time - cue->slept;
    if (!cue->is_wakeup || since < last.start || since >= last.end ||
        cue->time - last.end > last.end - last.start)
        return (Ending){0};
    const ThreadId *ends = record_set_at(&watch->cast->channels, cue->action.operand);
    return (Ending){since, watch->cast->role_of[ends[1]]};
}

static void add_vigil(Role *role, Vigil vigil)
{
    if (!role->vigils)
        role->vigils = g_array_new(false, false, sizeof(Vigil));
    g_array_append_val(role->vigils, vigil);
}

/* `next` is the wait that follows the series at once, or NULL. */
static void close_series(Watch *watch, const Interval *next)
{
    Series series = watch->series;
    if (series.count < MIN_SLEEPS)
        return;
    if (next && cast_follows(watch->cast, next) &&
        next->end - next->start <= series.last.end - series.last.start) {
        add_vigil(watch->role, (Vigil){series.start, series.last.end, 0});
        return;
    }
    /* That it stopped within a period of another thread's end is unlikely to be chance. */
    const Ending *ending = ending_in(watch->endings, series.last);
    Ending awaited = ending ? *ending : idle_worker(watch);
    if (awaited.role && awaited.role != watch->role) {
        add_vigil(watch->role, (Vigil){series.start, series.last.start, IN_TIGHT});
        cast_tie(watch->cast, awaited.role, awaited.time, watch->role, awaited.time, IN_ALL);
    }
}

static bool continues_series(const Watch *watch, const Interval *wait, int64_t work)
{
    Span last = watch->series.last;
    const Cue *cues = (const Cue *)watch->role->cues->data;
    return watch->series.count && work * MIN_SLEEP_TO_WAKE <= last.end - last.start &&
           (watch->cue == watch->cue_count || cues[watch->cue].time > wait->start);
}

static void watch_role(Watch *watch)
{
    Role *role = watch->role;
    const Scene *scene = (Scene *)role->scenes->data;
    int64_t work = 0;
    for (uint32_t index = scene->first; index <= scene->last; index++) {
        Interval wait = scene_interval(watch->cast, role, scene, index);
        if (wait.state == STATE_RUNNING)
            work += wait.end - wait.start;
        if (!interval_is_off_queue(&wait))
            continue;
        bool continues = continues_series(watch, &wait, work);
        if (!continues || wait.wake != WAKE_TIMER) {
            close_series(watch, continues ? &wait : NULL);
            watch->series = (Series){wait.start};
        }
        if (wait.wake == WAKE_TIMER) {
            watch->series.last = (Span){wait.start, wait.end};
            watch->series.count++;
        }
        while (watch->cue < watch->cue_count &&
               g_array_index(role->cues, Cue, watch->cue).time <= wait.end)
            watch->cue++;
        work = 0;
    }
    close_series(watch, NULL);
}

void cast_find_vigils(Cast *cast)
{
    g_autoptr(GArray) endings = find_endings(cast);
    for (uint32_t i = 0; i < cast->roles->len; i++) {
        Role *role = cast->roles->pdata[i];
        if (!role->in_focus || role->outside_waits < MIN_SLEEPS)
            continue;
        role_sort_cues(role);
        watch_role(&(Watch){cast, endings, role, .cue_count = role->cues->len});
    }
}
