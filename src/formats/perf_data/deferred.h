/* With `--call-graph fp,defer` a sample in the kernel has a cookie in place of its user frames, and
 * those follow in a record of their own when the thread leaves the kernel. That may be a long wait
 * later, so the first pass collects them. */
#pragma once

#include "formats/perf_data/record.h"

/* Newer than the oldest kernel headers that we build with. */
enum { RECORD_CALLCHAIN_DEFERRED = 22 };
#define CONTEXT_USER_DEFERRED ((uint64_t)-640)

typedef struct DeferredChains DeferredChains;

/* `chains` starts as NULL. */
void deferred_chains_add(DeferredChains **chains, const PerfRecord *record);
void deferred_chains_free(DeferredChains *chains);
/* The addresses, in the file's byte order. False if they never came. */
bool deferred_chains_find(const DeferredChains *chains, uint64_t cookie, Cursor *addresses);
