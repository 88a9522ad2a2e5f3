/* Decides what a profile can show, from what was asked and what the trace holds. */
#pragma once

#include "query/profile/profiler.h"

#define NO_SOURCE UINT32_MAX

typedef struct {
    ProfileMode mode;  /* never the default */
    uint32_t source;   /* of the samples to use, or NO_SOURCE */
    const char *event; /* its name, or NULL */
    bool source_is_ns;
    /* The switches say how long each thread ran, and the samples only share that time out. */
    bool spread;
    int64_t max_overhang; /* how long before the first event a wait may have begun */
    const char *unit;     /* as in ProfileSubject */
    bool totals;          /* samples and sums of waits account for all time, with no switches */
} Plan;

/* What was seen of one source of samples. */
typedef struct {
    bool any, lacks_period;
    bool shared;        /* other kinds of core count under it */
    uint32_t counts_as; /* one more than its merged_source(); 0 until that is known */
} SourceUse;

/* A hybrid processor has an event once for each kind of core: "cpu_atom/cycles/P" and
 * "cpu_core/cycles/P". Gives the first source of the same event, unless `wanted` names a kind. */
uint32_t merged_source(const Trace *trace, uint32_t source, const char *wanted);

/* `uses` has one for each of the trace's sources. Adds to `notes`. */
bool plan_profile(Plan *plan, const Model *model, const ProfileOptions *options,
                  const SourceUse *uses, GPtrArray *notes, GError **error);
