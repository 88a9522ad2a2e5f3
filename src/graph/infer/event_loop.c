#include "graph/infer/event_loop.h"

#include "base/search.h"
#include "graph/builder.h"
#include "graph/infer/thresholds.h"

/* A wait for a lock by a thread that is serving `client`. */
typedef struct {
    ThreadId client, server;
    uint32_t index;
    Span span;
} QueuedRequest;

static int by_client_then_start(const void *left, const void *right)
{
    const QueuedRequest *a = left;
    const QueuedRequest *b = right;
    if (a->client != b->client)
        return a->client < b->client ? -1 : 1;
    return (a->span.start > b->span.start) - (a->span.start < b->span.start);
}

/* A thread serves whoever last woke it through a socket. */
static void find_queued(const WaitGraph *graph, ThreadId server, GArray *queued)
{
    ThreadId client = NO_THREAD;
    for (uint32_t index = 0; index < history_count(graph->history, server); index++) {
        Interval wait = graph_interval(graph, server, index);
        if (graph_site(graph, wait.site).kind != WAIT_LOCK) {
            if (wait.wake == WAKE_THREAD &&
                graph_resource(graph, wait.site).kind == RESOURCE_SOCKET)
                client = wait.other;
        } else if (client != NO_THREAD && graph_thread(graph, client)->has & HAS_TIMER_WAKE) {
            g_array_append_val(queued,
                               ((QueuedRequest){client, server, index, {wait.start, wait.end}}));
        }
    }
}

/* The last thread in the chain of waits from `request` at `time`, if it waits for the client. */
static ThreadId holder_awaiting_client(const WaitGraph *graph, const QueuedRequest *request,
                                       int64_t time)
{
    ThreadId thread = request->server;
    for (int hop = 0; hop < MAX_QUEUE_HOPS && history_count(graph->history, thread); hop++) {
        Interval wait = graph_wait(graph, thread, history_find(graph->history, thread, time));
        if (wait.wake != WAKE_THREAD)
            break;
        if (wait.other == request->client)
            return hop ? thread : NO_THREAD;
        thread = wait.other;
    }
    return NO_THREAD;
}

static void find_locked_sleeps(WaitGraph *graph, const QueuedRequest *requests, uint32_t count)
{
    ThreadId client = requests->client;
    GArray *sleeps = graph_thread(graph, client)->locked_sleeps =
        g_array_new(false, false, sizeof(LockedSleep));
    g_autoptr(GArray) waiting = g_array_new(false, false, sizeof(QueuedRequest));
    uint32_t next = 0;
    for (uint32_t index = 0; index < history_count(graph->history, client); index++) {
        Interval sleep = graph_wait(graph, client, index);
        if (sleep.wake != WAKE_TIMER)
            continue;
        int64_t middle = sleep.start + (sleep.end - sleep.start) / 2;
        for (; next < count && requests[next].span.start <= middle; next++)
            g_array_append_val(waiting, requests[next]);
        for (guint i = waiting->len; i-- > 0;) {
            if (g_array_index(waiting, QueuedRequest, i).span.end <= middle)
                g_array_remove_index_fast(waiting, i);
        }
        if (!waiting->len)
            continue;
        const QueuedRequest *request = &g_array_index(waiting, QueuedRequest, 0);
        ThreadId holder = holder_awaiting_client(graph, request, middle);
        if (holder != NO_THREAD)
            g_array_append_val(
                sleeps,
                ((LockedSleep){index, waiting->len,
                               graph_interval(graph, request->server, request->index), holder}));
    }
}

void infer_event_loops(WaitGraph *graph)
{
    g_autoptr(GArray) queued = g_array_new(false, false, sizeof(QueuedRequest));
    for (ThreadId id = 0; graph->locks->len && id < graph->threads->len; id++) {
        if (graph_thread(graph, id)->has & HAS_SITE)
            find_queued(graph, id, queued);
    }
    g_array_sort(queued, by_client_then_start);
    const QueuedRequest *all = (const QueuedRequest *)queued->data;
    for (uint32_t first = 0, end = 0; first < queued->len; first = end) {
        while (end < queued->len && all[end].client == all[first].client)
            end++;
        find_locked_sleeps(graph, all + first, end - first);
    }
}

const LockedSleep *graph_locked_sleep(const WaitGraph *graph, ThreadId thread, uint32_t index)
{
    const GArray *all = graph_thread(graph, thread)->locked_sleeps;
    if (!all)
        return NULL;
    const LockedSleep *sleeps = (const LockedSleep *)all->data;
    uint32_t found = PARTITION_POINT(i, all->len, sleeps[i].index < index);
    return found < all->len && sleeps[found].index == index ? &sleeps[found] : NULL;
}

/* From just before the end of the wait that precedes its latest waits for locks; or else -1. */
static int64_t lock_queue_start(const WaitGraph *graph, ThreadId server, int64_t time)
{
    bool has_queued = false;
    uint32_t index = history_find(graph->history, server, time) + 1;
    for (int steps = 0; index-- > 0 && steps < MAX_REQUEST_INTERVALS; steps++) {
        Interval wait = graph_interval(graph, server, index);
        WaitKind kind = graph_site(graph, wait.site).kind;
        if (wait.state < STATE_SLEEP || kind == WAIT_LOCK)
            has_queued |= kind == WAIT_LOCK;
        else if (has_queued)
            return wait.end - 1;
        else if (kind != WAIT_SLEEP && wait.state != STATE_BLOCKED)
            break;
    }
    return -1;
}

/* How far back from `time`, up to `limit`, the client did little but wait for replies. */
static int64_t polling_since(const WaitGraph *graph, ThreadId client, int64_t time, int64_t limit)
{
    int64_t since = time;
    int64_t work = 0;
    uint32_t index = history_find(graph->history, client, time - 1) + 1;
    for (int steps = 0; index-- > 0 && steps < MAX_REQUEST_INTERVALS && since > limit; steps++) {
        Interval wait = graph_wait(graph, client, index);
        if (wait.state >= STATE_SLEEP &&
            (wait.wake != WAKE_THREAD || graph_site(graph, wait.site).kind != WAIT_POLL))
            break;
        since = MAX(wait.start, limit);
        work += wait.state == STATE_RUNNING ? wait.end - since : 0;
    }
    return work <= (time - since) / LOOK_PART ? MIN(since, time) : time;
}

int64_t graph_queued_since(const WaitGraph *graph, ThreadId client, Span wait, WaitSiteId site,
                           ThreadId server)
{
    if (!graph->locks->len || graph_site(graph, site).kind != WAIT_POLL ||
        graph_resource(graph, site).kind != RESOURCE_SOCKET ||
        !history_count(graph->history, server))
        return wait.start;
    int64_t queued = lock_queue_start(graph, server, wait.end - 1);
    return queued < 0 || queued >= wait.start ? wait.start
                                              : polling_since(graph, client, wait.start, queued);
}
