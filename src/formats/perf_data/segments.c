#include "formats/perf_data/segments.h"

#include "base/merge_heap.h"
#include "formats/perf_data/spill.h"

#include <inttypes.h>

enum {
    SEGMENT_SIZE = 64 << 10, /* a segment ends with the record that reaches this */
    MAX_LOADED = 1 << 30,    /* about two segments for each of MAX_CPUS */
};

typedef struct {
    int64_t earliest;
    uint64_t offset;      /* in the input, or in the spill */
    uint32_t rank;        /* its place in the file */
    uint32_t size;        /* of its records, and of any that were skipped between them */
    uint32_t packed_size; /* in the spill; 0 if it is in the input */
} Segment;

struct Segments {
    Input *input;
    bool swapped;
    GArray *closed;
    Segment open;       /* empty if its size is 0 */
    GByteArray *copied; /* the open segment, if it is not in the input */
    Spill *spill;
};

Segments *segments_new(Input *input, bool swapped)
{
    Segments *segments = g_new(Segments, 1);
    *segments = (Segments){.input = input,
                           .swapped = swapped,
                           .closed = g_array_new(false, false, sizeof(Segment)),
                           .copied = g_byte_array_new()};
    return segments;
}

void segments_free(Segments *segments)
{
    g_array_unref(segments->closed);
    g_byte_array_unref(segments->copied);
    g_clear_pointer(&segments->spill, spill_free);
    g_free(segments);
}

static bool close_segment(Segments *segments, GError **error)
{
    Segment *open = &segments->open;
    if (segments->copied->len) {
        if (!segments->spill && !(segments->spill = spill_new(error)))
            return false;
        if (!spill_write(segments->spill, segments->copied->data, open->size, &open->offset,
                         &open->packed_size, error))
            return false;
        g_byte_array_set_size(segments->copied, 0);
    }
    open->rank = segments->closed->len;
    if (open->size)
        g_array_append_val(segments->closed, *open);
    open->size = 0;
    return true;
}

bool segments_add(Segments *segments, const PerfRecord *record, uint64_t offset, GError **error)
{
    /* perf's mark between two rounds is the only thing that fits in such a gap. */
    enum { MAX_GAP = RECORD_HEADER_SIZE };
    Segment *open = &segments->open;
    bool copy = offset == NOT_IN_FILE || segments->copied->len || segments->spill;
    bool follows = copy ? segments->copied->len > 0 : offset - open->offset - open->size <= MAX_GAP;
    if (!follows && !close_segment(segments, error))
        return false;
    if (open->size == 0)
        *open = (Segment){.earliest = record->time, .offset = offset};
    open->earliest = MIN(open->earliest, record->time);
    if (copy)
        g_byte_array_append(segments->copied, record->body.at - RECORD_HEADER_SIZE, record->size);
    open->size = copy ? segments->copied->len : offset + record->size - open->offset;
    return open->size < SEGMENT_SIZE || close_segment(segments, error);
}

typedef struct {
    int64_t time;
    uint32_t offset;
} Entry;

typedef struct {
    GArray *entries; /* in time order */
    guint next;
    uint32_t size;
    uint8_t bytes[];
} Loaded;

typedef struct {
    const Segments *segments;
    const Attrs *attrs;
    GArray *heap; /* of Loaded segments */
    uint64_t loaded_size;
} Replay;

static void unload(Replay *replay, Loaded *loaded)
{
    replay->loaded_size -= loaded->size;
    g_array_unref(loaded->entries);
    g_free(loaded);
}

/* For Segments and Entries, which both start with their time. g_array_sort() is stable. */
static int by_time(const void *a, const void *b)
{
    int64_t first = *(const int64_t *)a;
    int64_t second = *(const int64_t *)b;
    return (first > second) - (first < second);
}

static void index_records(const Replay *replay, Loaded *loaded)
{
    Cursor records = cursor_over(loaded->bytes, loaded->size, replay->segments->swapped);
    PerfRecord record;
    Entry entry = {0};
    bool sorted = true;
    for (; record_take(&records, &record) == FRAME_WHOLE; entry.offset += record.size) {
        int64_t time =
            record.type < RECORD_FIRST_OF_TOOLS ? record_time(replay->attrs, &record) : -1;
        if (time < 0)
            continue;
        sorted &= time >= entry.time;
        entry.time = time;
        g_array_append_val(loaded->entries, entry);
    }
    if (!sorted)
        g_array_sort(loaded->entries, by_time);
}

static bool fetch(const Segments *segments, const Segment *segment, uint8_t *bytes, GError **error)
{
    if (segment->packed_size)
        return spill_read(segments->spill, segment->offset, segment->packed_size, bytes,
                          segment->size, error);
    ssize_t got = input_read_at(segments->input, bytes, segment->size, segment->offset, error);
    if (got >= 0 && (size_t)got != segment->size)
        return fail(error, "byte %" PRIu64 ": the file shrank while it was read", segment->offset);
    return got >= 0;
}

static bool load(Replay *replay, const Segment *segment, GError **error)
{
    if (replay->loaded_size > MAX_LOADED)
        return fail(error, "its records are so far out of time order that sorting them would take "
                           "more than 1 GiB");
    Loaded *loaded = g_malloc(sizeof *loaded + segment->size);
    *loaded = (Loaded){g_array_new(false, false, sizeof(Entry)), 0, segment->size};
    replay->loaded_size += segment->size;
    bool fetched = fetch(replay->segments, segment, loaded->bytes, error);
    if (fetched)
        index_records(replay, loaded);
    if (loaded->entries->len)
        merge_heap_add(replay->heap, (MergeHead){g_array_index(loaded->entries, Entry, 0).time,
                                                 segment->rank, loaded});
    else
        unload(replay, loaded);
    return fetched;
}

static void hand_over_first(Replay *replay, RecordHandler *handle, void *data)
{
    MergeHead head = *merge_heap_first(replay->heap);
    Loaded *loaded = head.source;
    uint32_t offset = g_array_index(loaded->entries, Entry, loaded->next++).offset;
    Cursor bytes =
        cursor_over(loaded->bytes + offset, loaded->size - offset, replay->segments->swapped);
    PerfRecord record;
    if (record_take(&bytes, &record) == FRAME_WHOLE && record_parse(replay->attrs, &record))
        handle(data, &record);
    if (loaded->next < loaded->entries->len) {
        head.time = g_array_index(loaded->entries, Entry, loaded->next).time;
        merge_heap_replace_first(replay->heap, head);
    } else {
        merge_heap_remove_first(replay->heap);
        unload(replay, loaded);
    }
}

bool segments_replay(Segments *segments, const Attrs *attrs, RecordHandler *handle, void *data,
                     GError **error)
{
    if (!close_segment(segments, error))
        return false;
    g_array_sort(segments->closed, by_time);
    g_autoptr(GArray) heap = merge_heap_new();
    Replay replay = {segments, attrs, heap};
    bool ok = true;
    for (guint i = 0; ok && i < segments->closed->len; i++) {
        const Segment *segment = &g_array_index(segments->closed, Segment, i);
        MergeHead next = {segment->earliest, segment->rank};
        while (heap->len && merge_head_precedes(merge_heap_first(heap), &next))
            hand_over_first(&replay, handle, data);
        ok = load(&replay, segment, error);
    }
    while (ok && heap->len)
        hand_over_first(&replay, handle, data);
    for (guint i = 0; i < heap->len; i++)
        unload(&replay, merge_heap_first(heap)[i].source);
    return ok;
}
