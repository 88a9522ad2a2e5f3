/* Cuts a perf.data's records into segments, to be read in time order. perf writes each CPU's buffer
 * in turn, so records near in time can be hundreds of megabytes apart. */
#pragma once

#include "formats/perf_data/record.h"
#include "formats/segment_store.h"

typedef struct Segments Segments;

Segments *segments_new(Input *input, bool swapped);
void segments_free(Segments *segments);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Segments, segments_free)

/* Takes each parsed record of the kernel's in file order, with its offset in the input, or
 * NOT_IN_FILE if it came out of a compressed one. */
bool segments_add(Segments *segments, const PerfRecord *record, uint64_t offset, GError **error);

typedef void RecordHandler(void *data, const PerfRecord *record);

/* Hands over the same records in time order, ties in file order. */
bool segments_replay(Segments *segments, const Attrs *attrs, RecordHandler *handle, void *data,
                     GError **error);
