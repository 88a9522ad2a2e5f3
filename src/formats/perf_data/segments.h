/* Puts a perf.data's records in time order, in memory that depends on the number of CPUs and not
 * on the size of perf's buffers.
 *
 * perf writes each CPU's buffer in turn, so records near in time can be hundreds of megabytes
 * apart. The first pass cuts the records into small segments and notes the earliest time in each.
 * The second loads a segment when the merge reaches that time, and drops it once it is used up. */
#pragma once

#include "formats/input.h"
#include "formats/perf_data/record.h"

typedef struct Segments Segments;

Segments *segments_new(Input *input, bool swapped);
void segments_free(Segments *segments);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Segments, segments_free)

/* For a record that came out of a compressed one. Such records are kept in a temporary file. */
#define NOT_IN_FILE UINT64_MAX

/* Takes each parsed record of the kernel's in file order, with its offset in the input. */
bool segments_add(Segments *segments, const PerfRecord *record, uint64_t offset, GError **error);

typedef void RecordHandler(void *data, const PerfRecord *record);

/* Hands over the same records in time order, ties in file order. */
bool segments_replay(Segments *segments, const Attrs *attrs, RecordHandler *handle, void *data,
                     GError **error);
