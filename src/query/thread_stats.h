/* Each thread's scheduling latency, and the threads in an order worth reading. */
#pragma once

#include "base/error.h"
#include "base/histogram.h"
#include "model/model.h"

typedef struct {
    const Thread *thread;
    uint64_t wakeups; /* that were followed to a CPU; the figures below need at least one */
    int64_t latency_p50, latency_p99, latency_max; /* from a wake-up to running */
} ThreadRow;

typedef struct ThreadStats ThreadStats;

/* Observes `model`, in memory that grows only with the number of threads. */
ThreadStats *thread_stats_new(Model *model);
void thread_stats_free(ThreadStats *stats);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(ThreadStats, thread_stats_free)

/* What rows can be sorted by, ending in NULL. Times sort largest first. */
extern const char *const thread_sort_keys[];

/* ThreadRow, for every observed thread; `sort` is one of thread_sort_keys. */
GArray *thread_stats_rows(const ThreadStats *stats, const char *sort);
