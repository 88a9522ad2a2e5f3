/* The table in which the loader teaches the BPF programs how to step from a frame to its caller.
 * Both map it, and neither takes a lock. */
#pragma once

#include <linux/types.h>

enum { STEP_BUCKET_BITS = 15, STEP_BUCKETS = 1 << STEP_BUCKET_BITS, STEPS_PER_BUCKET = 4 };

/* The same numbers as StepKind. */
enum { RAW_STEP_NONE, RAW_STEP_OUTERMOST, RAW_STEP_FROM_SP, RAW_STEP_FROM_FP };

/* A SimpleStep in one word. */
typedef union {
    struct {
        __u32 kind : 2, cfa_offset : 30;
        __s16 pc_offset, fp_offset;
    };
    __u64 bits;
} RawStep;

typedef struct {
    struct {
        __u64 check; /* key ^ step, so that an entry read while it is written matches no key */
        __u64 step;  /* RawStep */
    } entries[STEPS_PER_BUCKET];
} RawStepBucket;

static inline __u64 mix(__u64 hash, __u64 word)
{
    hash = (hash ^ word) * 0x9e3779b97f4a7c15ULL;
    return hash ^ hash >> 32;
}

/* `address_space` is RawStack's. The key's top bits choose the bucket. */
static inline __u64 step_key(__u64 address_space, __u64 code_address)
{
    return mix(address_space, code_address);
}

static inline __u32 step_bucket(__u64 key)
{
    return key >> (64 - STEP_BUCKET_BITS);
}
