/* What changes do to a wait for a thread of the host, which no prediction replays: a device thread,
 * or the vCPU under a guest's thread. */
#pragma once

#include "query/change.h"
#include "query/path.h"

typedef struct {
    PathWalker *walker;
    const Change *changes;
    size_t count;
} BehindScaler;

/* The factor on the path of `thread` within `span`, which is not empty. Changes that cover `wait`
 * itself do not count again. */
double factor_behind(const BehindScaler *scaler, const Cause *wait, ThreadId thread, Span span);
