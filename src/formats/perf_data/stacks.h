/* Keeps the symbols in step with a perf.data's processes, and makes stacks of its call chains. */
#pragma once

#include "formats/perf_data/file.h"

typedef struct Stacks Stacks;

Stacks *stacks_new(const PerfFile *file);
void stacks_free(Stacks *stacks);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Stacks, stacks_free)

/* Takes an MMAP or MMAP2 record. */
void stacks_map(Stacks *stacks, const PerfRecord *record);
/* For each new thread; its process is new too if `pid` is not its parent's. */
void stacks_fork(Stacks *stacks, int32_t parent_pid, int32_t pid);
/* For each thread that exits. */
void stacks_exit(Stacks *stacks, int32_t pid);

/* 0 if stacks are not wanted. With `or_ip`, a sample with no call chain gives its one address. */
StackId stacks_of_sample(Stacks *stacks, const PerfRecord *sample, bool or_ip);
