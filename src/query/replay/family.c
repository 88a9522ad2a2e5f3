/* A parent waits for its children, also for those that happened to end before it looked. */
#include "query/replay/cast.h"

enum { SURE_SIGNS = 4, MIN_SPIN = 40000000 };

/* A child's fork or exit. */
typedef struct {
    ThreadId parent;
    bool is_fork;
    int64_t time;
    Role *child;
} Milestone;

static int compare_milestones(const void *left, const void *right)
{
    const Milestone *a = left;
    const Milestone *b = right;
    if (a->parent != b->parent)
        return a->parent < b->parent ? -1 : 1;
    if (a->time != b->time)
        return a->time < b->time ? -1 : 1;
    return a->is_fork - b->is_fork;
}

/* The readings in which the parent keeps job slots filled, as make -j does, so that any child's
 * exit will do. It shows that by replacing a child that had been running when it replaced another.
 */
static unsigned slot_readings(const Milestone *milestones, uint32_t count)
{
    uint32_t signs = 0;
    int64_t last_refill = -1;
    for (uint32_t i = 1; i < count; i++) {
        if (!milestones[i].is_fork || milestones[i - 1].is_fork)
            continue;
        signs += milestones[i - 1].child->thread->start < last_refill;
        last_refill = milestones[i].time;
    }
    if (signs)
        return signs >= SURE_SIGNS ? IN_ALL : IN_LOOSE | IN_LIKELY;
    return last_refill >= 0 ? IN_LOOSE : 0;
}

static bool is_spinner(const Role *child, const Role *parent)
{
    Span life = role_span(child);
    Span whole = role_span(parent);
    return role_is_busy(child) && child->exchanges <= 1 && child->running >= MIN_SPIN &&
           life.end - life.start > (whole.end - whole.start) / 2;
}

/* When the sleep began that the parent was in just before `time`, or -1. */
static int64_t asleep_since(const Cast *cast, const Role *parent, int64_t time)
{
    uint32_t index = history_find(cast->history, parent->thread->id, time - 1);
    Interval interval = history_interval(cast->history, parent->thread->id, index);
    return interval.state == STATE_SLEEP ? interval.start : -1;
}

/* A long-running child that ends just as its parent turns to it was told to stop, and would run for
 * however long the rest takes. Only a twin with an equal share ends then by chance. */
static void find_stopped(const Cast *cast, const Milestone *milestones, uint32_t count)
{
    const Role *parent = cast->role_of[milestones->parent];
    const Role *finisher = parent;
    uint32_t first = count;
    while (first && !milestones[first - 1].is_fork)
        first--;
    for (const Milestone *exit = milestones + first; exit < milestones + count; exit++) {
        Role *child = exit->child;
        int64_t turned = asleep_since(cast, parent, exit->time);
        if (turned < 0 || !is_spinner(child, parent) ||
            !cast_is_exiting(cast, child->thread, turned)) {
            finisher = child;
            continue;
        }
        bool is_twin = ABS(finisher->running - child->running) < child->running / 4;
        child->stopped = is_twin ? IN_LOOSE : IN_LOOSE | IN_LIKELY;
    }
}

typedef struct {
    Cast *cast;
    Role *parent;
    uint32_t any_exit; /* the channel that counts exits */
    unsigned counting; /* the readings in which only their number matters */
} Family;

static void reap(const Family *family, const Milestone *exit, int64_t time, unsigned readings)
{
    unsigned counting = exit->child->stopped ? 0 : family->counting;
    if (counting) {
        role_cue(exit->child, exit->time, STEP_SIGNAL, 0, family->any_exit);
        role_cue(family->parent, time, STEP_AWAIT, readings & counting, family->any_exit);
    }
    cast_tie(family->cast, exit->child, exit->time, family->parent, time,
             readings & ~counting & ~exit->child->stopped);
}

/* An exit that woke nobody is awaited where the parent next reaps or forks, or else at its end. */
static void tie_family(Cast *cast, const Milestone *milestones, uint32_t count)
{
    Family family = {cast, cast->role_of[milestones->parent], cast_new_channel(cast),
                     slot_readings(milestones, count)};
    find_stopped(cast, milestones, count);
    uint32_t next = 0;
    for (uint32_t i = 0; i < count; i++) {
        const Milestone *now = &milestones[i];
        if (!now->is_fork && now->child->reaped_at < 0)
            continue;
        /* At one time signals come first, and a fork is a signal. */
        int64_t time = now->time - now->is_fork;
        for (; next <= i; next++) {
            const Milestone *earlier = &milestones[next];
            if (!earlier->is_fork)
                reap(&family, earlier, MAX(time, earlier->time),
                     now->is_fork ? IN_LIKELY | IN_TIGHT : IN_ALL);
        }
    }
    int64_t end = role_last_moment(family.parent);
    for (; next < count && role_exits(family.parent) && milestones[next].time <= end; next++)
        reap(&family, &milestones[next], end, IN_ALL);
}

void cast_tie_families(Cast *cast)
{
    g_autoptr(GArray) milestones = g_array_new(false, false, sizeof(Milestone));
    for (uint32_t i = 0; i < cast->roles->len; i++) {
        Role *child = cast->roles->pdata[i];
        const Thread *thread = child->thread;
        const Role *parent = thread->parent == NO_THREAD ? NULL : cast->role_of[thread->parent];
        if (!child->in_focus || !parent || !parent->in_focus)
            continue;
        g_array_append_val(milestones, ((Milestone){thread->parent, true, thread->start, child}));
        if (role_exits(child)) {
            int64_t time = role_exit_time(child);
            g_array_append_val(milestones, ((Milestone){thread->parent, false, time, child}));
        }
    }
    g_array_sort(milestones, compare_milestones);
    const Milestone *all = (const Milestone *)milestones->data;
    for (uint32_t first = 0, end = 0; first < milestones->len; first = end) {
        while (end < milestones->len && all[end].parent == all[first].parent)
            end++;
        tie_family(cast, all + first, end - first);
    }
}
