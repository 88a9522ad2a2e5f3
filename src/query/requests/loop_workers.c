#include "query/requests/loop_workers.h"

/* Among more, one would finish by chance. */
enum { MAX_WORKERS = 256 };

struct LoopWorkers {
    const WaitGraph *graph;
    GHashTable *by_pid; /* -> GArray of ThreadId */
};

static void *process_of(const WaitGraph *graph, ThreadId thread)
{
    return GINT_TO_POINTER(model_thread(graph_model(graph), thread)->pid);
}

LoopWorkers *loop_workers_new(const WaitGraph *graph, const GPtrArray *served)
{
    GHashTable *by_pid = g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_array_unref);
    for (ThreadId thread = 0; thread < served->len; thread++) {
        if (served->pdata[thread] && !g_hash_table_contains(by_pid, process_of(graph, thread)))
            g_hash_table_insert(by_pid, process_of(graph, thread),
                                g_array_new(false, false, sizeof(ThreadId)));
    }
    for (ThreadId thread = 0; thread < served->len; thread++) {
        GArray *threads = g_hash_table_lookup(by_pid, process_of(graph, thread));
        if (threads && !served->pdata[thread])
            g_array_append_val(threads, thread);
    }
    return g_memdup2(&(LoopWorkers){graph, by_pid}, sizeof(LoopWorkers));
}

void loop_workers_free(LoopWorkers *workers)
{
    g_hash_table_unref(workers->by_pid);
    g_free(workers);
}

typedef struct {
    const WaitGraph *graph;
    const Request *request;
    const Interval *poll;
    uint64_t *steps;
} Search;

static uint32_t count_until_poll_ends(const Search *search, ThreadId thread)
{
    ++*search->steps;
    return history_count_before(graph_history(search->graph), thread, search->poll->end,
                                UINT32_MAX);
}

/* The loop's other sleeps, as for its queue's mutex, are part of a turn. So is a poll that was
 * ended before the loop had left its CPU. */
static bool ends_turn(const Search *search, const Interval *sleep)
{
    return sleep->end > sleep->start && graph_site(search->graph, sleep->site).kind == WAIT_POLL;
}

/* The start of its first sleep after the poll and before `limit`; else `limit`. */
static int64_t next_sleep(const Search *search, ThreadId thread, int64_t limit)
{
    uint32_t count = history_count(graph_history(search->graph), thread);
    for (uint32_t i = count_until_poll_ends(search, thread); i < count; i++, ++*search->steps) {
        Interval interval = graph_interval(search->graph, thread, i);
        if (interval.start >= limit)
            break;
        if (interval.state == STATE_SLEEP &&
            (thread != search->poll->thread || ends_turn(search, &interval)))
            return interval.start;
    }
    return limit;
}

static bool is_at_work(const Search *search, ThreadId worker)
{
    for (uint32_t i = count_until_poll_ends(search, worker); i-- > 0; ++*search->steps) {
        Interval interval = graph_interval(search->graph, worker, i);
        if (interval.end < search->request->read)
            break;
        if (interval.state == STATE_SLEEP)
            return interval.end < search->poll->end && interval.wake == WAKE_THREAD &&
                   interval.other == search->poll->thread;
    }
    return false;
}

ThreadId loop_workers_awaited(const LoopWorkers *workers, const Request *request,
                              const Interval *poll, ThreadId next_waker, uint64_t *steps)
{
    const GArray *threads =
        g_hash_table_lookup(workers->by_pid, process_of(workers->graph, poll->thread));
    if (poll->thread != request->reader || !threads || threads->len > MAX_WORKERS)
        return NO_THREAD;
    Search search = {workers->graph, request, poll, steps};
    int64_t turn_end = next_sleep(&search, poll->thread, request->end);
    ThreadId found = NO_THREAD;
    unsigned finished = 0;
    for (guint i = 0; i < threads->len; i++) {
        ThreadId worker = g_array_index(threads, ThreadId, i);
        if (worker == next_waker && is_at_work(&search, worker))
            return worker;
        if (next_sleep(&search, worker, turn_end) < turn_end && is_at_work(&search, worker)) {
            found = worker;
            finished++;
        }
    }
    return finished == 1 ? found : NO_THREAD;
}
