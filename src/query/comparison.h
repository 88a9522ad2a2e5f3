/* How the elapsed time and each cause changed between two runs. Causes match by kind and name. */
#pragma once

#include "query/blame.h"
#include "query/focus.h"
#include "query/place_changes.h"
#include "query/requests/tail.h"

typedef enum { BEFORE, AFTER, SIDE_COUNT } Side;

/* What is kept of a trace. Its strings are interned. */
typedef struct {
    const char *path, *focus;
    Blame *blame;
    GArray *places; /* Place */
    bool whole;     /* the trace holds the focus from its start to its end */
    /* Of a server's busiest endpoint; else 0. */
    uint32_t requests;
    Percentiles latency;
} Run;

/* Takes `blame`. */
Run run_of(const char *path, const Model *model, const Focus *focus, Blame *blame);
void run_add_requests(Run *run, const RequestSet *set);
void run_clear(Run *run);

typedef struct {
    CauseKind kind;
    const char *name; /* interned */
    int64_t ns[SIDE_COUNT];
} CauseChange;

typedef struct {
    const Run *runs; /* by Side */
    int64_t elapsed[SIDE_COUNT];
    GArray *causes; /* CauseChange, the largest change first; they sum to `elapsed` */
    GArray *places; /* Place, likewise, though they do not sum */
    /* Of the kind that did most to change the whole, the cause that did; NULL if nothing changed.
     * Kinds come first, since time moves between like threads from one run to the next. */
    const CauseChange *lead;
    int64_t lead_kind_change;
    /* For the flame graph: each cause's remark -> that of the change which it counts towards. */
    GHashTable *remarks[SIDE_COUNT];
    GPtrArray *notes; /* char *: sentences on what limits it */
} Comparison;

/* `runs` outlive it. */
Comparison *comparison_new(const Run runs[SIDE_COUNT]);
void comparison_free(Comparison *comparison);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Comparison, comparison_free)

static inline bool comparison_is_of_servers(const Comparison *comparison)
{
    return comparison->runs[BEFORE].requests && comparison->runs[AFTER].requests;
}

typedef enum { FIGURE_ELAPSED, FIGURE_P50, FIGURE_P99, FIGURE_COUNT } Figure;

/* By how much a figure may grow: by `ns`, or if that is 0, by `percent`. */
typedef struct {
    Figure figure;
    double percent;
    int64_t ns;
} GrowthLimit;

bool comparison_exceeds(const Comparison *comparison, const GrowthLimit *limit);

static inline int64_t change_of(const int64_t ns[SIDE_COUNT])
{
    return ns[AFTER] - ns[BEFORE];
}
