/* A perf event on each CPU. Its clock drives the CPU samples, and it tells of new mappings, for
 * which there is no tracepoint. One for each task instead would slow every context switch. */
#pragma once

#include "record/probes.h"
#include "record/raw_batch.h"

typedef struct CpuEvents CpuEvents;

/* `frequency` may be 0. NULL, with a warning in `trace`, where perf events cannot be had. */
CpuEvents *cpu_events_new(Probes *probes, uint32_t frequency, Trace *trace);
void cpu_events_free(CpuEvents *events);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(CpuEvents, cpu_events_free)

/* Adds the RAW_MAP, RAW_UNMAP_ALL and RAW_MAPS_LOST records since the last call. */
void cpu_events_collect(CpuEvents *events, RawBatch *batch);
