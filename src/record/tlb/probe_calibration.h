/* An empty function in whywait itself, on which the cost of a probe is measured. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

typedef struct {
    void (*call)(uintptr_t cpu_state);
    uint64_t file_offset; /* in /proc/self/exe */
} EmptyFunction;

/* The kernel emulates a probed push, but single-steps most other instructions, at a second trap. */
EmptyFunction empty_function(bool starts_with_push);
/* The median time of a call, in nanoseconds. */
int64_t median_call_time(EmptyFunction empty, uint32_t cpu_index_offset);
