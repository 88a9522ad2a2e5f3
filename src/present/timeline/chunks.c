#include "present/timeline/chunks.h"

#include "base/record_set.h"
#include "present/timeline/columns.h"
#include "present/timeline/manifest.h"

enum { ITEMS_PER_CHUNK = 8192, BOXES_PER_CHUNK = 2048, ATTRIBUTE_COUNT = 9 };

/* A run of a track's items, or of one level's boxes. */
typedef struct {
    const Track *track;
    const Level *level; /* NULL for items */
    uint32_t first, count;
    bool coarsest;
} Slice;

struct Chunks {
    const Timeline *timeline;
    int64_t origin;
    GArray *slices; /* from FIRST_TRACK_CHUNK on */
    GBytes *manifest;
};

static Span element_span(const Track *track, const Level *level, uint32_t index)
{
    if (level) {
        const Box *box = &g_array_index(level->boxes, Box, index);
        return (Span){box->start, box->end};
    }
    Item item = track->item(track, index);
    return (Span){item.start, item.end};
}

/* Gives the level's entry in the manifest: its first chunk, where each starts, and where all end.
 */
static json_t *slice_level(Chunks *chunks, const Track *track, const Level *level, bool coarsest)
{
    uint32_t total = level ? level->boxes->len : track->item_count;
    uint32_t step = level ? BOXES_PER_CHUNK : ITEMS_PER_CHUNK;
    json_int_t first_chunk = chunks_count(chunks);
    json_t *bounds = json_array();
    for (uint32_t first = 0; first < total; first += step) {
        Slice slice = {track, level, first, MIN(step, total - first), coarsest};
        g_array_append_val(chunks->slices, slice);
        json_array_append_new(
            bounds, json_integer(element_span(track, level, first).start - chunks->origin));
    }
    if (total)
        json_array_append_new(
            bounds, json_integer(element_span(track, level, total - 1).end - chunks->origin));
    return json_pack("{sI sI sI sI so}", "resolution", (json_int_t)(level ? level->resolution : 0),
                     "chunk", first_chunk, "perChunk", (json_int_t)step, "count", (json_int_t)total,
                     "bounds", bounds);
}

static json_t *slice_track(void *data, uint32_t id)
{
    Chunks *chunks = data;
    const Track *track = chunks->timeline->tracks->pdata[id];
    json_t *levels = json_array();
    if (track->item)
        json_array_append_new(levels, slice_level(chunks, track, NULL, !track->levels->len));
    for (guint i = 0; i < track->levels->len; i++)
        json_array_append_new(levels,
                              slice_level(chunks, track, &g_array_index(track->levels, Level, i),
                                          i + 1 == track->levels->len));
    return levels;
}

Chunks *chunks_new(const Timeline *timeline, const char *title)
{
    Chunks *chunks = g_new(Chunks, 1);
    *chunks = (Chunks){timeline, model_trace_span(timeline->model).start,
                       g_array_new(false, false, sizeof(Slice))};
    JsonChunk *manifest = json_chunk_new();
    manifest_add(manifest, timeline, title);
    json_chunk_add_list(manifest, "tracks", timeline->tracks->len, slice_track, chunks);
    chunks->manifest = json_chunk_finish(manifest);
    return chunks;
}

void chunks_free(Chunks *chunks)
{
    g_array_unref(chunks->slices);
    g_bytes_unref(chunks->manifest);
    g_free(chunks);
}

uint32_t chunks_count(const Chunks *chunks)
{
    return FIRST_TRACK_CHUNK + chunks->slices->len;
}

static const Slice *slice_of(const Chunks *chunks, uint32_t id)
{
    return &g_array_index(chunks->slices, Slice, id - FIRST_TRACK_CHUNK);
}

bool chunk_is_overview(const Chunks *chunks, uint32_t id)
{
    return id == CHUNK_MANIFEST || (id >= FIRST_TRACK_CHUNK && slice_of(chunks, id)->coarsest);
}

/* Three columns: the first start, the time between each span and the one before, and its length. */
static void add_spans(Columns *columns, const Span *spans, uint32_t count, int64_t origin)
{
    g_autofree uint64_t *values = g_new(uint64_t, count);
    columns_add(columns, &(uint64_t){(uint64_t)(spans[0].start - origin)}, 1);
    for (uint32_t i = 0; i < count; i++)
        values[i] = i ? (uint64_t)MAX(spans[i].start - spans[i - 1].end, 0) : 0;
    columns_add(columns, values, count);
    for (uint32_t i = 0; i < count; i++)
        values[i] = (uint64_t)(spans[i].end - spans[i].start);
    columns_add(columns, values, count);
}

/* A column for each field. Threads, CPUs and sources count from 1, with 0 for none. */
static void add_attributes(Columns *columns, const RecordSet *distinct, const NameTable *names)
{
    g_autofree uint64_t *values = g_new(uint64_t, (size_t)distinct->count * ATTRIBUTE_COUNT);
    for (uint32_t i = 0; i < distinct->count; i++) {
        const ItemAttributes *attributes = record_set_at(distinct, i);
        const uint64_t fields[ATTRIBUTE_COUNT] = {
            attributes->key,
            (ThreadId)(attributes->other + 1),
            (uint16_t)(attributes->cpu + 1),
            name_table_place(names, attributes->source),
            attributes->stack,
            attributes->waker_stack,
            attributes->number,
            attributes->wake,
            attributes->flags,
        };
        for (size_t field = 0; field < ATTRIBUTE_COUNT; field++)
            values[field * distinct->count + i] = fields[field];
    }
    for (size_t field = 0; field < ATTRIBUTE_COUNT; field++)
        columns_add(columns, values + field * distinct->count, distinct->count);
}

static void add_items(Columns *columns, const Chunks *chunks, const Slice *slice)
{
    g_autofree Span *spans = g_new(Span, slice->count);
    g_autofree uint64_t *extras = g_new(uint64_t, slice->count);
    g_autofree uint64_t *places = g_new(uint64_t, slice->count);
    g_auto(RecordSet) distinct;
    record_set_init(&distinct, sizeof(ItemAttributes));
    for (uint32_t i = 0; i < slice->count; i++) {
        Item item = slice->track->item(slice->track, slice->first + i);
        spans[i] = (Span){item.start, item.end};
        extras[i] = (uint64_t)item.extra;
        places[i] = record_set_add(&distinct, &item.attributes);
    }
    add_spans(columns, spans, slice->count, chunks->origin);
    columns_add(columns, extras, slice->count);
    columns_add(columns, places, slice->count);
    add_attributes(columns, &distinct, &chunks->timeline->names);
}

static void add_boxes(Columns *columns, const Chunks *chunks, const Slice *slice)
{
    const Box *boxes = &g_array_index(slice->level->boxes, Box, slice->first);
    g_autofree Span *spans = g_new(Span, slice->count);
    g_autofree uint64_t *counts = g_new(uint64_t, slice->count);
    uint32_t total = 0;
    for (uint32_t i = 0; i < slice->count; i++) {
        spans[i] = (Span){boxes[i].start, boxes[i].end};
        counts[i] = boxes[i].share_count;
        total += boxes[i].share_count;
    }
    add_spans(columns, spans, slice->count, chunks->origin);
    columns_add(columns, counts, slice->count);

    const Share *shares = &g_array_index(slice->level->shares, Share, boxes[0].first_share);
    g_autofree uint64_t *values = g_new(uint64_t, total);
    for (uint32_t i = 0; i < total; i++)
        values[i] = shares[i].key;
    columns_add(columns, values, total);
    for (uint32_t i = 0; i < total; i++)
        values[i] = (uint64_t)shares[i].amount;
    columns_add(columns, values, total);
}

GBytes *chunk_encode(const Chunks *chunks, uint32_t id)
{
    if (id == CHUNK_MANIFEST)
        return g_bytes_ref(chunks->manifest);
    if (id == CHUNK_STACKS)
        return stacks_chunk(chunks->timeline);
    const Slice *slice = slice_of(chunks, id);
    Columns *columns = columns_new();
    if (slice->level)
        add_boxes(columns, chunks, slice);
    else
        add_items(columns, chunks, slice);
    return columns_finish(columns);
}
