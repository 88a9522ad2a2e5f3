#include "query/requests/tail.h"

#include "base/search.h"
#include "base/units.h"
#include "event/sockets.h"
#include "query/candidates.h"

#include <math.h>

enum {
    /* A group's blame is sampled past either of these, so that neither very many requests nor very
     * long queues make it slow. They are the busiest endpoint's: see share_of(). */
    MAX_EXPLAINED = 20000,
    MAX_STEPS = 1000000,
    /* A slow request is this many times the median, and within this factor of the slowest 1%. */
    TIMES_MEDIAN = 2,
    TAIL_WIDTH = 3,
    /* Candidates come most specific first, and a later one must explain this much more. */
    CLEARLY_MORE_PERCENT = 125,
    /* Only the busiest endpoints get a remedy, since each costs a walk of all the paths. */
    MAX_REMEDIES = 8,
};
/* A request that has been pending for less may just have been caught by the recording's end. */
#define SHORTEST_HANG (100 * MILLISECOND)

static int64_t ns_at_rank(const RequestSet *set, const GArray *by_latency, uint32_t rank)
{
    return request_ns(request_at(set, g_array_index(by_latency, uint32_t, rank)));
}

static int64_t percentile(const RequestSet *set, const GArray *by_latency, unsigned percent)
{
    uint64_t rank = ((uint64_t)by_latency->len * percent + 99) / 100;
    return rank ? ns_at_rank(set, by_latency, (uint32_t)rank - 1) : 0;
}

uint32_t tail_count_below(const Tails *tails, const Tail *tail, int64_t ns)
{
    return PARTITION_POINT(i, tail->by_latency->len,
                           ns_at_rank(tails->set, tail->by_latency, i) < ns);
}

/* The geometric mean, so that one freak does not hide the rest of the tail. */
static int64_t find_slow_ns(const RequestSet *set, const Tail *tail)
{
    uint32_t count = tail->by_latency->len, top = (count + 99) / 100;
    double logarithms = 0;
    for (uint32_t rank = count - top; rank < count; rank++)
        logarithms += log((double)ns_at_rank(set, tail->by_latency, rank) + 1);
    int64_t floor = top ? (int64_t)(exp(logarithms / top) / TAIL_WIDTH) : 0;
    return MAX(floor, TIMES_MEDIAN * MIN(tail->latency.p50_ns, MAX_TIME / TIMES_MEDIAN) + 1);
}

static int by_latency(const void *a, const void *b, void *set)
{
    int64_t left = request_ns(request_at(set, *(const uint32_t *)a));
    int64_t right = request_ns(request_at(set, *(const uint32_t *)b));
    return (left > right) - (left < right);
}

static void measure(const Tails *tails, Tail *tail, int64_t slower_than)
{
    const RequestSet *set = tails->set;
    GArray *all = tail->by_latency;
    g_array_sort_with_data(all, by_latency, (void *)set);
    tail->latency = (Percentiles){percentile(set, all, 50), percentile(set, all, 99),
                                  percentile(set, all, 100)};
    tail->slow_ns = slower_than ? slower_than : find_slow_ns(set, tail);
    uint32_t typical = tail_count_below(tails, tail, tail->slow_ns);
    if (!all->len)
        return;
    tail->typical = (RequestGroup){&g_array_index(all, uint32_t, 0), typical};
    tail->slow = (RequestGroup){&g_array_index(all, uint32_t, typical), all->len - typical};
    for (uint32_t i = 0; i < tail->slow.count; i++)
        tail->slow_firsts += (request_at(set, tail->slow.requests[i])->flags & MARK_FIRST) != 0;
}

static int busiest_first(const void *a, const void *b)
{
    guint left = ((const Tail *)a)->by_latency->len, right = ((const Tail *)b)->by_latency->len;
    return (left < right) - (left > right);
}

static void clear_explained(void *explained)
{
    blame_free(((ExplainedRequest *)explained)->blame);
}

static void clear_tail(void *data)
{
    Tail *tail = data;
    g_array_unref(tail->by_latency);
    g_clear_pointer(&tail->slowest, g_array_unref);
    g_clear_pointer(&tail->typical.blame, blame_free);
    g_clear_pointer(&tail->slow.blame, blame_free);
    g_clear_pointer(&tail->oldest_pending, blame_free);
    g_clear_pointer(&tail->candidates, g_array_unref);
}

Tails *tails_new(const RequestSet *set, int64_t slower_than)
{
    Tails *tails = g_new(Tails, 1);
    *tails =
        (Tails){set, .tails = g_array_new(false, false, sizeof(Tail)), .changes = changes_new()};
    g_array_set_clear_func(tails->tails, clear_tail);
    for (guint i = 0; i < set->endpoints->len; i++) {
        Tail tail = {&g_array_index(set->endpoints, Endpoint, i),
                     g_array_new(false, false, sizeof(uint32_t))};
        g_array_append_val(tails->tails, tail);
    }
    for (uint32_t i = 0; i < set->requests->len; i++) {
        const Request *request = request_at(set, i);
        Tail *tail = tail_at(tails, request->endpoint);
        g_array_append_val(tail->by_latency, i);
        tail->overlapped += (request->flags & MARK_OVERLAPPED) != 0;
        tail->in_parts += (request->flags & MARK_IN_PARTS) != 0;
    }
    for (guint i = tails->tails->len; i-- > 0;) {
        Tail *tail = tail_at(tails, i);
        if (tail->by_latency->len || tail->endpoint->connections)
            measure(tails, tail, slower_than);
        else
            g_array_remove_index(tails->tails, i);
    }
    g_array_sort(tails->tails, busiest_first);
    return tails;
}

void tails_free(Tails *tails)
{
    g_array_unref(tails->tails);
    g_array_unref(tails->changes);
    g_clear_pointer(&tails->walker, request_walker_free);
    g_free(tails);
}

static uint32_t greatest_common_divisor(uint32_t a, uint32_t b)
{
    while (b) {
        uint32_t rest = a % b;
        a = b;
        b = rest;
    }
    return a;
}

/* Steps of the golden ratio spread most evenly; one that is prime to the count misses none. */
const Request *group_sample(const Tails *tails, const RequestGroup *group, uint32_t turn)
{
    uint32_t stride = (uint32_t)(group->count * 0.6180339887);
    while (greatest_common_divisor(stride, group->count) != 1)
        stride++;
    uint64_t from_slowest = (uint64_t)turn * stride % group->count;
    return request_at(tails->set, group->requests[group->count - 1 - from_slowest]);
}

/* Less busy endpoints get less, so that all of them together take under twice the busiest's. */
static uint64_t share_of(const Tails *tails, const Tail *tail)
{
    uint64_t rank = (uint64_t)(tail - tail_at(tails, 0)) + 1;
    return MAX_STEPS / (rank * rank) + 1;
}

static void walk_group(const Tails *tails, RequestGroup *group, uint64_t budget, Blame *blame)
{
    uint64_t steps = 0;
    while (group->explained < MIN(group->count, MAX_EXPLAINED) && steps < budget)
        steps += request_walk(tails->walker, group_sample(tails, group, group->explained++), 0,
                              blame_visitor(blame));
}

static void explain_group(const Tails *tails, RequestGroup *group, uint64_t budget)
{
    group->blame = blame_new(tails->set->graph, WITHOUT_STEPS);
    walk_group(tails, group, budget, group->blame);
    blame_finish(group->blame);
}

static Blame *blame_request(const Tails *tails, const Request *request, uint64_t *steps)
{
    Blame *blame = blame_new(tails->set->graph, WITHOUT_STEPS);
    *steps += request_walk(tails->walker, request, 0, blame_visitor(blame));
    blame_finish(blame);
    return blame;
}

static void explain_slowest(const Tails *tails, Tail *tail)
{
    const GArray *all = tail->by_latency;
    tail->slowest = g_array_new(false, false, sizeof(ExplainedRequest));
    g_array_set_clear_func(tail->slowest, clear_explained);
    uint64_t steps = 0, budget = SLOWEST_LISTED * share_of(tails, tail);
    for (uint32_t rank = all->len;
         rank-- > 0 && tail->slowest->len < SLOWEST_LISTED && steps < budget;) {
        const Request *request = request_at(tails->set, g_array_index(all, uint32_t, rank));
        ExplainedRequest one = {request, blame_request(tails, request, &steps)};
        g_array_append_val(tail->slowest, one);
    }
}

static double mean_ns(const RequestGroup *group, const Change *change)
{
    return group->explained ? (double)change_blamed_ns(group->blame, change) / group->explained : 0;
}

static double excess_ns(const Tail *tail, const Change *change)
{
    double typical = mean_ns(&tail->typical, change);
    return tail->slow.count ? mean_ns(&tail->slow, change) - typical : typical;
}

static void choose_lead(Tail *tail)
{
    const Blame *blame = tail_lead_group(tail)->blame;
    tail->candidates = find_candidates(blame);
    double most = 0;
    for (guint i = 0; i < tail->candidates->len; i++) {
        const Change *change = &g_array_index(tail->candidates, Change, i);
        double excess = excess_ns(tail, change);
        if (excess * 100 > most * CLEARLY_MORE_PERCENT) {
            most = excess;
            tail->remedy = change;
        }
    }
    Change unknown = {CAUSE_UNKNOWN};
    if (excess_ns(tail, &unknown) > most) {
        tail->remedy = NULL;
        tail->lead = finding_of(blame, &unknown);
    } else if (tail->remedy) {
        tail->lead = finding_of(blame, tail->remedy);
    } else if (blame->causes->len) {
        tail->lead = finding_of_cause(blame, blame->causes->pdata[0]);
    }
}

/* Some messages need no reply, and a long poll is meant to wait. A condition may be a pool's queue.
 */
static void explain_pending(const Tails *tails, Tail *tail)
{
    const WaitGraph *graph = tails->set->graph;
    const Request *request = &tail->endpoint->oldest_pending;
    int64_t idle = 0, perhaps_idle = 0, ns = request_ns(request);
    for (uint32_t i = history_count(graph_history(graph), request->reader); i-- > 0;) {
        Interval wait = graph_interval(graph, request->reader, i);
        if (wait.end <= request->start)
            break;
        WaitKind kind = graph_site(graph, wait.site).kind;
        int64_t asleep = wait.state == STATE_SLEEP ? wait.end - MAX(wait.start, request->start) : 0;
        Resource resource = graph_resource(graph, wait.site);
        if (kind == WAIT_ACCEPT || (kind == WAIT_READ && is_client(resource)) ||
            (kind == WAIT_POLL && !is_peer(resource)))
            idle += asleep;
        else if (kind == WAIT_CONDITION || kind == WAIT_UNKNOWN)
            perhaps_idle += asleep;
    }
    if (idle <= ns / 2)
        tail->oldest_pending = blame_request(tails, request, &(uint64_t){0});
    tail->is_stuck = idle + perhaps_idle <= ns / 2 && ns > MAX(tail->latency.max_ns, SHORTEST_HANG);
}

void tails_explain(Tails *tails)
{
    tails->walker = request_walker_new(tails->set);
    for (guint i = 0; i < tails->tails->len; i++) {
        Tail *tail = tail_at(tails, i);
        explain_group(tails, &tail->typical, share_of(tails, tail));
        explain_group(tails, &tail->slow, share_of(tails, tail));
        explain_slowest(tails, tail);
        if (tail->endpoint->pending && tail->endpoint->oldest_pending.reader != NO_THREAD)
            explain_pending(tails, tail);
        if (i < MAX_REMEDIES)
            choose_lead(tail);
        if (tail->remedy)
            tail->with_remedy = tail_predict(tails, tail, tail->remedy, 1);
    }
}

Blame *slow_requests_blame(const WaitGraph *graph, const RequestSet *set, int64_t slower_than)
{
    Blame *blame = blame_new(graph, WITH_STEPS);
    if (set) {
        g_autoptr(Tails) tails = tails_new(set, slower_than);
        tails->walker = request_walker_new(set);
        for (guint i = 0; i < tails->tails->len; i++) {
            Tail *tail = tail_at(tails, i);
            walk_group(tails, &tail->slow, share_of(tails, tail), blame);
        }
    }
    blame_finish(blame);
    return blame;
}
