#include "formats/trace_dat/ring.h"

enum { TYPE_LONG = 0, TYPE_PADDING = 29, TYPE_TIME_EXTEND = 30, TYPE_TIME_STAMP = 31 };

/* In a page's `commit`, above its length. */
#define MISSED_EVENTS (UINT32_C(1) << 31)
#define MISSED_STORED (UINT32_C(1) << 30)
#define LENGTH_MASK ((UINT32_C(1) << 27) - 1)
/* An absolute time stamp has no room for these. */
#define STAMP_TOP_BITS (UINT64_C(0xf8) << 56)

static uint64_t read_long(const Ring *ring, Cursor *cursor)
{
    return ring->long_size == 4 ? cursor_u32(cursor) : cursor_u64(cursor);
}

static void abandon_page(Ring *ring)
{
    ring->page.at = ring->page.end;
    ring->damaged_pages++;
    ring->gap = true;
}

static bool open_page(Ring *ring)
{
    if (!cursor_left(&ring->pages) && !page_source_next(ring->source, &ring->pages))
        return false;
    bool cut = cursor_left(&ring->pages) < ring->page_size;
    Cursor page = cursor_slice(&ring->pages, MIN(ring->page_size, cursor_left(&ring->pages)));
    ring->stamp = cursor_u64(&page);
    uint32_t commit = read_long(ring, &page);
    size_t length = commit & LENGTH_MASK;
    ring->page = cursor_slice(&page, cut ? MIN(length, cursor_left(&page)) : length);
    if (ring->page.overrun) {
        abandon_page(ring);
    } else if (commit & MISSED_EVENTS) {
        ring->gap = true;
        ring->lost_count += commit & MISSED_STORED ? read_long(ring, &page) : 0;
    }
    return true;
}

/* False if the entry is no record. */
static bool read_entry(Ring *ring, RingRecord *record)
{
    Cursor *page = &ring->page;
    uint32_t header = cursor_u32(page);
    uint32_t type = ring_header_type(ring, header);
    uint64_t delta = ring_header_delta(ring, header);
    if (type == TYPE_PADDING && delta == 0) { /* fills the rest of the page */
        page->at = page->end;
        return false;
    }
    if (type == TYPE_TIME_EXTEND || type == TYPE_TIME_STAMP) {
        delta += (uint64_t)cursor_u32(page) << RING_DELTA_BITS;
        ring->stamp =
            type == TYPE_TIME_STAMP ? delta | (ring->stamp & STAMP_TOP_BITS) : ring->stamp + delta;
        return false;
    }
    /* A length in a word of its own counts that word. */
    uint64_t size = type * 4;
    if (type == TYPE_LONG || type == TYPE_PADDING)
        size = (uint32_t)(cursor_u32(page) - 4 + 3) & ~3U;
    ring->stamp += delta;
    *record = (RingRecord){cursor_take(page, size), size, ring->stamp};
    page->overrun |= size == 0 && type == TYPE_LONG;
    return type != TYPE_PADDING;
}

bool ring_next_slowly(Ring *ring, RingRecord *record)
{
    for (;;) {
        while (!cursor_left(&ring->page)) {
            if (!open_page(ring))
                return false;
        }
        bool is_record = read_entry(ring, record);
        if (ring->page.overrun)
            abandon_page(ring);
        else if (is_record)
            return true;
    }
}
