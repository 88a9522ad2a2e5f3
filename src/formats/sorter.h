/* The one sorter of the binary formats. A trace is stored as runs, each in time order: a CPU's ring
 * buffer, a stretch of perf's records, a column of a Perfetto bundle. The sorter always takes from
 * the run whose next item is earliest, so it holds no items itself. */
#pragma once

#include "base/merge_heap.h"

enum { RUN_ENDED = -1 };

/* Hands over a run's next item. Gives the time of the one after it, or RUN_ENDED. */
typedef int64_t TakeFromRun(void *reader, void *run);

typedef GArray RunSorter;
#define SORTER_END ((MergeHead){INT64_MAX, UINT64_MAX})

static inline RunSorter *run_sorter_new(void)
{
    return merge_heap_new();
}
G_DEFINE_AUTOPTR_CLEANUP_FUNC(RunSorter, g_array_unref)

/* `time` is that of its first item. The lower `rank` wins a tie. */
static inline void run_sorter_add(RunSorter *sorter, void *run, int64_t time, uint64_t rank)
{
    merge_heap_add(sorter, (MergeHead){time, rank, run});
}

static inline void run_sorter_take_before(RunSorter *sorter, MergeHead limit, TakeFromRun *take,
                                          void *reader)
{
    while (sorter->len && merge_head_precedes(merge_heap_first(sorter), &limit)) {
        MergeHead head = *merge_heap_first(sorter);
        head.time = take(reader, head.source);
        if (head.time == RUN_ENDED)
            merge_heap_remove_first(sorter);
        else
            merge_heap_replace_first(sorter, head);
    }
}
