/* The names that a JIT compiler writes to /tmp/perf-PID.map, a line "START SIZE NAME" each.
 * Addresses are reused and the file has no times, so the last line about an address wins. */
#pragma once

#include "event/stack.h"

typedef struct JitMap JitMap;

/* The file under `root`, which is "" for this machine's. It need not exist. */
JitMap *jit_map_new(const char *root, int32_t pid);
/* A running process's file, in its own root and under its own pid. It can still be read once the
 * process has gone. */
JitMap *jit_map_new_live(int32_t pid);
JitMap *jit_map_ref(JitMap *map);
void jit_map_free(JitMap *map);

/* After a fork, the parent's map names what the child's does not. */
void jit_map_inherit(JitMap *map, JitMap *parent);
/* Adds whole lines, and gives the bytes that they took. */
size_t jit_map_add_lines(JitMap *map, const char *text, size_t size);
/* Reads what a running process has added, unless it has just looked and `at_once` is false. Gives a
 * number that grows whenever a name may have changed. */
uint64_t jit_map_follow(JitMap *map, bool at_once);
/* For a running process. What is evicted is read again when it is next needed. */
size_t jit_map_bytes(const JitMap *map);
void jit_map_evict(JitMap *map);
void jit_map_close_if_deleted(JitMap *map);

/* Its `function` is NULL if the file does not name the address. */
Frame jit_map_frame(JitMap *map, uint64_t address);
/* Why there are no names, to follow the file's name: "does not exist". NULL if it was read whole.
 */
const char *jit_map_fault(const JitMap *map);

typedef struct {
    const char *file; /* how the name of its program or library begins */
    const char *name;
    const char *option; /* that makes it write a map */
} JitCompiler;

/* NULL unless this program or library is known to have one. */
const JitCompiler *jit_compiler_in(const char *path);
