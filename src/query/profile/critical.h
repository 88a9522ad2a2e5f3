/* Tallies only what lies on the path of causes. */
#pragma once

#include "query/profile/tally.h"
#include "query/session.h"

/* Which samples are on the path is known only at the end, so all are kept until then. */
typedef struct {
    int64_t time;
    uint64_t period;
    ThreadId thread;
    StackId stack;
    uint32_t source;
} KeptSample;

/* `samples` are KeptSamples, in time order; they are left in another. */
void tally_critical_path(Tally *tally, const Session *session, const Focus *focus, GArray *samples);

/* The interned name of the frame that ends a stack with this cause. */
const char *cause_remark(CauseKind kind, const char *name);
