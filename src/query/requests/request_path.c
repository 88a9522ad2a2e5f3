#include "query/requests/request_path.h"

#include "base/compare.h"
#include "base/search.h"
#include "base/units.h"
#include "event/sockets.h"
#include "query/requests/loop_workers.h"

/* The kernel wakes a reader straight after it has queued the data. */
#define LONGEST_DELIVERY (100 * MICROSECOND)
/* A larger reply may fill the socket's buffer, and so wait for its own client. */
enum { SMALL_REPLY = 64 << 10 };

struct RequestWalker {
    const RequestSet *set;
    const WaitGraph *graph;
    const History *history;
    PathWalker *paths;
    GPtrArray *served; /* by thread: the times of its reads and replies, or NULL */
    LoopWorkers *workers;

    /* Of the walk under way. */
    const Request *request;
    PathVisitor visitor;
    uint64_t steps;
    int64_t now;   /* only ever moves back */
    int64_t since; /* where it ends */
    int64_t woken; /* the step that begins here is stretched back to `since` */
    const FollowedWait *call;
    RuleId rule;
    /* The latest of the loop's polls that was for this request, since its last call. Its `thread`
     * is NO_THREAD if there was none. */
    Interval resumer;
    ThreadId next_waker;  /* of the last such poll that the walk has passed, or NO_THREAD */
    bool is_after_timer;  /* MARK_AFTER_TIMER, until the walk has passed the writer's last poll */
    PathStep stint;       /* the last step's thread, and for how long the walk has been with it */
    Interval stop;        /* the poll at which follow_to_loop() has stopped, */
    const Call *answered; /* and the call whose answer ended it, or NULL */
};

static void note_service(RequestWalker *walker, ThreadId thread, int64_t time)
{
    if (thread == NO_THREAD)
        return;
    void **times = &walker->served->pdata[thread];
    *times = *times ? *times : g_array_new(false, false, sizeof(int64_t));
    g_array_append_val(*times, time);
}

static void free_times(void *times)
{
    if (times)
        g_array_unref(times);
}

RequestWalker *request_walker_new(const RequestSet *set)
{
    RequestWalker *walker = g_new(RequestWalker, 1);
    *walker =
        (RequestWalker){set, set->graph, graph_history(set->graph), path_walker_new(set->graph),
                        g_ptr_array_new_with_free_func(free_times)};
    g_ptr_array_set_size(walker->served, (int)model_thread_count(graph_model(set->graph)));
    for (guint i = 0; set->log && i < set->requests->len; i++) {
        const Request *request = request_at(set, i);
        note_service(walker, request->reader, request->read);
        note_service(walker, request->writer, request->end);
    }
    for (guint i = 0; i < walker->served->len; i++) {
        if (walker->served->pdata[i])
            g_array_sort(walker->served->pdata[i], compare_times);
    }
    walker->workers = loop_workers_new(set->graph, walker->served);
    return walker;
}

void request_walker_free(RequestWalker *walker)
{
    path_walker_free(walker->paths);
    g_ptr_array_unref(walker->served);
    loop_workers_free(walker->workers);
    g_free(walker);
}

/* Whether the thread read a request or wrote a reply strictly within the span. */
static bool served_within(const RequestWalker *walker, ThreadId thread, Span span)
{
    const GArray *all = walker->served->pdata[thread];
    if (!all)
        return false;
    const int64_t *times = (const int64_t *)all->data;
    uint32_t next = PARTITION_POINT(i, all->len, times[i] <= span.start);
    return next < all->len && times[next] < span.end;
}

static Cause peer_cause(const RequestWalker *walker, const FollowedWait *call)
{
    const Thread *caller = model_thread(graph_model(walker->graph), call->waiter);
    return (Cause){caller->name, CAUSE_NETWORK, .thread = call->waiter, .site = call->site};
}

static void pass_step(void *data, const PathStep *given)
{
    RequestWalker *walker = data;
    PathStep step = *given;
    const FollowedWait *call = walker->call;
    if (step.span.start == walker->woken)
        step.span.start = walker->since;
    /* Whatever else is unknown, the answer had not come. */
    if (call && step.cause.kind == CAUSE_UNKNOWN)
        step.cause = peer_cause(walker, call);
    else if (call && !step.via && step.thread != call->waiter)
        step.via = call;
    if (step.cause.rule == RULE_NONE)
        step.cause.rule = walker->rule;
    walker->steps++;
    if (step.thread != walker->stint.thread)
        walker->stint = *given;
    walker->stint.span.start = given->span.start;
    walker->visitor.step(walker->visitor.data, &step);
}

static void pass_wait(void *data, const FollowedWait *wait, int64_t ns)
{
    const RequestWalker *walker = data;
    if (walker->visitor.wait)
        walker->visitor.wait(walker->visitor.data, wait, ns);
}

static Query query_back_to(const RequestWalker *walker, const ThreadId *thread, int64_t since)
{
    int64_t observed = model_span(graph_model(walker->graph)).start;
    return (Query){thread, 1, *thread, {MAX(MAX(since, walker->woken), observed), walker->now}};
}

/* Each of the next three takes the walk back to `since`. */
static void step_back(RequestWalker *walker, PathStep step, int64_t since)
{
    step.span = (Span){MAX(since, walker->woken), walker->now};
    if (step.span.start < walker->now)
        pass_step(walker, &step);
    walker->now = MIN(walker->now, step.span.start);
}

static void charge(RequestWalker *walker, ThreadId loop, Cause cause, int64_t since)
{
    step_back(walker, (PathStep){.thread = loop, .cause = cause, .is_set_aside = true}, since);
}

static void follow_thread(RequestWalker *walker, ThreadId thread, int64_t since)
{
    Query query = query_back_to(walker, &thread, since);
    if (query.span.start < query.span.end && thread != NO_THREAD) {
        path_walk(walker->paths, &query, (PathVisitor){pass_step, pass_wait, walker});
        walker->now = query.span.start;
    }
    Label label = thread == NO_THREAD ? LABEL_UNNAMED : LABEL_BEFORE_TRACE;
    step_back(walker, (PathStep){.thread = thread, .cause = cause_unknown(label)}, since);
}

/* The thread's last sleep that begins within the span, and that the walk will reach. */
static bool find_sleep(RequestWalker *walker, ThreadId thread, Span span, Interval *sleep)
{
    uint32_t count = history_count_before(walker->history, thread, span.end, UINT32_MAX);
    for (uint32_t i = count; i-- > 0; walker->steps++) {
        Span interval = history_span(walker->history, thread, i);
        if (interval.start < span.start || interval.end < walker->woken)
            break;
        *sleep = graph_interval(walker->graph, thread, i);
        if (sleep->state == STATE_SLEEP)
            return true;
    }
    return false;
}

static bool are_of_one_process(const RequestWalker *walker, ThreadId a, ThreadId b)
{
    const Model *model = graph_model(walker->graph);
    return model_thread(model, a)->pid == model_thread(model, b)->pid;
}

static bool did_request_arrive(const RequestSet *set, int64_t time)
{
    uint32_t next = PARTITION_POINT(i, set->requests->len, request_at(set, i)->start <= time);
    return next && request_at(set, next - 1)->start >= time - LONGEST_DELIVERY;
}

/* Whether this is a poll that some client ended, by connecting, asking or hanging up. */
static bool woke_for_client(const RequestWalker *walker, const Interval *sleep)
{
    bool is_from_outside = sleep->wake == WAKE_THREAD
                               ? !are_of_one_process(walker, sleep->other, sleep->thread)
                               : sleep->wake != WAKE_TIMER;
    if (!is_from_outside || graph_site(walker->graph, sleep->site).kind != WAIT_POLL)
        return false;
    Resource ready = graph_resource(walker->graph, sleep->site);
    if (is_listener(ready) || (is_client(ready) && walker->request->bytes_out < SMALL_REPLY))
        return true;
    return (!ready.name || is_client(ready)) && did_request_arrive(walker->set, sleep->end);
}

/* Whether other work ended this sleep, after which the thread was active until `until`. Of a peer
 * nothing is marked, but its caller's further calls are other work. */
static bool woke_for_other_work(const RequestWalker *walker, const Interval *sleep, int64_t until)
{
    if (sleep->wake == WAKE_TIMER && until == walker->now)
        return false;
    bool by_thread = sleep->wake == WAKE_THREAD;
    if (walker->call)
        return by_thread && are_of_one_process(walker, sleep->other, walker->call->waiter);
    if (by_thread && until == walker->now &&
        are_of_one_process(walker, sleep->other, sleep->thread))
        return false;
    return served_within(walker, sleep->thread, (Span){sleep->end, until}) ||
           woke_for_client(walker, sleep);
}

/* When the request that `last` let go on was set aside: before the sleeps that other work ended. */
static int64_t set_aside_at(RequestWalker *walker, const Interval *last, bool is_ours,
                            int64_t since)
{
    int64_t start = last->start;
    /* Nothing ties a timeout to a request that went on only later. Were it the request's own, the
     * path of a worker that it then went to would lead back to it. */
    bool by_worker =
        last->wake == WAKE_THREAD && are_of_one_process(walker, last->other, last->thread);
    bool may_follow_tick = (!is_ours || by_worker) && !walker->call &&
                           graph_site(walker->graph, last->site).kind == WAIT_POLL;
    for (Interval sleep; find_sleep(walker, last->thread, (Span){since, start}, &sleep);
         start = sleep.start) {
        /* Timeouts between the others are the loop's own business too. */
        bool is_alike = (start < last->start || (may_follow_tick && sleep.wake == WAKE_TIMER)) &&
                        graph_site(walker->graph, sleep.site).kind == WAIT_POLL;
        if (!is_alike && !woke_for_other_work(walker, &sleep, start))
            break;
    }
    return start;
}

static bool is_wait_for_room(const RequestWalker *walker, const Call *call)
{
    return graph_site(walker->graph, call->site).kind == WAIT_WRITE;
}

/* A small reply has not waited for room: that was another's. */
static const Call *last_call(RequestWalker *walker, ThreadId thread, int64_t time)
{
    for (; time > walker->request->read; walker->steps++) {
        const Call *call = request_log_last_call(walker->set->log, thread, time);
        if (!call || !is_wait_for_room(walker, call) || walker->request->bytes_out >= SMALL_REPLY)
            return call;
        time = call->read - 1;
    }
    return NULL;
}

/* A thread that has one connection to itself uses poll, and what it waits for is its own affair. */
static bool stops_at_loop(void *data, ThreadId thread, uint32_t index)
{
    RequestWalker *walker = data;
    Interval sleep = graph_interval(walker->graph, thread, index);
    const char *system_call = graph_site(walker->graph, sleep.site).call;
    if (!system_call || !g_str_has_prefix(system_call, "epoll") ||
        !are_of_one_process(walker, thread, walker->request->writer))
        return false;
    const Call *call =
        walker->stint.thread == thread ? last_call(walker, thread, walker->stint.span.end) : NULL;
    bool is_answer = call && call->read >= sleep.end && call->sent >= walker->request->read &&
                     call->sent < sleep.start;
    if (is_answer || woke_for_client(walker, &sleep)) {
        walker->stop = sleep;
        walker->answered = is_answer ? call : NULL;
        return true;
    }
    if (walker->resumer.thread == NO_THREAD)
        walker->resumer = sleep;
    walker->next_waker = sleep.wake == WAKE_THREAD ? sleep.other : NO_THREAD;
    return false;
}

/* Like follow_thread(), but true if it has stopped short, at a poll of the server's loop. */
static bool follow_to_loop(RequestWalker *walker, ThreadId thread, int64_t since)
{
    Query query = query_back_to(walker, &thread, since);
    walker->stop.thread = NO_THREAD;
    walker->stint = (PathStep){{walker->now, walker->now}, thread};
    if (query.span.start < query.span.end && thread != NO_THREAD)
        path_walk(walker->paths, &query,
                  (PathVisitor){pass_step, pass_wait, walker, stops_at_loop});
    walker->now = walker->stint.span.start;
    if (walker->stop.thread == NO_THREAD)
        follow_thread(walker, thread, since);
    return walker->stop.thread != NO_THREAD;
}

/* The poll's site is left out, since it names the file that was ready. */
static Cause timer_cause(const RequestWalker *walker, const Interval *poll)
{
    const Thread *loop = model_thread(graph_model(walker->graph), poll->thread);
    return (Cause){thread_name_at(loop, poll->start), CAUSE_TIMER, .thread = poll->thread,
                   .stack = poll->stack};
}

/* The walk is at the end of `poll`. */
static ThreadId awaited_worker(RequestWalker *walker, const Interval *poll)
{
    return walker->call ? NO_THREAD
                        : loop_workers_awaited(walker->workers, walker->request, poll,
                                               walker->next_waker, &walker->steps);
}

/* A job may come in pieces, each of which the loop hands to a worker when the last is done. */
static void follow_workers(RequestWalker *walker, ThreadId worker, int64_t since)
{
    for (int64_t from = walker->now; worker != NO_THREAD && follow_to_loop(walker, worker, since) &&
                                     !walker->answered && walker->now < from;
         from = walker->now)
        worker = awaited_worker(walker, &walker->stop);
}

/* The walk is at the end of `last`, the loop's last sleep before the request went on. */
static void follow_wakeup(RequestWalker *walker, const Interval *last, bool is_ours, int64_t since)
{
    Interval resumer = walker->resumer;
    bool is_timer = !is_ours && walker->is_after_timer && resumer.thread == NO_THREAD &&
                    last->thread == walker->request->writer;
    ThreadId worker = is_ours || is_timer ? NO_THREAD : awaited_worker(walker, last);
    walker->rule = RULE_RESUMED_REQUEST;
    if (!is_ours && worker == NO_THREAD && !walker->call && resumer.thread != NO_THREAD) {
        last = &resumer;
        is_ours = true;
    }
    if (is_ours && last->wake == WAKE_THREAD) {
        FollowedWait wait = {last->thread, last->other, last->site, last->stack, last->waker_stack};
        pass_wait(walker, &wait, walker->now - MAX(since, walker->woken));
        worker = last->other;
    } else if (is_ours) {
        charge(walker, last->thread, graph_wait_cause(walker->graph, last), since);
    } else if (is_timer) {
        charge(walker, last->thread, timer_cause(walker, last), since);
    }
    follow_workers(walker, worker, since);
    walker->rule = RULE_NONE;
    walker->is_after_timer = false;
    charge(walker, last->thread, cause_unknown(LABEL_SET_ASIDE), since);
}

/* Takes the walk back over the thread's last sleep, or to `since` if it has none. */
static void follow_burst(RequestWalker *walker, ThreadId thread, int64_t since)
{
    Interval last;
    if (!find_sleep(walker, thread, (Span){since, walker->now}, &last)) {
        follow_thread(walker, thread, since);
        return;
    }
    bool is_ours = !woke_for_other_work(walker, &last, walker->now);
    int64_t set_aside = set_aside_at(walker, &last, is_ours, since);
    if (is_ours && walker->resumer.thread == NO_THREAD &&
        graph_site(walker->graph, last.site).kind == WAIT_POLL)
        walker->resumer = last;
    if (is_ours && set_aside == last.start) {
        walker->next_waker = last.wake == WAKE_THREAD ? last.other : walker->next_waker;
        follow_thread(walker, thread, last.start);
        return;
    }
    follow_thread(walker, thread, last.end);
    follow_wakeup(walker, &last, is_ours, set_aside);
}

static bool goes_on(const RequestWalker *walker, int64_t since)
{
    return walker->now > MAX(since, walker->woken);
}

/* A loop would not have slept if the client had made room. */
static void follow_wait_for_room(RequestWalker *walker, ThreadId writer, const Call *call)
{
    Interval last;
    bool polled = find_sleep(walker, writer, (Span){call->sent, walker->now}, &last) &&
                  graph_site(walker->graph, last.site).kind == WAIT_POLL;
    follow_thread(walker, writer, polled ? last.end : call->sent);
    FollowedWait wait = {writer, NO_THREAD, call->site};
    charge(walker, writer, peer_cause(walker, &wait), call->sent);
}

/* Gives the thread that made the call. */
static ThreadId follow_call(RequestWalker *walker, ThreadId reader, const Call *call)
{
    walker->is_after_timer = false;
    if (is_wait_for_room(walker, call)) {
        follow_wait_for_room(walker, reader, call);
        return reader;
    }
    Interval sleep;
    Request answer = {call->arrived, walker->now, call->read, reader};
    follow_thread(walker, reader,
                  request_woke_reader(walker->graph, &answer, &sleep) ? sleep.end : call->arrived);
    FollowedWait wait = {reader, call->responder, call->site};
    if (call->responder == NO_THREAD) {
        charge(walker, reader, peer_cause(walker, &wait), call->sent);
    } else if (goes_on(walker, call->sent)) {
        pass_wait(walker, &wait, walker->now - MAX(call->sent, walker->woken));
        walker->call = &wait;
        while (goes_on(walker, call->sent))
            follow_burst(walker, call->responder, call->sent);
        walker->call = NULL;
    }
    walker->resumer.thread = NO_THREAD;
    return call->sender == NO_THREAD ? reader : call->sender;
}

/* The call whose answer let the request go on at this point of the walk, or NULL. */
static const Call *find_call(RequestWalker *walker, ThreadId thread)
{
    const Call *call = last_call(walker, thread, walker->now);
    Interval sleep;
    if (!call || call->sent < walker->request->read || call->sent >= walker->now ||
        find_sleep(walker, thread, (Span){call->read, walker->now}, &sleep))
        return NULL;
    return call;
}

/* Gives the thread to go on with. */
static ThreadId follow_hand_offs(RequestWalker *walker, ThreadId thread)
{
    if (!follow_to_loop(walker, thread, walker->request->read))
        return thread;
    Interval stop = walker->stop;
    if (walker->answered)
        return follow_call(walker, stop.thread, walker->answered);
    follow_wakeup(walker, &stop, false, walker->request->read);
    return thread;
}

/* Whether it read the request itself, and went on to serve others from its own poll. */
static bool is_event_loop(RequestWalker *walker, ThreadId thread)
{
    Span service = {walker->request->read, walker->now};
    Interval last;
    if (thread != walker->request->reader || !served_within(walker, thread, service) ||
        !find_sleep(walker, thread, service, &last))
        return false;
    WaitKind kind = graph_site(walker->graph, last.site).kind;
    return kind == WAIT_POLL || kind == WAIT_UNKNOWN;
}

static void follow_service(RequestWalker *walker)
{
    const Request *request = walker->request;
    for (ThreadId thread = request->writer; goes_on(walker, request->read);) {
        const Call *call = find_call(walker, thread);
        if (call)
            thread = follow_call(walker, thread, call);
        else if (is_event_loop(walker, thread))
            follow_burst(walker, thread, request->read);
        else
            thread = follow_hand_offs(walker, thread);
    }
}

bool request_woke_reader(const WaitGraph *graph, const Request *request, Interval *wait)
{
    const History *history = graph_history(graph);
    if (request->reader == NO_THREAD || !history_count(history, request->reader))
        return false;
    *wait = graph_interval(graph, request->reader,
                           history_find(history, request->reader, request->start));
    return wait->state == STATE_SLEEP && wait->start <= request->start &&
           wait->end >= request->start &&
           wait->end <= MIN(request->read, request->start + LONGEST_DELIVERY) &&
           wait->end < request->end;
}

uint64_t request_walk(RequestWalker *walker, const Request *request, int64_t since,
                      PathVisitor visitor)
{
    walker->request = request;
    walker->visitor = visitor;
    walker->steps = 0;
    walker->resumer.thread = walker->next_waker = NO_THREAD;
    walker->is_after_timer = request->flags & MARK_AFTER_TIMER;
    walker->now = request->end;
    walker->woken = walker->since = MAX(since, request->start);
    /* Waiting for work is no cause, not even the last moment of it. */
    Interval idle;
    if (walker->set->log && request_woke_reader(walker->graph, request, &idle))
        walker->woken = MAX(walker->woken, idle.end);
    if (walker->set->log && request->writer != NO_THREAD)
        follow_service(walker);
    follow_thread(walker, request->reader == NO_THREAD ? request->writer : request->reader,
                  walker->since);
    return walker->steps;
}
