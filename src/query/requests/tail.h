/* What sets the slow requests of each endpoint apart from the typical ones. */
#pragma once

#include "base/error.h"
#include "query/finding.h"
#include "query/requests/request_path.h"

enum { SLOWEST_LISTED = 10 };

/* Requests of like latency, and the sum of their paths. */
typedef struct {
    const uint32_t *requests; /* indexes into the set, fastest first */
    uint32_t count;
    uint32_t explained; /* how many are in `blame`: all, or an even sample of very many */
    Blame *blame;
} RequestGroup;

typedef struct {
    const Request *request;
    Blame *blame;
} ExplainedRequest;

typedef struct {
    int64_t p50_ns, p99_ns, max_ns;
} Percentiles;

typedef struct {
    const Endpoint *endpoint;
    GArray *by_latency; /* uint32_t: indexes into the set */
    Percentiles latency;
    int64_t slow_ns; /* a slow request takes at least this long */
    RequestGroup typical, slow;
    GArray *slowest; /* ExplainedRequest, slowest first */
    /* Signs that one mark may stand for several requests, or several for one. */
    uint32_t overlapped, in_parts;
    uint32_t slow_firsts; /* slow requests that were the first of their connection */
    /* The path of the thread that read the endpoint's oldest pending request. NULL if there is
     * none, or if that thread went back to waiting for work. */
    Blame *oldest_pending;
    bool is_stuck; /* that request outlasts all the others, and its thread is held up */

    /* What the slow ones have most more of; with none, what the typical ones have most of. Its
     * cause is NULL if no time passed. */
    Finding lead;
    const Change *remedy; /* for the lead; NULL if that is unknown time */
    GArray *candidates;   /* Change */
    Percentiles with_remedy, with_changes;
} Tail;

typedef struct {
    const RequestSet *set;
    RequestWalker *walker;
    GArray *tails;   /* Tail, busiest first */
    GArray *changes; /* Change: what the user asked about; may be empty */
} Tails;

/* With a `slower_than` of 0, each tail is found from its distribution. `set` outlives it. Nothing
 * is explained yet, so the groups have no blame and there are no slowest. */
Tails *tails_new(const RequestSet *set, int64_t slower_than);
void tails_explain(Tails *tails);
void tails_free(Tails *tails);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Tails, tails_free)

static inline Tail *tail_at(const Tails *tails, uint32_t index)
{
    return &g_array_index(tails->tails, Tail, index);
}

/* How many of the tail's requests took less than `ns`. */
uint32_t tail_count_below(const Tails *tails, const Tail *tail, int64_t ns);

/* The request that is walked `turn`th, in an order of which every beginning is an even sample. */
const Request *group_sample(const Tails *tails, const RequestGroup *group, uint32_t turn);

/* Scales each explained request's own path. The requests still arrive when they did. */
Percentiles tail_predict(const Tails *tails, const Tail *tail, const Change *changes, size_t count);
/* Predicts for all of `what_ifs`, each a CAUSE=FACTOR, at once. `focus` may be NULL. */
bool tails_predict(Tails *tails, char *const *what_ifs, const Focus *focus, GError **error);

/* The paths of all the slow requests, with their steps. `set` may be NULL. */
Blame *slow_requests_blame(const WaitGraph *graph, const RequestSet *set, int64_t slower_than);

static inline const RequestGroup *tail_lead_group(const Tail *tail)
{
    return tail->slow.count ? &tail->slow : &tail->typical;
}
