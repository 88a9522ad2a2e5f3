#include "formats/perf_data/segments.h"

#include "base/compare.h"

enum { SEGMENT_SIZE = 64 << 10 }; /* a segment ends with the record that reaches this */

struct Segments {
    SegmentStore *store;
    bool swapped;
    bool compressed;

    /* The open segment, which is empty if its size is 0. */
    int64_t earliest;
    uint64_t offset;
    uint32_t size;      /* of its records, and of any that were skipped between them */
    GByteArray *copied; /* its records, if they are not in the input */
};

Segments *segments_new(Input *input, bool swapped)
{
    Segments *segments = g_new(Segments, 1);
    *segments = (Segments){segment_store_new(input), swapped, .copied = g_byte_array_new()};
    return segments;
}

void segments_free(Segments *segments)
{
    segment_store_free(segments->store);
    g_byte_array_unref(segments->copied);
    g_free(segments);
}

static bool close_segment(Segments *segments, GError **error)
{
    GByteArray *copied = segments->copied;
    bool ok = !segments->size || segment_store_add(segments->store, segments->earliest,
                                                   copied->len ? NOT_IN_FILE : segments->offset,
                                                   copied->data, segments->size, 0, error);
    g_byte_array_set_size(copied, 0);
    segments->size = 0;
    return ok;
}

bool segments_add(Segments *segments, const PerfRecord *record, uint64_t offset, GError **error)
{
    /* perf's mark between two rounds is the only thing that fits in such a gap. */
    enum { MAX_GAP = RECORD_HEADER_SIZE };
    bool copy = segments->compressed |= offset == NOT_IN_FILE;
    bool follows =
        copy ? segments->copied->len > 0 : offset - segments->offset - segments->size <= MAX_GAP;
    if (!follows && !close_segment(segments, error))
        return false;
    if (segments->size == 0) {
        segments->earliest = record->time;
        segments->offset = offset;
    }
    segments->earliest = MIN(segments->earliest, record->time);
    if (copy)
        g_byte_array_append(segments->copied, record->body.at - RECORD_HEADER_SIZE, record->size);
    segments->size = copy ? segments->copied->len : offset + record->size - segments->offset;
    return segments->size < SEGMENT_SIZE || close_segment(segments, error);
}

typedef struct {
    int64_t time;
    uint32_t offset;
} Entry;

typedef struct {
    LoadedSegment *segment;
    GArray *entries; /* in time order */
    guint next;
} Run;

typedef struct {
    const Segments *segments;
    const Attrs *attrs;
    RecordHandler *handle;
    void *data;
} Replay;

static void open_segment(void *reader, LoadedSegment *segment)
{
    const Replay *replay = reader;
    g_autoptr(GArray) entries = g_array_new(false, false, sizeof(Entry));
    Cursor records = cursor_over(segment->bytes, segment->size, replay->segments->swapped);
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
        g_array_append_val(entries, entry);
    }
    if (!sorted)
        g_array_sort(entries, compare_times);
    if (entries->len == 0)
        return;
    Run *run = g_new(Run, 1);
    *run = (Run){segment, g_array_ref(entries)};
    segment_store_add_run(replay->segments->store, segment, run,
                          g_array_index(entries, Entry, 0).time);
}

static int64_t take_record(void *reader, void *data)
{
    const Replay *replay = reader;
    Run *run = data;
    uint32_t offset = g_array_index(run->entries, Entry, run->next++).offset;
    Cursor bytes = cursor_over(run->segment->bytes + offset, run->segment->size - offset,
                               replay->segments->swapped);
    PerfRecord record;
    if (record_take(&bytes, &record) == FRAME_WHOLE && record_parse(replay->attrs, &record))
        replay->handle(replay->data, &record);
    if (run->next < run->entries->len)
        return g_array_index(run->entries, Entry, run->next).time;
    segment_store_end_run(replay->segments->store, run->segment);
    g_array_unref(run->entries);
    g_free(run);
    return RUN_ENDED;
}

bool segments_replay(Segments *segments, const Attrs *attrs, RecordHandler *handle, void *data,
                     GError **error)
{
    Replay replay = {segments, attrs, handle, data};
    return close_segment(segments, error) &&
           segment_store_replay(segments->store, open_segment, take_record, &replay, error);
}
