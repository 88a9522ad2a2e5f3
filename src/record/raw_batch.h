/* Records as they were collected, and putting batches of them in order of time. */
#pragma once

#include "record/raw.h"

typedef struct {
    uint64_t *words; /* each record's length in words, and then the record */
    size_t length, capacity;
    size_t count;
    int64_t latest;         /* of its records' times */
    int64_t complete_until; /* no later batch has a record from before this */
} RawBatch;

/* `capacity` is in words, and only a guess. */
RawBatch *raw_batch_new(size_t capacity);
void raw_batch_free(RawBatch *batch);
void raw_batch_add(RawBatch *batch, const RawEvent *event, size_t size);

static inline size_t raw_batch_bytes(const RawBatch *batch)
{
    return batch->length * sizeof *batch->words;
}

typedef struct Sorter Sorter;

Sorter *sorter_new(void);
void sorter_free(Sorter *sorter);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Sorter, sorter_free)

/* Takes the batch, and passes on each record that is now known to be next. Ties keep their order.
 */
void sorter_add(Sorter *sorter, RawBatch *batch, void (*take)(void *data, const RawEvent *event),
                void *data);
