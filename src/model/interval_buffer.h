/* Closed intervals on their way to the observers. A loss is announced only at its end, so the
 * latest intervals are held back, where it can still turn them to unknown. */
#pragma once

#include "model/model.h"

enum { INTERVAL_BUFFER_SIZE = 1 << 16, INTERVAL_BUFFER_BLOCK = 1 << 9 };

typedef struct {
    Interval *held;       /* a ring */
    int64_t *known_until; /* beside `held`, for those that a gap begins in */
    uint64_t delivered, added;
    size_t capacity; /* grows to INTERVAL_BUFFER_SIZE before the ring first wraps */
    Span window;
    const GPtrArray *threads; /* Thread, whose totals are kept here */
    GArray *observers;        /* Observer */
} IntervalBuffer;

void interval_buffer_init(IntervalBuffer *buffer, const GPtrArray *threads);
void interval_buffer_clear(IntervalBuffer *buffer);
/* Delivers the oldest intervals, up to INTERVAL_BUFFER_BLOCK of them. */
void interval_buffer_deliver_block(IntervalBuffer *buffer);

void interval_buffer_make_room(IntervalBuffer *buffer);

/* Room for the next interval, whose ticket is `added` as it was before the call. */
static inline Interval *interval_buffer_add(IntervalBuffer *buffer)
{
    if (G_UNLIKELY(buffer->added - buffer->delivered == buffer->capacity))
        interval_buffer_make_room(buffer);
    return &buffer->held[buffer->added++ % INTERVAL_BUFFER_SIZE];
}

/* NULL once it has been delivered. */
static inline Interval *interval_buffer_held(IntervalBuffer *buffer, uint64_t ticket)
{
    bool held = ticket >= buffer->delivered && ticket < buffer->added;
    return held ? &buffer->held[ticket % INTERVAL_BUFFER_SIZE] : NULL;
}

/* From `ticket` on, makes time off a CPU after `since` unknown: it may have been spent on the CPU
 * that lost its events. False if some of those intervals are already delivered. */
bool interval_buffer_doubt(IntervalBuffer *buffer, uint64_t ticket, int64_t since);
