/* The records in one CPU's ring buffer pages, as kernel/trace/ring_buffer.c lays them out.
 * libtraceevent's kbuffer does the same but trusts every length. */
#pragma once

#include "formats/trace_dat/pages.h"

typedef struct {
    const uint8_t *bytes;
    uint32_t size;
    uint64_t stamp;
} RingRecord;

typedef struct {
    PageSource *source;
    uint32_t page_size;
    uint8_t long_size;
    bool big_endian;

    /* The ring sets these, and the caller clears them. */
    bool gap; /* records are missing before the latest */
    uint64_t lost_count;
    uint64_t damaged_pages;

    Cursor pages, page;
    uint64_t stamp;
} Ring;

enum { RING_MAX_INLINE_TYPE = 28, RING_DELTA_BITS = 27 };

/* Deals with a new page, or with the header of anything but a short record. */
bool ring_next_slowly(Ring *ring, RingRecord *record);

static inline uint32_t ring_header_type(const Ring *ring, uint32_t header)
{
    return ring->big_endian ? header >> RING_DELTA_BITS : header & 31;
}

static inline uint32_t ring_header_delta(const Ring *ring, uint32_t header)
{
    return ring->big_endian ? header & ((1U << RING_DELTA_BITS) - 1) : header >> 5;
}

/* A record has at least four bytes, and is valid until the next call. False at the end. */
static inline bool ring_next(Ring *ring, RingRecord *record)
{
    Cursor page = ring->page;
    uint32_t header = cursor_u32(&page);
    uint32_t type = ring_header_type(ring, header);
    const uint8_t *bytes = cursor_take(&page, type * 4);
    if (G_UNLIKELY(!bytes || type == 0 || type > RING_MAX_INLINE_TYPE))
        return ring_next_slowly(ring, record);
    ring->page.at = page.at;
    ring->stamp += ring_header_delta(ring, header);
    *record = (RingRecord){bytes, type * 4, ring->stamp};
    return true;
}
