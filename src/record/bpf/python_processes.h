/* The table in which the loader tells BPF of each Python process. */
#pragma once

#include "symbols/runtime/python_protocol.h"

enum { PYTHON_BUCKETS = 256, PYTHON_BUCKET_SIZE = 4, PYTHON_EXEC_RING_BYTES = 1 << 16 };

typedef struct {
    __u64 key; /* 0 for a free place */
    PythonLayout layout;
} PythonProcess;

typedef struct {
    __u64 count; /* of those ever added */
    PythonProcess buckets[PYTHON_BUCKETS][PYTHON_BUCKET_SIZE];
} PythonProcesses;

/* A process is known by where its code and its stack begin. A fork keeps both and an exec changes
 * them, so neither needs telling. Should two programs share a key, the walk finds no code objects.
 */
static inline __u64 python_process_key(__u64 start_code, __u64 start_stack)
{
    return (start_code * 0x9e3779b97f4a7c15ULL + start_stack) * 0x9e3779b97f4a7c15ULL | 1;
}

static inline __u64 python_bucket(__u64 key)
{
    return key >> 56;
}
