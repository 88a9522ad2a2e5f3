#include "present/timeline/track.h"

enum {
    SMALL_ENOUGH = 2048,  /* items or boxes: about a screen's width */
    FIRST_REDUCTION = 24, /* a box costs several items' bytes, so the first level has far fewer */
    LEVEL_STEP = 4,
    ESTIMATE_STRIDE = 7,
};

static void level_clear(void *data)
{
    Level *level = data;
    g_array_unref(level->boxes);
    g_array_unref(level->shares);
}

static Level level_new(int64_t resolution)
{
    return (Level){resolution, g_array_new(false, false, sizeof(Box)),
                   g_array_new(false, false, sizeof(Share))};
}

Track *track_new(uint32_t key_count)
{
    Track *track = g_new0(Track, 1);
    track->key_count = key_count;
    track->levels = g_array_new(false, false, sizeof(Level));
    g_array_set_clear_func(track->levels, level_clear);
    return track;
}

static Item stored_item(const Track *track, uint32_t index)
{
    return g_array_index((const GArray *)track->data, Item, index);
}

Track *track_of_items(uint32_t key_count, const GArray *items)
{
    Track *track = track_new(key_count);
    track->item_count = items->len;
    track->item = stored_item;
    track->data = items;
    return track;
}

void track_free(Track *track)
{
    g_array_unref(track->levels);
    g_free(track);
}

static Level *last_level(const Track *track)
{
    return track->levels->len ? &g_array_index(track->levels, Level, track->levels->len - 1) : NULL;
}

Level *track_add_level(Track *track, int64_t resolution)
{
    Level level = level_new(resolution);
    g_array_append_val(track->levels, level);
    return last_level(track);
}

/* `level` is NULL for the items. */
static void visit(const Track *track, const Level *level, TakeShare *take, void *data)
{
    for (uint32_t i = 0; !level && i < track->item_count; i++) {
        Item item = track->item(track, i);
        Share share = {item.end - item.start + item.extra, item.attributes.key};
        if (share.amount > 0)
            take(data, (Span){item.start, item.end}, share);
    }
    for (guint i = 0; level && i < level->boxes->len; i++) {
        const Box *box = &g_array_index(level->boxes, Box, i);
        for (uint32_t s = 0; s < box->share_count; s++)
            take(data, (Span){box->start, box->end},
                 g_array_index(level->shares, Share, box->first_share + s));
    }
}

void track_visit(const Track *track, int64_t resolution, TakeShare *take, void *data)
{
    const Level *chosen = NULL;
    for (guint i = 0; i < track->levels->len; i++) {
        const Level *level = &g_array_index(track->levels, Level, i);
        if (level->resolution <= resolution || (i == 0 && !track->item))
            chosen = level;
    }
    visit(track, chosen, take, data);
}

typedef struct {
    Level level;
    Box open;
    Span last;        /* of the share before: the shares of one box stay together */
    uint32_t *places; /* by key: 1 + the index of its latest share */
} Merger;

static void close_box(Merger *merger)
{
    merger->open.share_count = merger->level.shares->len - merger->open.first_share;
    if (merger->open.share_count)
        g_array_append_val(merger->level.boxes, merger->open);
}

static void merge_share(void *data, Span span, Share share)
{
    Merger *merger = data;
    GArray *shares = merger->level.shares;
    bool same_box = span.start == merger->last.start && span.end == merger->last.end;
    if (!shares->len || (!same_box && span.end - merger->open.start > merger->level.resolution)) {
        close_box(merger);
        merger->open = (Box){.start = span.start, .first_share = shares->len};
    }
    merger->last = span;
    merger->open.end = span.end;
    uint32_t *place = &merger->places[share.key];
    if (*place > merger->open.first_share) {
        g_array_index(shares, Share, *place - 1).amount += share.amount;
    } else {
        g_array_append_val(shares, share);
        *place = shares->len;
    }
}

static Level merge(const Track *track, const Level *finer, int64_t resolution)
{
    g_autofree uint32_t *places = g_new0(uint32_t, track->key_count);
    Merger merger = {.level = level_new(resolution), .places = places};
    visit(track, finer, merge_share, &merger);
    close_box(&merger);
    return merger.level;
}

/* The finest resolution that promises FIRST_REDUCTION. From one item's start to the next is a step;
 * a long one takes a box, and short ones fill boxes in proportion. */
static int64_t first_resolution(const Track *track)
{
    double steps[64] = {0};
    double lengths[64] = {0};
    double total = 0;
    for (uint32_t i = 0; i + 1 < track->item_count; i += ESTIMATE_STRIDE, total++) {
        int64_t step = track->item(track, i + 1).start - track->item(track, i).start;
        int bits = step > 0 ? 64 - __builtin_clzll((uint64_t)step) : 0;
        steps[bits]++;
        lengths[bits] += (double)step;
    }
    double long_steps = total;
    double short_length = 0;
    int bits = 0;
    for (; bits < 60; bits++) {
        long_steps -= steps[bits];
        short_length += lengths[bits];
        if (2 * long_steps + short_length / (double)(INT64_C(1) << bits) <= total / FIRST_REDUCTION)
            break;
    }
    return INT64_C(1) << bits;
}

void track_summarise(Track *track)
{
    const Level *finer = last_level(track);
    uint32_t boxes = finer ? finer->boxes->len : track->item_count;
    uint32_t shares = finer ? finer->shares->len : track->item_count;
    if (boxes <= SMALL_ENOUGH)
        return;
    int64_t resolution = finer ? finer->resolution * LEVEL_STEP : first_resolution(track);
    while (boxes > SMALL_ENOUGH) {
        Level level = merge(track, last_level(track), resolution);
        boxes = level.boxes->len;
        if (level.shares->len <= shares / 2) {
            shares = level.shares->len;
            g_array_append_val(track->levels, level);
        } else {
            level_clear(&level);
        }
        if (resolution > MAX_TIME / LEVEL_STEP)
            break;
        resolution *= LEVEL_STEP;
    }
}
