/* Each CPU's own buffer for the most frequent records. It takes no lock, and so costs a fraction of
 * a ring that CPUs share. What does not fit goes to the ring. The loader maps it. */
#pragma once

#include "record/bpf/request_protocol.h"

enum { SLOTS_PER_MARK = 2 };
_Static_assert(sizeof(RawMark) == SLOTS_PER_MARK * sizeof(RawEvent), "a mark fills its slots");

/* The counts are of slots, and wrap around. */
typedef struct {
    __u32 written;
    __u32 in_use; /* by a program that another may have interrupted */
    __u32 taken;
    __u32 rest_of_cache_line[13];
    /* A power of two of them, and one more for a RawMark that begins in the last. */
    RawEvent slots[];
} RawCpuBuffer;
