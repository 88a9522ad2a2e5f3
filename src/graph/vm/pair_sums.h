/* A sum for each pair of threads. */
#pragma once

#include "base/record_set.h"
#include "model/thread.h"

typedef struct {
    ThreadId vcpu, other;
} ThreadPair;

typedef struct {
    RecordSet pairs; /* ThreadPair */
    GArray *sums;    /* int64_t, in the order of `pairs` */
} PairSums;

static inline void pair_sums_init(PairSums *sums)
{
    record_set_init(&sums->pairs, sizeof(ThreadPair));
    sums->sums = g_array_new(false, true, sizeof(int64_t));
}

static inline void pair_sums_clear(PairSums *sums)
{
    record_set_clear(&sums->pairs);
    g_array_unref(sums->sums);
}

static inline void pair_sums_add(PairSums *sums, ThreadPair pair, int64_t amount)
{
    uint32_t index = record_set_add(&sums->pairs, &pair);
    if (index == sums->sums->len)
        g_array_set_size(sums->sums, index + 1);
    g_array_index(sums->sums, int64_t, index) += amount;
}

static inline int64_t pair_sums_at(const PairSums *sums, uint32_t index, ThreadPair *pair)
{
    *pair = *(const ThreadPair *)record_set_at(&sums->pairs, index);
    return g_array_index(sums->sums, int64_t, index);
}
