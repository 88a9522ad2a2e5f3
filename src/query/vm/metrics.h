/* The named figures that `whywait vcpu` prints. */
#pragma once

#include "base/units.h"

#include <glib.h>
#include <stdint.h>

typedef struct {
    const char *name; /* interned */
    int64_t ns;
    const char *total_name; /* interned: what `percent` is of; NULL if there is no ratio */
    double percent;
    bool is_count; /* `ns` is a number of events */
} Metric;

typedef struct {
    GArray *list;       /* Metric */
    const char *prefix; /* of the names added next */
    int64_t minimum_ns; /* for a name to be ranked */
} Metrics;

/* A sum that others are parts of. */
typedef struct {
    const char *name;
    int64_t ns;
} Total;

/* `total` may be NULL. */
void metrics_add(Metrics *metrics, const char *name, int64_t ns, const Total *total);

/* Times by interned name. */
GHashTable *tally_new(void);
void tally_add(GHashTable *tally, const char *name, int64_t ns);
/* Total, largest first, then by name. */
GArray *tally_ranked(GHashTable *tally);
/* Adds KIND_NAME for each name of the tally that reaches the minimum, largest first. */
void metrics_add_ranked(Metrics *metrics, const char *kind, GHashTable *tally, const Total *total);
