/* Collects a binary reader's events and hands them to the sink in batches. */
#pragma once

#include "event/event.h"

enum {
    BATCH_CAPACITY = 256, /* small enough to stay in the first-level cache */
    BATCH_HELD = 16,      /* this many of the latest events can still be amended */
};

typedef struct {
    EventSink sink;
    uint64_t delivered;
    size_t count;
    Event events[BATCH_CAPACITY];
} EventBatch;

static inline void batch_deliver(EventBatch *batch, size_t count)
{
    if (count)
        batch->sink.take(batch->sink.data, batch->events, count);
    batch->delivered += count;
    batch->count -= count;
    memmove(batch->events, batch->events + count, batch->count * sizeof(Event));
}

static inline void batch_flush(EventBatch *batch)
{
    batch_deliver(batch, batch->count);
}

/* A zeroed event to fill in. It counts only if batch_commit() follows. */
static inline Event *batch_next(EventBatch *batch)
{
    if (batch->count == BATCH_CAPACITY)
        batch_deliver(batch, BATCH_CAPACITY - BATCH_HELD);
    return memset(&batch->events[batch->count], 0, sizeof(Event));
}

static inline void batch_commit(EventBatch *batch)
{
    batch->count++;
}

static inline void batch_add(EventBatch *batch, const Event *event)
{
    *batch_next(batch) = *event;
    batch_commit(batch);
}
