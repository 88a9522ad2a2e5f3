/* Makes a profile of a trace: time on a CPU by its samples, and time off one by the stack at each
 * switch. */
#pragma once

#include "query/profile/profile.h"
#include "query/session.h"

#define ACTIVITY_BIT(activity) (1U << (activity))

/* Zeroed, it asks for all that the trace holds. */
typedef struct {
    ProfileMode mode;
    unsigned activities; /* ACTIVITY_BIT()s to keep; 0 for all */
    int64_t min_wait;
    const char *event; /* which samples to use; may be NULL */
    bool wakers, tids;
    bool lines;      /* frames are told apart by their source lines */
    bool no_offsets; /* frames with no symbol merge by module, so that two builds can match */
    const Session *critical;      /* keep only the path of causes; may be NULL */
    const WaitGraph *with_guests; /* instead, where guests' traces are joined; may be NULL */
    bool sums_only; /* it will be finished only for summed stacks, so it need not see intervals */
} ProfileOptions;

typedef struct Profiler Profiler;

/* Observes `model`, which must be read with ReadOptions.stacks. */
Profiler *profiler_new(Model *model, ProfileOptions options);
void profiler_free(Profiler *profiler);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Profiler, profiler_free)

/* Once, when the model is finished. A NULL `focus` is all threads, but the path of causes needs
 * one. Fails, saying what to record, if the trace cannot answer. Where it has no stacks, the
 * profile has only threads and states. */
Profile *profiler_finish(Profiler *profiler, const Focus *focus, GError **error);
/* char *: what the user should know of that profile. */
const GPtrArray *profiler_notes(const Profiler *profiler);

/* Reads "sleep,blocked"; "blocked" takes in "iowait". */
bool parse_activities(const char *text, unsigned *activities, GError **error);
