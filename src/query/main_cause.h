/* One cause for a whole interval, for the exports, which have a row for each. */
#pragma once

#include "graph/graph.h"

typedef struct {
    Cause cause;
    ThreadId waker; /* if it stops at a thread that was waited for; else NO_THREAD */
    int64_t ns;     /* of the interval; an estimate if that has many causes */
} MainCause;

typedef enum {
    DIRECT_CAUSE, /* looks no further than the interval's own end */
    ROOT_CAUSE,   /* follows the wakers, each while it was waited for */
} CauseDepth;

/* What most of the interval is owed to, in bounded time. */
MainCause main_cause(const WaitGraph *graph, ThreadId thread, uint32_t index, CauseDepth depth);
