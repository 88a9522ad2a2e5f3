/* What the first lines of `perf script` text say about all of it. */
#pragma once

#include "formats/perf_script/decode.h"

bool is_perf_script(const uint8_t *head, size_t size);
/* Also gives the trace the facts that `perf script --header` prints. */
PerfDialect survey_perf_script(const uint8_t *head, size_t size, Trace *trace);
