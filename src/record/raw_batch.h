/* Records as they were collected, and putting batches of them in order of time. */
#pragma once

#include "record/raw.h"

typedef struct {
    uint64_t *words; /* each record's length in words, and then the record */
    size_t length, capacity;
    size_t count;
    int64_t latest;         /* of its records' times */
    int64_t complete_until; /* no later batch has a record from before this */
    GAsyncQueue *pool;
} RawBatch;

/* Keeps a few batches for reuse: fresh pages cost more than all the work on what is in them. Free
 * it with g_async_queue_unref(), after its batches. */
GAsyncQueue *raw_batch_pool_new(void);
RawBatch *raw_batch_new(GAsyncQueue *pool);
void raw_batch_free(RawBatch *batch);

static inline void raw_batch_add(RawBatch *batch, const RawEvent *event, size_t size)
{
    size_t words = (size + sizeof *batch->words - 1) / sizeof *batch->words;
    size_t end = batch->length + 1 + words;
    if (end > batch->capacity) {
        batch->capacity = end + end / 2;
        batch->words = g_renew(uint64_t, batch->words, batch->capacity);
    }
    batch->words[batch->length] = words;
    memcpy(&batch->words[batch->length + 1], event, size);
    batch->length = end;
    batch->count++;
    batch->latest = MAX(batch->latest, (int64_t)event->time);
}

static inline size_t raw_batch_bytes(const RawBatch *batch)
{
    return batch->length * sizeof *batch->words;
}

typedef struct Sorter Sorter;

Sorter *sorter_new(void);
void sorter_free(Sorter *sorter);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Sorter, sorter_free)

/* Takes the batch, and passes on each record that is now known to be next. Ties keep their order,
 * but for those that are RAW_BUFFERED. */
void sorter_add(Sorter *sorter, RawBatch *batch, void (*take)(void *data, const RawEvent *event),
                void *data);
