/* What one bar or lane shows, at every zoom: its exact items, and ever coarser summaries. */
#pragma once

#include "model/model.h"

/* What a thread's time is counted under: a State, or a part of one that is drawn apart. */
enum { KEY_IOWAIT = STATE_COUNT, KEY_GAP, STATE_KEY_COUNT };
enum { KEY_READ, KEY_WRITE, DISK_KEY_COUNT };

/* All of an item but its time. Few are distinct, so they are compared as bytes and stored once. */
typedef struct {
    const char *source;
    uint32_t key; /* what the item counts towards */
    ThreadId other;
    StackId stack;
    union {
        StackId waker_stack;
        uint32_t broadcast; /* of a flush */
    };
    uint32_t number; /* of an interval, its WaitSiteId */
    uint16_t cpu;
    uint8_t wake, flags;
} ItemAttributes;

typedef struct {
    int64_t start, end;
    int64_t extra; /* what it counts for beyond its length: a flush's wait, or 1 for an instant */
    ItemAttributes attributes;
} Item;

typedef struct {
    int64_t amount;
    uint32_t key;
} Share;

typedef struct {
    int64_t start, end;
    uint32_t first_share, share_count;
} Box;

/* Neighbouring items merged into boxes no longer than `resolution`. A longer item keeps a box to
 * itself, and no item is split, so whole boxes add up exactly. */
typedef struct {
    int64_t resolution;
    GArray *boxes, *shares;
} Level;

typedef struct Track Track;
struct Track {
    uint32_t id; /* in its timeline */
    uint32_t key_count;
    /* Items are in order and do not overlap. A track of sums has levels only. */
    uint32_t item_count;
    Item (*item)(const Track *track, uint32_t index);
    const void *data; /* these two are for `item` */
    uint32_t subject;
    GArray *levels; /* Level, finest first */
};

Track *track_new(uint32_t key_count);
/* `items` holds Item, and outlives the track. */
Track *track_of_items(uint32_t key_count, const GArray *items);
void track_free(Track *track);

/* Adds levels, each at most half the size of the one before, until one is small enough to draw. */
void track_summarise(Track *track);
Level *track_add_level(Track *track, int64_t resolution);

typedef void TakeShare(void *data, Span span, Share share);
/* Visits the coarsest form of the track that is no coarser than `resolution`, else its finest. */
void track_visit(const Track *track, int64_t resolution, TakeShare *take, void *data);
