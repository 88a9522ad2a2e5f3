/* Reads a file in time order when its parts are not stored that way, in memory that depends on how
 * many of them overlap in time and not on the file's size.
 *
 * A first pass cuts the file into segments and notes the earliest time in each. The second loads a
 * segment when the sorter reaches that time, and drops it once its runs are used up. A segment that
 * is not in the file as such, because it was compressed, is kept in memory up to a limit, and then
 * in a temporary file. */
#pragma once

#include "formats/input.h"
#include "formats/sorter.h"

typedef struct SegmentStore SegmentStore;

/* For the offset of a segment that is not in the input. */
#define NOT_IN_FILE UINT64_MAX

typedef struct {
    uint64_t rank; /* its place in the file, leaving room for a few runs */
    uint32_t tag, size;
    uint32_t runs;
    uint8_t bytes[] __attribute__((aligned(8)));
} LoadedSegment;

SegmentStore *segment_store_new(Input *input);
void segment_store_free(SegmentStore *store);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(SegmentStore, segment_store_free)

/* In file order. `bytes` are needed only with NOT_IN_FILE. `tag` is the reader's own. */
bool segment_store_add(SegmentStore *store, int64_t earliest, uint64_t offset, const void *bytes,
                       uint32_t size, uint32_t tag, GError **error);

/* Calls segment_store_add_run() for each of the segment's runs. */
typedef void OpenSegment(void *reader, LoadedSegment *segment);

bool segment_store_replay(SegmentStore *store, OpenSegment *open, TakeFromRun *take, void *reader,
                          GError **error);
/* Ties go to the segment that is first in the file, and then to the run that was added first. */
void segment_store_add_run(SegmentStore *store, LoadedSegment *segment, void *run, int64_t time);
void segment_store_end_run(SegmentStore *store, LoadedSegment *segment);
