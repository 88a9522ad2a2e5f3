/* Records as they were collected, and putting batches of them in order of time. */
#pragma once

#include "record/raw.h"

typedef struct {
    GByteArray *bytes;
    GArray *offsets;        /* uint32_t */
    int64_t latest;         /* of its records' times */
    int64_t complete_until; /* no later batch has a record from before this */
} RawBatch;

RawBatch *raw_batch_new(void);
void raw_batch_free(RawBatch *batch);
void raw_batch_add(RawBatch *batch, const RawEvent *event, size_t size);

typedef struct Sorter Sorter;

Sorter *sorter_new(void);
void sorter_free(Sorter *sorter);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Sorter, sorter_free)

/* Takes the batch, and passes on each record that is now known to be next. Ties keep their order.
 */
void sorter_add(Sorter *sorter, RawBatch *batch, void (*take)(void *data, const RawEvent *event),
                void *data);
