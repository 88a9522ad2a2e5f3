/* Tells BPF which processes are Pythons, and where each keeps its frames. A Python reaches its own
 * code within milliseconds, long before its first event is translated, so a thread examines each
 * one as it is executed, and those that run already. */
#pragma once

#include "record/bpf/python_processes.h"

#include <stdint.h>

typedef struct PythonWatch PythonWatch;

/* `table` is BPF's own memory, and `exec_ring` the descriptor of its ring of pids. */
PythonWatch *python_watch_new(PythonProcesses *table, int exec_ring);
/* Starts the thread, with the caller's privileges. Should that fail, frames only begin later. */
void python_watch_start(PythonWatch *watch);
void python_watch_free(PythonWatch *watch);

/* For a Python that was found otherwise: one that a program has embedded. */
void python_watch_add(PythonWatch *watch, int32_t pid, const PythonLayout *layout);
