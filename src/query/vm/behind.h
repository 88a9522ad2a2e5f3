/* What is behind a guest's wait: the path of a thread of the host, which no prediction replays.
 * That is a device thread, or the vCPU under a guest's thread. */
#pragma once

#include "query/change.h"
#include "query/path.h"

/* Visits the path of `thread` within `span`, except where it leads back into another vCPU. */
void walk_behind(const WaitGraph *graph, PathWalker *walker, ThreadId thread, Span span,
                 PathVisitor visitor);

typedef struct {
    const WaitGraph *graph;
    PathWalker *walker;
    const Change *changes;
    size_t count;
} BehindScaler;

/* The factor on that path. `span` is not empty. Changes that cover `wait` itself do not count
 * again. */
double factor_behind(const BehindScaler *scaler, const Cause *wait, ThreadId thread, Span span);
