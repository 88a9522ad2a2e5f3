#include "query/requests/server.h"

#include "event/sockets.h"

enum {
    /* A server's requests come to at least this part of its activity. */
    REQUESTS_PART = 10,
    /* An idle one is active, or held up, for less than this part of the time. */
    IDLE_PART = 20,
    /* Fewer bursts than this say too little of what a thread is for. */
    MIN_BURSTS = 20,
    CLIENTS_SAMPLED = 1000,
};

/* Summed over the focus's threads, but for `listening`. */
typedef struct {
    int64_t active;
    int64_t held_up;   /* by a lock, a limit, or a file, pipe or peer of its own choosing */
    int64_t listening; /* the most that one thread spent in poll or accept */
} Activity;

static void add_waits(const WaitGraph *graph, ThreadId thread, Activity *activity)
{
    const History *history = graph_history(graph);
    int64_t listening = 0;
    for (uint32_t i = 0; i < history_count(history, thread); i++) {
        Interval wait = history_interval(history, thread, i);
        WaitKind kind = graph_site(graph, wait.site).kind;
        int64_t ns = wait.state == STATE_SLEEP ? wait.end - wait.start : 0;
        /* A poll that times out names its one connection, if it has just one: the silent peer. */
        bool awaits_peer = kind == WAIT_POLL && wait.wake == WAKE_TIMER &&
                           is_peer(graph_resource(graph, wait.site));
        if (kind == WAIT_LOCK || kind == WAIT_LIMIT || kind == WAIT_STOPPED || kind == WAIT_WRITE ||
            kind == WAIT_CONNECT || awaits_peer)
            activity->held_up += MIN(ns, MAX_TIME - activity->held_up);
        else if (kind == WAIT_POLL || kind == WAIT_ACCEPT)
            listening += ns;
    }
    activity->listening = MAX(activity->listening, listening);
    /* On a busy machine an idle loop's ticks wait for a CPU, and hold nobody up. */
    const Thread *own = model_thread(graph_model(graph), thread);
    if (listening > own->ns[STATE_RUNNABLE] + own->ns[STATE_PREEMPTED])
        activity->active -= own->ns[STATE_RUNNABLE] + own->ns[STATE_PREEMPTED];
}

static Activity activity_of(const WaitGraph *graph, const Focus *focus, bool with_waits)
{
    Activity activity = {0};
    for (guint i = 0; i < focus->threads->len; i++) {
        const Thread *thread =
            model_thread(graph_model(graph), g_array_index(focus->threads, ThreadId, i));
        activity.active += MIN(thread_active_ns(thread), MAX_TIME - activity.active);
        if (with_waits)
            add_waits(graph, thread->id, &activity);
    }
    return activity;
}

/* A test or a benchmark that runs both ends is a program like any other. */
static bool clients_are_inside(const RequestSet *set, const Focus *focus)
{
    int inside = 0;
    for (guint i = 0; i < set->requests->len; i += 1 + set->requests->len / CLIENTS_SAMPLED) {
        Interval wait;
        if (request_woke_reader(set->graph, request_at(set, i), &wait))
            inside += wait.wake == WAKE_THREAD && focus_contains(focus, wait.other) ? 1 : -1;
    }
    return inside > 0 || (inside == 0 && model_thread(graph_model(set->graph), focus->root)->born);
}

static bool is_mostly_serving(const RequestSet *set, const Focus *focus)
{
    int64_t serving = 0, active = activity_of(set->graph, focus, false).active;
    for (guint i = 0; i < set->requests->len && serving < active / REQUESTS_PART; i++)
        serving += request_ns(request_at(set, i));
    return serving >= active / REQUESTS_PART || active < (focus->end - focus->start) / IDLE_PART;
}

static bool has_pending(const RequestSet *set)
{
    for (guint i = 0; i < set->endpoints->len; i++) {
        if (g_array_index(set->endpoints, Endpoint, i).pending)
            return true;
    }
    return false;
}

RequestSet *server_requests(const WaitGraph *graph, const RequestLog *log, const Focus *focus)
{
    const Model *model = graph_model(graph);
    const Thread *root = model_thread(model, focus->root);
    int64_t elapsed = focus->end - focus->start;
    if (focus->is_vm || focus->extent != EXTENT_ALL)
        return NULL;
    g_autoptr(RequestSet) set = requests_from_sockets(graph, log, focus);
    if (set->requests->len)
        return !clients_are_inside(set, focus) && is_mostly_serving(set, focus)
                   ? g_steal_pointer(&set)
                   : NULL;
    if (root->exited || wait_site_count(model_trace(model)->resources) < 2)
        return NULL;
    Activity activity = activity_of(graph, focus, true);
    bool is_marked = trace_marks_requests(model_trace(model));
    if (is_marked && has_pending(set))
        return g_steal_pointer(&set);
    if (activity.listening <= elapsed / 2)
        return NULL;
    if (!is_marked) {
        request_set_free(set);
        set = requests_from_bursts(graph, focus);
        if (set->requests->len)
            return set->requests->len >= MIN_BURSTS && !root->born ? g_steal_pointer(&set) : NULL;
    }
    bool is_idle = activity.active < elapsed / IDLE_PART && activity.held_up < elapsed / IDLE_PART;
    return is_idle ? g_steal_pointer(&set) : NULL;
}

RequestSet *requests_to_explain(const WaitGraph *graph, const RequestLog *log, const Focus *focus,
                                const Focus *recorded, GError **error)
{
    g_autoptr(RequestSet) marked = requests_from_sockets(graph, log, focus);
    if (marked->requests->len || has_pending(marked))
        return g_steal_pointer(&marked);
    const Focus *server = focus ? focus : recorded;
    bool is_marked = trace_marks_requests(model_trace(graph_model(graph)));
    g_autoptr(RequestSet) bursts =
        server && !server->is_vm && !is_marked ? requests_from_bursts(graph, server) : NULL;
    if (bursts && bursts->requests->len >= (focus ? 1 : MIN_BURSTS))
        return g_steal_pointer(&bursts);
    RequestSet *of_idle_server = server ? server_requests(graph, log, server) : NULL;
    if (!of_idle_server)
        g_set_error(
            error, WHYWAIT_ERROR, ERROR_FAILED,
            "the trace shows no requests%s. Record the server itself, while it is under load:\n"
            "whywait record -p PID -d 10%s",
            focus ? " to that focus" : "",
            is_marked || focus
                ? ""
                : "\nor name its threads with --focus, to take their bursts of work as requests"
                  "\nor take the spans that it marks, such as an app's frames, with --span");
    return of_idle_server;
}

typedef struct {
    const Request *request;
    int64_t since; /* from when it was the oldest */
} OldestRequest;

static int64_t add_if_oldest(GArray *oldest, const Request *request, int64_t covered, int64_t end)
{
    if (request->end <= covered || request->end > end)
        return covered;
    g_array_append_vals(oldest, (&(OldestRequest){request, MAX(covered, request->start)}), 1);
    return request->end;
}

static void add_idleness(Blame *blame, const Focus *focus, Span span)
{
    Cause idle = {label_name(LABEL_WAITING_FOR_WORK), CAUSE_TIMER, .thread = NO_THREAD};
    blame_add_step(blame, &(PathStep){span, focus->root, idle});
}

Blame *server_blame(const RequestSet *set, const Focus *focus, BlameDetail detail)
{
    g_autoptr(GArray) oldest = g_array_new(false, false, sizeof(OldestRequest));
    int64_t covered = focus->start;
    for (guint i = 0; i < set->requests->len; i++)
        covered = add_if_oldest(oldest, request_at(set, i), covered, focus->end);
    for (guint i = 0; !set->requests->len && i < set->endpoints->len; i++) {
        const Endpoint *endpoint = &g_array_index(set->endpoints, Endpoint, i);
        if (endpoint->pending && endpoint->oldest_pending.reader != NO_THREAD)
            covered = add_if_oldest(oldest, &endpoint->oldest_pending, covered, focus->end);
    }
    g_autoptr(RequestWalker) walker = request_walker_new(set);
    Blame *blame = blame_new(set->graph, detail);
    int64_t now = focus->end;
    for (guint i = oldest->len; i-- > 0;) {
        const OldestRequest *one = &g_array_index(oldest, OldestRequest, i);
        add_idleness(blame, focus, (Span){one->request->end, now});
        request_walk(walker, one->request, one->since, blame_visitor(blame));
        now = one->since;
    }
    add_idleness(blame, focus, (Span){focus->start, now});
    blame_finish(blame);
    return blame;
}
