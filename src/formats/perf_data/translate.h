/* The second pass: turns records, in time order, into events. */
#pragma once

#include "formats/perf_data/file.h"

bool translate_records(const PerfFile *file, Segments *segments, EventSink sink, GError **error);
