/* A thread that polls is not waiting for its timer: it sleeps as many times as it takes for
 * something else to happen. Either the sleeps just stop, or they are the timeouts of a thread that
 * looks after something and then waits for another. Those of one repeated wait are timed_wait.c's.
 */
#include "graph/dependencies.h"

#include "base/search.h"
#include "graph/infer/thresholds.h"

typedef struct {
    int64_t time;
    ReplayThread *replayed;
} Ending;

/* Timer sleeps in a row, with little work and no wake-up of others in between. */
typedef struct {
    int64_t start;
    Span last;
    uint32_t count;
    StackId stack;     /* of the last */
    bool are_timeouts; /* of waits that something else could have ended */
} Series;

typedef struct {
    Dependencies *deps;
    GArray *endings; /* Ending, in order: when each thread did its last work */
    ReplayThread *replayed;
    uint32_t point,
        point_count; /* the first sync point after the series; those that are in order */
    Series series;
    const ReplayThread *polled; /* the last child that it was seen to poll */
} Search;

static int compare_endings(const void *left, const void *right)
{
    const Ending *a = left;
    const Ending *b = right;
    return (a->time > b->time) - (a->time < b->time);
}

static GArray *find_endings(const Dependencies *deps)
{
    GArray *endings = g_array_new(false, false, sizeof(Ending));
    for (uint32_t i = 0; i < deps->threads->len; i++) {
        ReplayThread *replayed = deps->threads->pdata[i];
        const HistorySlice *slice = (HistorySlice *)replayed->slices->data;
        Interval last = slice_interval(deps, replayed, slice, slice->last);
        if (replayed->in_query && (replay_exits(replayed) || interval_is_off_queue(&last)))
            g_array_append_val(
                endings, ((Ending){replay_exits(replayed) ? last.end : last.start, replayed}));
    }
    g_array_sort(endings, compare_endings);
    return endings;
}

/* The last ending within `span`, or NULL. */
static const Ending *ending_in(const GArray *endings, Span span)
{
    const Ending *all = (const Ending *)endings->data;
    uint32_t after = PARTITION_POINT(i, endings->len, all[i].time < span.end);
    return after && all[after - 1].time >= span.start ? &all[after - 1] : NULL;
}

/* The thread that this one wakes next, if that went to sleep during its last sleep. */
static Ending idle_worker(const Search *search)
{
    Span last = search->series.last;
    if (search->point == search->point_count)
        return (Ending){0};
    const SyncPoint *point = &g_array_index(search->replayed->points, SyncPoint, search->point);
    int64_t since = point->time - point->slept;
    if (!point->is_wakeup || since < last.start || since >= last.end ||
        point->time - last.end > last.end - last.start)
        return (Ending){0};
    const ChannelKey *channel = record_set_at(&search->deps->channels, point->action.channel);
    ReplayThread *worker = search->deps->by_id[channel->sleeper];
    return (Ending){since, worker->in_query ? worker : NULL};
}

static void add_poll_loop(Search *search, Span loop)
{
    ReplayThread *replayed = search->replayed;
    search->deps->rule_ns[RULE_POLL_LOOP] += loop.end - loop.start;
    if (!replayed->poll_loops)
        replayed->poll_loops = g_array_new(false, false, sizeof(Span));
    g_array_append_val(replayed->poll_loops, loop);
}

/* A thread that sleeps in the same place is doing the same job, and so ends at a like time. */
static bool also_sleeps_in(const WaitGraph *graph, ThreadId thread, StackId stack)
{
    uint32_t count = history_count(graph_history(graph), thread);
    for (uint32_t index = count - MIN(count, NEARBY_INTERVALS); stack && index < count; index++) {
        Interval wait = graph_interval(graph, thread, index);
        if (wait.wake == WAKE_TIMER && wait.stack == stack)
            return true;
    }
    return false;
}

static void close_series(Search *search)
{
    Series series = search->series;
    if (series.count < MIN_UNNAMED_SLEEPS)
        return;
    /* That it stopped within a period of another thread's end is unlikely to be chance. */
    const Ending *ending = ending_in(search->endings, series.last);
    Ending awaited = ending ? *ending : idle_worker(search);
    if (awaited.replayed && awaited.replayed != search->replayed &&
        !also_sleeps_in(search->deps->graph, awaited.replayed->thread->id, series.stack)) {
        add_poll_loop(search, (Span){series.start, series.last.start});
        deps_tie(search->deps, awaited.replayed, awaited.time, search->replayed, awaited.time,
                 IN_ALL);
    }
}

static bool continues_series(const Search *search, const Interval *wait, int64_t work)
{
    Span last = search->series.last;
    const SyncPoint *points = (const SyncPoint *)search->replayed->points->data;
    return search->series.count && work * LOOK_PART <= last.end - last.start &&
           (search->point == search->point_count || points[search->point].time > wait->start);
}

/* Takes over a sleep that polled_child.c has explained. */
static bool polls_child(Search *search, const Interval *wait, uint32_t index)
{
    Dependencies *deps = search->deps;
    Stretch sleep = graph_stretch(deps->graph, wait->thread, index, wait->start, NULL);
    ReplayThread *child = sleep.cause.rule == RULE_POLL_LOOP ? deps->by_id[sleep.waker] : NULL;
    if (!child || !replay_exits(child))
        return false;
    if (child != search->polled)
        deps_tie(deps, child, child->thread->end, search->replayed, child->thread->end, IN_ALL);
    search->polled = child;
    if (wait->end <= child->thread->end)
        add_poll_loop(search, (Span){wait->start, wait->end});
    return true;
}

static void find_poll_loops(Search *search)
{
    ReplayThread *replayed = search->replayed;
    const HistorySlice *slice = (HistorySlice *)replayed->slices->data;
    int64_t work = 0;
    for (uint32_t index = slice->first; index <= slice->last; index++) {
        Interval wait = slice_interval(search->deps, replayed, slice, index);
        if (wait.state == STATE_RUNNING)
            work += wait.end - wait.start;
        if (!interval_is_off_queue(&wait))
            continue;
        if (wait.wake == WAKE_TIMER && polls_child(search, &wait, index)) {
            search->series = (Series){0};
            continue;
        }
        bool continues = continues_series(search, &wait, work);
        WaitKind kind = graph_site(search->deps->graph, wait.site).kind;
        bool can_be_ended = kind == WAIT_CONDITION || kind == WAIT_POLL;
        if (!continues || wait.wake != WAKE_TIMER) {
            if (continues && search->series.are_timeouts && can_be_ended &&
                deps_follows(search->deps, &wait))
                add_poll_loop(search, (Span){search->series.start, search->series.last.end});
            else
                close_series(search);
            search->series = (Series){wait.start, .are_timeouts = true};
        }
        if (wait.wake == WAKE_TIMER) {
            search->series.last = (Span){wait.start, wait.end};
            search->series.count++;
            search->series.stack = wait.stack;
            search->series.are_timeouts &= can_be_ended;
        }
        while (search->point < search->point_count &&
               g_array_index(replayed->points, SyncPoint, search->point).time <= wait.end)
            search->point++;
        work = 0;
    }
    close_series(search);
}

bool graph_may_be_polling(const WaitGraph *graph, ThreadId thread, uint32_t index)
{
    Interval sleep = graph_interval(graph, thread, index);
    int64_t length = sleep.end - sleep.start;
    uint32_t end = MIN(index + SLEEP_SPACING + 1, history_count(graph_history(graph), thread));
    for (uint32_t i = index - MIN(index, SLEEP_SPACING); sleep.wake == WAKE_TIMER && i < end; i++) {
        Interval near = graph_interval(graph, thread, i);
        int64_t work = MAX(near.start - sleep.end, sleep.start - near.end);
        if (i != index && near.wake == WAKE_TIMER && work * LOOK_PART <= length &&
            ABS(near.end - near.start - length) <= length / 100 * LIKE_LENGTH_PERCENT)
            return true;
    }
    return false;
}

void infer_poll_loops(Dependencies *deps)
{
    g_autoptr(GArray) endings = find_endings(deps);
    for (uint32_t i = 0; i < deps->threads->len; i++) {
        ReplayThread *replayed = deps->threads->pdata[i];
        if (!replayed->in_query || !replayed->outside_waits)
            continue;
        sort_sync_points(replayed);
        Search search = {deps, endings, replayed, .point_count = replayed->points->len};
        if (replayed->thread->role == ROLE_MONITOR)
            add_poll_loop(&search, replay_span(replayed));
        else
            find_poll_loops(&search);
    }
}
