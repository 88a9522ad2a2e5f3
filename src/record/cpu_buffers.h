/* Empties the buffers of bpf/cpu_buffer.h. */
#pragma once

#include "record/raw_batch.h"

typedef struct CpuBuffers CpuBuffers;
struct recorder_bpf;

/* Sizes them, before the programs are loaded, to take about `bytes` in all. */
void cpu_buffers_configure(struct recorder_bpf *bpf, uint64_t bytes);
/* After the programs are loaded. NULL on failure, with errno set. */
CpuBuffers *cpu_buffers_map(const struct recorder_bpf *bpf);
void cpu_buffers_free(CpuBuffers *buffers);

void cpu_buffers_collect(CpuBuffers *buffers, RawBatch *batch);
