/* Knows which running processes have a language runtime, and hands their stacks to its reader. */
#pragma once

#include "symbols/runtime/runtime.h"

typedef struct Runtimes Runtimes;

/* What could not be read, and why, goes to trace_warn(). */
Runtimes *runtimes_new(Trace *trace);
void runtimes_free(Runtimes *runtimes);

void runtimes_note_fork(Runtimes *runtimes, int32_t parent_pid, int32_t child_pid);
/* The process has mapped this file. */
void runtimes_note_mapping(Runtimes *runtimes, int32_t pid, const char *path);
/* The process has ended, or executes another program, or what is cached of it is to be evicted. */
void runtimes_forget(Runtimes *runtimes, int32_t pid);
size_t runtimes_cached_bytes(const Runtimes *runtimes, int32_t pid);

typedef struct {
    const Runtime *runtime; /* NULL for a process that has none */
    void *state;
} Attachment;

/* A process is examined when it is first asked for. One that had Python frames is a Python, even
 * if it has gone by now. */
Attachment runtimes_find(Runtimes *runtimes, int32_t pid, bool had_python_frames);
