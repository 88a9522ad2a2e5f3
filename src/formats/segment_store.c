#include "formats/segment_store.h"

#include "base/compare.h"

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <unistd.h>
#include <zstd.h>

enum {
    MAX_KEPT = 8 << 20,   /* of copies, before they go to a temporary file */
    MAX_LOADED = 1 << 30, /* about two of perf's segments for each of MAX_CPUS */
    RUN_BITS = 4,
};

typedef enum { IN_INPUT, IN_MEMORY, IN_SPILL } Place;

typedef struct {
    int64_t earliest;
    uint64_t offset;
    uint32_t rank, size, tag;
    uint32_t packed_size; /* in the spill */
    Place place;
} Segment;

struct SegmentStore {
    Input *input;
    GArray *segments;
    GByteArray *kept;

    FILE *spill; /* blocks that are compressed separately */
    uint64_t spill_size;
    GByteArray *packed;
    ZSTD_CCtx *packer;
    ZSTD_DCtx *unpacker;

    RunSorter *sorter;
    uint64_t loaded_size;
};

SegmentStore *segment_store_new(Input *input)
{
    SegmentStore *store = g_new(SegmentStore, 1);
    *store = (SegmentStore){.input = input,
                            .segments = g_array_new(false, false, sizeof(Segment)),
                            .kept = g_byte_array_new(),
                            .packed = g_byte_array_new(),
                            .sorter = run_sorter_new()};
    return store;
}

void segment_store_free(SegmentStore *store)
{
    g_array_unref(store->segments);
    g_byte_array_unref(store->kept);
    g_clear_pointer(&store->spill, fclose);
    g_byte_array_unref(store->packed);
    ZSTD_freeCCtx(store->packer);
    ZSTD_freeDCtx(store->unpacker);
    g_array_unref(store->sorter);
    g_free(store);
}

static bool fail_to_spill(GError **error)
{
    return fail(error, "cannot use a temporary file in %s: %s; set TMPDIR to another folder",
                g_get_tmp_dir(), g_strerror(errno));
}

static bool open_spill(SegmentStore *store, GError **error)
{
    g_autofree char *path = NULL;
    int fd = g_file_open_tmp("whywait-XXXXXX", &path, error);
    if (fd < 0)
        return false;
    unlink(path);
    store->spill = fdopen(fd, "w+");
    store->packer = ZSTD_createCCtx();
    store->unpacker = ZSTD_createDCtx();
    return true;
}

static bool spill(SegmentStore *store, Segment *segment, const void *bytes, GError **error)
{
    enum { FAST_LEVEL = -1 };
    if (!store->spill && !open_spill(store, error))
        return false;
    GByteArray *packed = g_byte_array_set_size(store->packed, ZSTD_compressBound(segment->size));
    size_t used = ZSTD_compressCCtx(store->packer, packed->data, packed->len, bytes, segment->size,
                                    FAST_LEVEL);
    if (ZSTD_isError(used) || fwrite(packed->data, 1, used, store->spill) != used ||
        fflush(store->spill) != 0)
        return fail_to_spill(error);
    segment->place = IN_SPILL;
    segment->offset = store->spill_size;
    segment->packed_size = used;
    store->spill_size += used;
    return true;
}

bool segment_store_add(SegmentStore *store, int64_t earliest, uint64_t offset, const void *bytes,
                       uint32_t size, uint32_t tag, GError **error)
{
    Segment segment = {earliest, offset, store->segments->len, size, tag};
    if (offset == NOT_IN_FILE && store->kept->len + size <= MAX_KEPT) {
        segment.place = IN_MEMORY;
        segment.offset = store->kept->len;
        g_byte_array_append(store->kept, bytes, size);
    } else if (offset == NOT_IN_FILE && !spill(store, &segment, bytes, error)) {
        return false;
    }
    g_array_append_val(store->segments, segment);
    return true;
}

static bool fetch(SegmentStore *store, const Segment *segment, uint8_t *bytes, GError **error)
{
    if (segment->place == IN_MEMORY) {
        memcpy(bytes, store->kept->data + segment->offset, segment->size);
        return true;
    }
    if (segment->place == IN_SPILL) {
        GByteArray *packed = g_byte_array_set_size(store->packed, segment->packed_size);
        ssize_t got =
            pread(fileno(store->spill), packed->data, packed->len, (off_t)segment->offset);
        return (got == (ssize_t)packed->len &&
                ZSTD_decompressDCtx(store->unpacker, bytes, segment->size, packed->data,
                                    packed->len) == segment->size) ||
               fail_to_spill(error);
    }
    ssize_t got = input_read_at(store->input, bytes, segment->size, segment->offset, error);
    if (got >= 0 && (size_t)got != segment->size)
        return fail(error, "byte %" PRIu64 ": the file shrank while it was read", segment->offset);
    return got >= 0;
}

void segment_store_add_run(SegmentStore *store, LoadedSegment *segment, void *run, int64_t time)
{
    run_sorter_add(store->sorter, run, time, segment->rank + segment->runs++);
}

void segment_store_end_run(SegmentStore *store, LoadedSegment *segment)
{
    if (--segment->runs == 0) {
        store->loaded_size -= segment->size;
        g_free(segment);
    }
}

static bool load(SegmentStore *store, const Segment *segment, OpenSegment *open, void *reader,
                 GError **error)
{
    if (store->loaded_size > MAX_LOADED)
        return fail(error, "its records are so far out of time order that sorting them would take "
                           "more than 1 GiB");
    LoadedSegment *loaded = g_malloc(sizeof *loaded + segment->size);
    *loaded = (LoadedSegment){(uint64_t)segment->rank << RUN_BITS, segment->tag, segment->size,
                              .runs = 1};
    store->loaded_size += segment->size;
    bool fetched = fetch(store, segment, loaded->bytes, error);
    if (fetched)
        open(reader, loaded);
    segment_store_end_run(store, loaded);
    return fetched;
}

bool segment_store_replay(SegmentStore *store, OpenSegment *open, TakeFromRun *take, void *reader,
                          GError **error)
{
    g_array_sort(store->segments, compare_times);
    bool ok = true;
    for (guint i = 0; ok && i < store->segments->len; i++) {
        const Segment *segment = &g_array_index(store->segments, Segment, i);
        MergeHead next = {segment->earliest, (uint64_t)segment->rank << RUN_BITS};
        run_sorter_take_before(store->sorter, next, take, reader);
        ok = load(store, segment, open, reader, error);
    }
    run_sorter_take_before(store->sorter, SORTER_END, take, reader);
    return ok;
}
