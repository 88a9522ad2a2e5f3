/* A parent waits for its children, also for those that happened to end before it looked. */
#include "analysis/replay/cast.h"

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

/* Whether the parent keeps job slots filled, as make -j does: it replaced a child that had been
 * running when it replaced another. Then any child's exit will do, whichever comes first. */
static bool fills_slots(const Milestone *milestones, uint32_t count)
{
    int64_t last_refill = -1;
    for (uint32_t i = 1; i < count; i++) {
        if (!milestones[i].is_fork || milestones[i - 1].is_fork)
            continue;
        if (milestones[i - 1].child->thread->start < last_refill)
            return true;
        last_refill = milestones[i].time;
    }
    return false;
}

typedef struct {
    Cast *cast;
    Role *parent;
    uint32_t any_exit; /* the channel that counts exits */
    unsigned counting; /* the readings in which only their number matters */
} Family;

static void reap(const Family *family, const Milestone *exit, int64_t time, unsigned readings)
{
    role_cue(exit->child, exit->time, STEP_SIGNAL, 0, family->any_exit);
    role_cue(family->parent, time, STEP_AWAIT, readings & family->counting, family->any_exit);
    cast_tie(family->cast, exit->child, exit->time, family->parent, time,
             readings & ~family->counting);
}

/* An exit that woke nobody is awaited where the parent next reaps or forks, or else at its end. */
static void tie_family(Cast *cast, const Milestone *milestones, uint32_t count)
{
    Family family = {cast, cast->role_of[milestones->parent], cast_new_channel(cast),
                     IN_LOOSE | (fills_slots(milestones, count) ? IN_LIKELY : 0)};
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
