/* A parent waits for its children, also for those that happened to end before it looked. */
#include "graph/dependencies.h"

#include "graph/infer/thresholds.h"

/* A child's fork or exit. */
typedef struct {
    ThreadId parent;
    bool is_fork;
    int64_t time;
    ReplayThread *child;
} ChildEvent;

static int compare_events(const void *left, const void *right)
{
    const ChildEvent *a = left;
    const ChildEvent *b = right;
    if (a->parent != b->parent)
        return a->parent < b->parent ? -1 : 1;
    if (a->time != b->time)
        return a->time < b->time ? -1 : 1;
    return a->is_fork - b->is_fork;
}

/* The assumptions in which the parent keeps job slots filled, as make -j does, so that any child's
 * exit will do. It shows that by replacing a child that had been running when it replaced another.
 */
static unsigned assumed_slots(const ChildEvent *events, uint32_t count)
{
    uint32_t signs = 0;
    int64_t last_refill = -1;
    for (uint32_t i = 1; i < count; i++) {
        if (!events[i].is_fork || events[i - 1].is_fork)
            continue;
        signs += events[i - 1].child->thread->start < last_refill;
        last_refill = events[i].time;
    }
    if (signs)
        return signs >= SURE_REFILLS ? IN_ALL : IN_FEWEST | IN_LIKELY;
    return last_refill >= 0 ? IN_FEWEST : 0;
}

static bool is_spinner(const ReplayThread *child, const ReplayThread *parent)
{
    Span life = replay_span(child);
    Span whole = replay_span(parent);
    return replay_is_busy(child) && child->exchanges <= 1 &&
           life.end - life.start > (whole.end - whole.start) / 2;
}

/* Whether, just before `time`, the parent was waiting for a thread that it had told to stop. */
static bool was_stopping(const Dependencies *deps, const ReplayThread *parent, int64_t time)
{
    ThreadId id = parent->thread->id;
    return graph_tags(deps->graph, id, history_find(deps->history, id, time - 1)) & TAG_STOPPING;
}

static bool is_told_to_stop(const Dependencies *deps, const ChildEvent *exit)
{
    const ReplayThread *parent = deps->by_id[exit->parent];
    return is_spinner(exit->child, parent) && was_stopping(deps, parent, exit->time);
}

/* A child that was told to stop, or killed, would run for however long the rest takes. Only a twin
 * with an equal share of the work ends at such a moment by chance. */
static void find_stopped(Dependencies *deps, const ChildEvent *events, uint32_t count)
{
    const ReplayThread *parent = deps->by_id[events->parent];
    const ReplayThread *finisher = parent;
    uint32_t first = count;
    while (first && !events[first - 1].is_fork)
        first--;
    for (const ChildEvent *exit = events + first; exit < events + count; exit++)
        finisher =
            exit->child->reaped_at < 0 || is_told_to_stop(deps, exit) ? finisher : exit->child;
    for (const ChildEvent *exit = events + first; exit < events + count; exit++) {
        ReplayThread *child = exit->child;
        if (!is_told_to_stop(deps, exit) && !graph_was_killed(deps->graph, child->thread->id))
            continue;
        bool is_twin = ABS(finisher->running - child->running) < child->running / TWIN_WORK_PART;
        unsigned told =
            graph_was_killed(deps->graph, child->thread->id) ? IN_ALL : IN_FEWEST | IN_LIKELY;
        child->stopped = is_twin ? IN_FEWEST : told;
        deps->rule_ns[RULE_STOP_REQUEST] += is_twin ? 0 : child->running;
    }
}

typedef struct {
    Dependencies *deps;
    ReplayThread *parent;
    uint32_t any_exit; /* the channel that counts exits */
    unsigned counting; /* the assumptions in which only their number matters */
} Family;

static void reap(const Family *family, const ChildEvent *exit, int64_t time, unsigned assumed)
{
    if (exit->child->reaped_at < 0 && !exit->child->stopped)
        family->deps->rule_ns[RULE_FORK_JOIN] += exit->child->running;
    unsigned counting = exit->child->stopped ? 0 : family->counting;
    if (counting) {
        add_sync_point(exit->child, exit->time, STEP_SIGNAL, 0, family->any_exit);
        add_sync_point(family->parent, time, STEP_AWAIT, assumed & counting, family->any_exit);
    }
    deps_tie(family->deps, exit->child, exit->time, family->parent, time,
             assumed & ~counting & ~exit->child->stopped);
}

/* An exit that woke nobody is awaited where the parent next reaps or forks, or else at its end. */
static void tie_family(Dependencies *deps, const ChildEvent *events, uint32_t count)
{
    Family family = {deps, deps->by_id[events->parent], deps_new_channel(deps),
                     assumed_slots(events, count)};
    find_stopped(deps, events, count);
    uint32_t next = 0;
    for (uint32_t i = 0; i < count; i++) {
        const ChildEvent *now = &events[i];
        if (!now->is_fork && now->child->reaped_at < 0)
            continue;
        /* At one time signals come first, and a fork is a signal. */
        int64_t time = now->time - now->is_fork;
        for (; next <= i; next++) {
            const ChildEvent *earlier = &events[next];
            if (!earlier->is_fork)
                reap(&family, earlier, MAX(time, earlier->time),
                     now->is_fork ? IN_LIKELY | IN_MOST : IN_ALL);
        }
    }
    int64_t end = replay_last_moment(family.parent);
    for (; next < count && replay_exits(family.parent) && events[next].time <= end; next++)
        reap(&family, &events[next], end, IN_ALL);
}

void infer_fork_joins(Dependencies *deps)
{
    g_autoptr(GArray) events = g_array_new(false, false, sizeof(ChildEvent));
    for (uint32_t i = 0; i < deps->threads->len; i++) {
        ReplayThread *child = deps->threads->pdata[i];
        const Thread *thread = child->thread;
        const ReplayThread *parent =
            thread->parent == NO_THREAD ? NULL : deps->by_id[thread->parent];
        if (!child->in_query || !parent || !parent->in_query)
            continue;
        g_array_append_val(events, ((ChildEvent){thread->parent, true, thread->start, child}));
        if (replay_exits(child)) {
            int64_t time = replay_exit_time(child);
            g_array_append_val(events, ((ChildEvent){thread->parent, false, time, child}));
        }
    }
    g_array_sort(events, compare_events);
    const ChildEvent *all = (const ChildEvent *)events->data;
    for (uint32_t first = 0, end = 0; first < events->len; first = end) {
        while (end < events->len && all[end].parent == all[first].parent)
            end++;
        tie_family(deps, all + first, end - first);
    }
}
