/* The second pass: turns records, in time order, into events. */
#pragma once

#include "read/perf_data/file.h"

bool translate_records(const PerfFile *file, Segments *segments, EventSink sink, GError **error);
