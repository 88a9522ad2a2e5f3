/* How the elapsed time and each cause changed between two runs. Causes match by kind and name. */
#pragma once

#include "query/blame.h"
#include "query/focus.h"

typedef enum { BEFORE, AFTER, SIDE_COUNT } Side;

/* What is kept of a trace. Its strings are interned. */
typedef struct {
    const char *path, *focus;
    Blame *blame;
    bool whole; /* the trace holds the focus from its start to its end */
} Run;

/* Takes `blame`. */
Run run_of(const char *path, const Model *model, const Focus *focus, Blame *blame);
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
    /* Of the kind that did most to change the whole, the cause that did; NULL if nothing changed.
     * Kinds come first, since time moves between like threads from one run to the next. */
    const CauseChange *lead;
    int64_t lead_kind_change;
    GPtrArray *notes; /* char *: sentences on what limits it */
} Comparison;

/* `runs` outlive it. */
Comparison *comparison_new(const Run runs[SIDE_COUNT]);
void comparison_free(Comparison *comparison);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Comparison, comparison_free)

/* Whether AFTER took more than `percent` longer. */
bool comparison_exceeds(const Comparison *comparison, double percent);

static inline int64_t change_of(const int64_t ns[SIDE_COUNT])
{
    return ns[AFTER] - ns[BEFORE];
}
