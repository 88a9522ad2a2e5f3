/* What the rows of a guest's CPUs and threads need, where its trace is joined to its host's. */
#pragma once

#include "graph/graph.h"
#include "present/timeline/track.h"

/* "CPU 1", or "vm159 CPU 0" for a guest's. Interned. */
const char *cpu_name(const Trace *trace, uint32_t cpu);

/* Items for the time that a guest's thread waited for a thread of the host, which is their
 * `other`: its own vCPU's, or a device's. Their `source` says so in words. */
GArray *host_waits(const WaitGraph *graph, ThreadId thread);
