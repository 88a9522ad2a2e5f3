/* What one interval was spent on, looking no further than its own end. The path of causes goes on
 * from there, to what the waker was doing. */
#pragma once

#include "model/history.h"

/* Both are interned or constant. */
typedef struct {
    const char *kind; /* a cause_kind_name(), or "thread" for a wait that the thread `name` ended */
    const char *name;
} DirectCause;

/* `interval` is from reviewed_interval(). A wait for a CPU goes to whoever held it longest. */
DirectCause direct_cause(const Model *model, const History *history, const Interval *interval);

/* The turn that holds `time`; its thread is NO_THREAD if there is none. */
Turn cpu_holder_at(const History *history, uint32_t cpu, int64_t time);
