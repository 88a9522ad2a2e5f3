#include "query/path.h"

#include "base/intern.h"
#include "graph/infer/event_loop.h"

enum { MAX_IDLE_HOPS = 256 }; /* more than this at one instant is a cycle, which ties can make */

/* A thread that the walk has moved to because the one below it waited for it. */
typedef struct {
    ThreadId thread;
    FollowedWait wait; /* its `waiter` is NO_THREAD if the walk came here for another reason */
    int64_t entered;
    int64_t needed; /* when that wait began; before it, this thread is followed on trust */
    int64_t floor;  /* the walk goes back to the threads below here at the latest */
    uint32_t via;   /* the depth, plus one, of the link whose wait says most; or 0 */
    RuleId rule;    /* that being here rests on */
    bool for_io;
    bool is_joined;          /* its exit was waited for, and it was not told to stop */
    bool slept_while_needed; /* so its sleeps are no polling for the waiter's work */
    bool is_nested;          /* in a wait for the same resource, which counts this time already */
} Link;

typedef struct {
    uint64_t walk;      /* the rest is valid only in this one */
    uint32_t remaining; /* its intervals from here on are behind the walk */
    uint32_t depth;     /* in the chain, plus one; 0 if it is not there */
    bool in_query;
} Visit;

struct PathWalker {
    const WaitGraph *graph;
    const Model *model;
    const History *history;
    Visit *visits;  /* by thread */
    uint32_t *near; /* by CPU */
    GArray *chain;  /* Link */
    GArray *by_end; /* the query's threads that may yet be needed to go on from */
    uint64_t walks;

    const Query *query;
    PathVisitor visitor;
    int64_t now; /* only ever moves back */
    uint32_t idle_hops;
    bool stopped;
    ThreadId stand_in;
    int64_t stand_in_ns;
};

#define NO_WAIT ((FollowedWait){NO_THREAD})

static Visit *visit_of(const PathWalker *walker, ThreadId thread)
{
    Visit *visit = &walker->visits[thread];
    if (visit->walk != walker->walks)
        *visit = (Visit){walker->walks, .remaining = UINT32_MAX};
    return visit;
}

static bool in_query(const PathWalker *walker, ThreadId thread)
{
    return thread != NO_THREAD && visit_of(walker, thread)->in_query;
}

static Link *link_at(const PathWalker *walker, uint32_t depth)
{
    return &g_array_index(walker->chain, Link, depth);
}

static Link *top(const PathWalker *walker)
{
    return link_at(walker, walker->chain->len - 1);
}

static void shorten_chain(PathWalker *walker, uint32_t length)
{
    for (uint32_t depth = length; depth < walker->chain->len; depth++) {
        const Link *link = link_at(walker, depth);
        int64_t ns = link->entered - MAX(link->needed, walker->now);
        visit_of(walker, link->thread)->depth = 0;
        if (walker->visitor.wait && link->wait.waiter != NO_THREAD && ns > 0 && !link->is_nested)
            walker->visitor.wait(walker->visitor.data, &link->wait, ns);
    }
    g_array_set_size(walker->chain, length);
}

/* Of the links up to `length`, the one whose wait says most and has not been left behind. */
static uint32_t active_via(const PathWalker *walker, uint32_t length)
{
    uint32_t via = length ? link_at(walker, length - 1)->via : 0;
    while (via && link_at(walker, via - 1)->needed >= walker->now)
        via = via > 1 ? link_at(walker, via - 2)->via : 0;
    if (length)
        link_at(walker, length - 1)->via = via;
    return via;
}

static int telling_rank(const PathWalker *walker, WaitSiteId id)
{
    WaitSite site = graph_site(walker->graph, id);
    if (site.kind == WAIT_LOCK)
        return 3;
    if (!site.resource || site.kind == WAIT_CONDITION)
        return 0;
    return site.kind == WAIT_CHILD ? 1 : 2;
}

/* A thread is in the chain once, so the chain is never longer than there are threads. */
static void move_to(PathWalker *walker, Link link)
{
    Visit *visit = visit_of(walker, link.thread);
    walker->idle_hops++;
    if (visit->depth) {
        shorten_chain(walker, visit->depth);
        return;
    }
    link.entered = walker->now;
    link.via = active_via(walker, walker->chain->len);
    int rank = link.wait.site ? telling_rank(walker, link.wait.site) : 0;
    link.is_nested =
        rank && link.via &&
        graph_resource(walker->graph, link.wait.site).name ==
            graph_resource(walker->graph, link_at(walker, link.via - 1)->wait.site).name;
    if (rank &&
        (!link.via || rank >= telling_rank(walker, link_at(walker, link.via - 1)->wait.site)))
        link.via = walker->chain->len + 1;
    g_array_append_val(walker->chain, link);
    visit->depth = walker->chain->len;
}

static void add_to_chain(const PathWalker *walker, Chain *chain, ThreadId thread)
{
    const char *name = thread_name_at(model_thread(walker->model, thread), walker->now - 1);
    if (chain->length == 0 || chain->names[chain->length - 1] != name)
        chain->names[chain->length++] = name;
}

void path_chain(const PathStep *step, Chain *chain)
{
    enum { ENDS = MAX_CHAIN / 2 - 1 };
    const PathWalker *walker = step->walker;
    uint32_t length = walker->chain->len;
    chain->length = 0;
    if (in_query(walker, model_thread(walker->model, link_at(walker, 0)->thread)->parent))
        add_to_chain(walker, chain, walker->query->root);
    for (uint32_t depth = 0; depth < length; depth++) {
        if (depth == ENDS && length > 2 * ENDS) {
            chain->names[chain->length++] = intern_string("...");
            depth = length - ENDS;
        }
        if (depth == 0 || depth + 1 == length || link_at(walker, depth + 1)->needed < walker->now)
            add_to_chain(walker, chain, link_at(walker, depth)->thread);
    }
}

/* Gives the time back to `since` to a cause. */
static void charge_via(PathWalker *walker, Cause cause, int64_t since, const FollowedWait *via)
{
    if (since >= walker->now)
        return;
    const Link *link = top(walker);
    PathStep step = {.span = {since, walker->now},
                     .thread = link->thread,
                     .cause = cause,
                     .via = via,
                     .walker = walker};
    if (cause.rule == RULE_NONE && walker->now > link->needed)
        step.cause.rule = link->rule;
    walker->visitor.step(walker->visitor.data, &step);
    walker->now = since;
    walker->idle_hops = 0;
}

static void charge(PathWalker *walker, Cause cause, int64_t since)
{
    uint32_t via = active_via(walker, walker->chain->len);
    charge_via(walker, cause, since, via ? &link_at(walker, via - 1)->wait : NULL);
}

/* Where the trace cannot tell what a lock's holder did, the lock is all that there is to name. */
static void charge_unknown(PathWalker *walker, Cause cause, int64_t since)
{
    const FollowedWait *wait = &top(walker)->wait;
    if (graph_site(walker->graph, wait->site).kind == WAIT_LOCK) {
        Interval lock = {.thread = wait->waiter, .stack = wait->stack, .site = wait->site};
        cause = graph_wait_cause(walker->graph, &lock);
    }
    charge(walker, cause, since);
}

/* Finds the thread's interval that holds the moment before `now`, or else its last before that. */
static bool find_interval(PathWalker *walker, ThreadId thread, uint32_t *index, Span *span)
{
    Visit *visit = visit_of(walker, thread);
    visit->remaining = history_count_before(walker->history, thread, walker->now, visit->remaining);
    if (!visit->remaining)
        return false;
    *index = visit->remaining - 1;
    *span = history_span(walker->history, thread, *index);
    return true;
}

/* All of a child's waits delay its exit, unless it was polling for work in its parent's memory. */
static bool delays_exit(const PathWalker *walker, const Link *child, uint32_t index)
{
    int32_t pid = model_thread(walker->model, child->thread)->pid;
    return child->is_joined && (child->slept_while_needed ||
                                pid != model_thread(walker->model, child->wait.waiter)->pid ||
                                !graph_may_be_polling(walker->graph, child->thread, index));
}

/* Whether to stay with a waker in the time before it was waited for. One that wakes on a timer or
 * for outsiders may only have been looking for work. */
static bool stays(const PathWalker *walker, const Stretch *stretch, uint32_t index)
{
    const Link *link = top(walker);
    bool idled = stretch->whole.end <= link->needed && stretch->state == STATE_SLEEP &&
                 stretch->wake != WAKE_DISK && !in_query(walker, stretch->waker) &&
                 !delays_exit(walker, link, index);
    return !idled && stretch->state != STATE_UNKNOWN;
}

static RuleId rule_of_edge(const PathWalker *walker, const Stretch *wait)
{
    const Link *sleeper = top(walker);
    if (wait->flags & INTERVAL_GUESSED_WAKER && in_query(walker, sleeper->thread) &&
        !in_query(walker, wait->waker))
        return RULE_UNFLAGGED_WAKER;
    if (sleeper->rule != RULE_NONE && walker->now > sleeper->needed)
        return sleeper->rule;
    if (wait->tags & (TAG_STOPPING | TAG_CHANCE))
        return wait->tags & TAG_STOPPING ? RULE_STOP_REQUEST : RULE_CHANCE_WAIT;
    return wait->cause.rule;
}

static void follow_waker(PathWalker *walker, const Stretch *wait)
{
    const Link *sleeper = top(walker);
    bool inside = in_query(walker, wait->waker) && in_query(walker, sleeper->thread);
    bool depends = inside && wait->cause.kind != CAUSE_LOCK &&
                   !(wait->tags & (TAG_CHANCE | TAG_STOPPING | TAG_REPEATED));
    int64_t needed = inside ? wait->whole.start
                            : graph_queued_since(walker->graph, sleeper->thread, wait->whole,
                                                 wait->cause.site, wait->waker);
    move_to(walker, (Link){.thread = wait->waker,
                           .wait = {sleeper->thread, wait->waker, wait->cause.site,
                                    wait->cause.stack, wait->waker_stack},
                           .needed = needed,
                           .floor = depends ? sleeper->floor : MAX(sleeper->floor, needed),
                           .rule = rule_of_edge(walker, wait),
                           .for_io = !inside && (sleeper->for_io || wait->flags & INTERVAL_IOWAIT),
                           .is_joined = depends && wait->tags & TAG_EXIT});
}

static void charge_locked_sleep(PathWalker *walker, const LockedSleep *sleep, Cause cause,
                                int64_t since)
{
    FollowedWait lock = {sleep->wait.thread, sleep->holder, sleep->wait.site, sleep->wait.stack};
    if (walker->visitor.wait)
        walker->visitor.wait(walker->visitor.data, &lock, walker->now - since);
    cause.rule = RULE_EVENT_LOOP;
    charge_via(walker, cause, since, &lock);
}

static void explain(PathWalker *walker, const Stretch *stretch, uint32_t index, int64_t since)
{
    Cause cause = stretch->cause;
    const LockedSleep *locked = cause.kind == CAUSE_TIMER
                                    ? graph_locked_sleep(walker->graph, top(walker)->thread, index)
                                    : NULL;
    if (locked) {
        charge_locked_sleep(walker, locked, cause, since);
        return;
    }
    if (stretch->waker != NO_THREAD && walker->idle_hops < MAX_IDLE_HOPS) {
        follow_waker(walker, stretch);
        return;
    }
    /* The worker that finishes a request may have been asleep for reasons of its own. */
    if (top(walker)->for_io && stretch->state >= STATE_SLEEP && !(stretch->flags & INTERVAL_GAP) &&
        (cause.kind == CAUSE_TIMER || cause.kind == CAUSE_INTERRUPT || cause.kind == CAUSE_UNKNOWN))
        cause = (Cause){label_name(LABEL_UNNAMED), CAUSE_DISK, RULE_IO_HELPER, top(walker)->thread};
    (cause.kind == CAUSE_UNKNOWN ? charge_unknown : charge)(walker, cause, since);
}

/* The query's thread that ended last among those that began before `now`; or NO_THREAD. */
static ThreadId latest_thread(PathWalker *walker)
{
    for (GArray *threads = walker->by_end; threads->len;
         g_array_set_size(threads, threads->len - 1)) {
        ThreadId id = g_array_index(threads, ThreadId, threads->len - 1);
        if (model_thread(walker->model, id)->start < walker->now)
            return id;
    }
    return NO_THREAD;
}

/* The walk has run out of the query's threads: it goes on from another of them. */
static void restart(PathWalker *walker, ThreadId parent)
{
    ThreadId next = latest_thread(walker);
    int64_t start = walker->query->span.start;
    int64_t resume = next == NO_THREAD ? start : MAX(start, model_thread(walker->model, next)->end);
    if (next == NO_THREAD && parent != NO_THREAD) {
        next = parent;
        resume = walker->now;
    }
    if (next == NO_THREAD || (resume < walker->now && parent == NO_THREAD))
        charge(walker, cause_unknown(LABEL_NOT_STARTED), resume);
    if (next == NO_THREAD)
        return;
    shorten_chain(walker, 0);
    move_to(walker, (Link){next, NO_WAIT, .needed = start, .floor = start});
    if (resume < walker->now)
        move_to(walker, (Link){parent, NO_WAIT, .needed = resume, .floor = resume});
}

/* The thread on top has no history before `now`. */
static void pass_birth(PathWalker *walker)
{
    Link *link = top(walker);
    ThreadId parent = model_thread(walker->model, link->thread)->parent;
    uint32_t length = walker->chain->len;
    bool parent_inside = in_query(walker, parent);
    if (length == 1 && !parent_inside) {
        restart(walker, parent);
    } else if (!parent_inside && (parent == NO_THREAD || walker->now <= link->needed)) {
        charge_unknown(walker, cause_unknown(LABEL_WAKER_NOT_TRACED),
                       MAX(link->needed, link->floor));
        shorten_chain(walker, length - 1);
    } else if (visit_of(walker, parent)->depth) {
        walker->idle_hops++;
        shorten_chain(walker, visit_of(walker, parent)->depth);
    } else {
        visit_of(walker, link->thread)->depth = 0;
        visit_of(walker, parent)->depth = length;
        link->thread = parent;
        link->floor = parent_inside ? link->floor : MAX(link->floor, link->needed);
    }
}

static bool is_told_to_stop(const PathWalker *walker, const Stretch *stretch, uint32_t index)
{
    if (!walker->visitor.stops_at || stretch->state != STATE_SLEEP)
        return false;
    uint32_t via = active_via(walker, walker->chain->len);
    return !(via &&
             graph_site(walker->graph, link_at(walker, via - 1)->wait.site).kind == WAIT_LOCK) &&
           walker->visitor.stops_at(walker->visitor.data, top(walker)->thread, index);
}

static void take_step(PathWalker *walker)
{
    Link *link = top(walker);
    uint32_t index;
    Span interval;
    if (walker->now <= link->floor) {
        shorten_chain(walker, walker->chain->len - 1);
        return;
    }
    if (!find_interval(walker, link->thread, &index, &interval)) {
        pass_birth(walker);
        return;
    }
    Stretch stretch = graph_stretch(walker->graph, link->thread, index,
                                    MIN(walker->now, interval.end) - 1, walker->near);
    if (walker->now <= link->needed && walker->idle_hops < MAX_IDLE_HOPS &&
        !stays(walker, &stretch, index)) {
        shorten_chain(walker, walker->chain->len - 1);
        return;
    }
    walker->stopped = is_told_to_stop(walker, &stretch, index);
    if (walker->stopped)
        return;
    link->slept_while_needed |= stretch.wake == WAKE_TIMER && stretch.whole.start > link->needed;
    int64_t since = MAX(link->floor, walker->now > link->needed ? link->needed : 0);
    if (interval.end < walker->now)
        charge_unknown(walker, cause_unknown(LABEL_WAKER_NOT_TRACED), MAX(since, interval.end));
    else
        explain(walker, &stretch, index, MAX(since, stretch.span.start));
}

static int64_t active_within(const History *history, ThreadId thread, Span span)
{
    int64_t ns = 0;
    for (uint32_t i = history_count_before(history, thread, span.end, UINT32_MAX); i-- > 0;) {
        Interval interval = history_interval(history, thread, i);
        if (interval.end <= span.start)
            break;
        if (interval.state != STATE_SLEEP && interval.state != STATE_UNKNOWN)
            ns += MIN(interval.end, span.end) - MAX(interval.start, span.start);
    }
    return ns;
}

/* A program that outlives the trace has no end to walk back from, and its first thread is often
 * only waiting for the rest. Its busiest thread stands in. */
static void follow_busiest(PathWalker *walker)
{
    ThreadId first = top(walker)->thread;
    uint32_t index;
    Span rest;
    if (!find_interval(walker, first, &index, &rest))
        return;
    Interval last = history_interval(walker->history, first, index);
    if (!(last.flags & INTERVAL_OPEN_END) || last.state != STATE_SLEEP)
        return;
    rest = (Span){MAX(rest.start, walker->query->span.start), walker->now};
    ThreadId busiest = first;
    int64_t most = 0;
    for (guint i = 0; i < walker->by_end->len; i++) {
        const Thread *thread =
            model_thread(walker->model, g_array_index(walker->by_end, ThreadId, i));
        int64_t ns = thread->end >= walker->now && thread->role != ROLE_MONITOR
                         ? active_within(walker->history, thread->id, rest)
                         : 0;
        if (ns > most) {
            most = ns;
            busiest = thread->id;
        }
    }
    if (busiest == first)
        return;
    move_to(walker, (Link){busiest, NO_WAIT, .needed = rest.start, .floor = rest.start,
                           .rule = RULE_BUSIEST_THREAD});
    walker->stand_in = busiest;
    walker->stand_in_ns = rest.end - rest.start;
}

static int by_end_then_root(const void *a, const void *b, void *data)
{
    const PathWalker *walker = data;
    const Thread *left = model_thread(walker->model, *(const ThreadId *)a);
    const Thread *right = model_thread(walker->model, *(const ThreadId *)b);
    int64_t left_end = MIN(left->end, walker->query->span.end);
    int64_t right_end = MIN(right->end, walker->query->span.end);
    if (left_end != right_end)
        return left_end < right_end ? -1 : 1;
    return (left->id == walker->query->root) - (right->id == walker->query->root);
}

/* A thread that its process's exit killed often ends last, and says nothing of why that was late.
 */
static void pass_over_killed(PathWalker *walker)
{
    ThreadId last = top(walker)->thread;
    const Thread *thread = model_thread(walker->model, last);
    const Thread *root = model_thread(walker->model, walker->query->root);
    if (!graph_was_killed(walker->graph, last) || thread->pid != root->tid ||
        root->end >= walker->now)
        return;
    int64_t start = walker->query->span.start;
    shorten_chain(walker, 0);
    move_to(walker, (Link){root->id, NO_WAIT, .needed = start, .floor = start});
    move_to(walker, (Link){last, NO_WAIT, .needed = root->end, .floor = MAX(root->end, start),
                           .rule = RULE_STOP_REQUEST});
}

void path_walk(PathWalker *walker, const Query *query, PathVisitor visitor)
{
    walker->walks++;
    walker->query = query;
    walker->visitor = visitor;
    walker->now = query->span.end;
    walker->idle_hops = 0;
    walker->stopped = false;
    walker->stand_in = NO_THREAD;
    g_array_set_size(walker->by_end, 0);
    for (uint32_t i = 0; i < query->count; i++) {
        visit_of(walker, query->threads[i])->in_query = true;
        if (history_count(walker->history, query->threads[i]))
            g_array_append_val(walker->by_end, query->threads[i]);
    }
    g_array_sort_with_data(walker->by_end, by_end_then_root, walker);

    int64_t start = query->span.start;
    move_to(walker, (Link){query->root, NO_WAIT, .needed = start, .floor = start});
    restart(walker, NO_THREAD);
    pass_over_killed(walker);
    follow_busiest(walker);
    while (walker->now > start && !walker->stopped)
        take_step(walker);
    shorten_chain(walker, 0);
}

ThreadId path_stand_in(const PathWalker *walker, int64_t *ns)
{
    *ns = walker->stand_in_ns;
    return walker->stand_in;
}

PathWalker *path_walker_new(const WaitGraph *graph)
{
    const Model *model = graph_model(graph);
    PathWalker *walker = g_new(PathWalker, 1);
    *walker = (PathWalker){.graph = graph,
                           .model = model,
                           .history = graph_history(graph),
                           .visits = g_new0(Visit, model_thread_count(model)),
                           .near = g_new0(uint32_t, model_trace(model)->cpus),
                           .chain = g_array_new(false, false, sizeof(Link)),
                           .by_end = g_array_new(false, false, sizeof(ThreadId))};
    return walker;
}

void path_walker_free(PathWalker *walker)
{
    g_free(walker->visits);
    g_free(walker->near);
    g_array_unref(walker->chain);
    g_array_unref(walker->by_end);
    g_free(walker);
}
