/* The names that a JIT compiler writes to /tmp/perf-PID.map, a line "START SIZE NAME" each. */
#pragma once

#include "event/stack.h"

typedef struct JitMap JitMap;

/* The file under `root`, which is "" for this machine's. It need not exist. */
JitMap *jit_map_new(const char *root, int32_t pid);
/* A running process's file, in its own root and under its own pid; it is followed as it grows. */
JitMap *jit_map_new_live(int32_t pid);
void jit_map_free(JitMap *map);

/* Its `function` is NULL if the file does not name the address. */
Frame jit_map_frame(JitMap *map, uint64_t address);
