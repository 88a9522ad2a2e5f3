/* The first pass: finds every record, undoes compression, and reads what perf says of the file. */
#include "formats/perf_data/file.h"

#include <inttypes.h>
#include <zstd.h>

/* Several of the largest records, and small enough to stay in the processor's cache. */
enum { WINDOW_SIZE = 256 << 10 };
enum { BLOCK_HEADER_SIZE = 3 }; /* in zstd's format */

typedef enum {
    STEP_ON,
    STEP_DAMAGED, /* nothing after this can be trusted */
    STEP_FAILED,  /* with an error */
} Step;

typedef struct {
    PerfFile *file;
    Segments *segments;
    GError **error;
    uint64_t offset; /* of the record in hand */
    uint64_t end;
    Input *input; /* the file, or one of the parts beside it */
    uint64_t skipped;
    GByteArray *pieces;
    /* The compressed records form one stream, and a record in it may span two of them. */
    ZSTD_DStream *stream;
    ZSTD_outBuffer unpacked;
    bool mid_block; /* perf ends a block, and a record, whenever it writes */
} Scan;

static Step take_record(Scan *scan, PerfRecord *record, uint64_t offset)
{
    PerfFile *file = scan->file;
    if (record->type >= RECORD_FIRST_OF_SIMPLEPERF) {
        read_simpleperf_record(file, record, scan->pieces);
    } else if (record->type >= RECORD_FIRST_OF_TOOLS) {
        scan->skipped += !read_tool_record(file, record);
    } else if (record_parse(&file->attrs, record)) {
        survey_record(file, record);
        if (record->time < 0 || record->time > MAX_TIME)
            return STEP_ON;
        if (!segments_add(scan->segments, record, offset, scan->error))
            return STEP_FAILED;
    } else {
        scan->skipped++;
    }
    return STEP_ON;
}

/* Keeps the start of a record that is not all there yet. */
static Step take_unpacked(Scan *scan)
{
    Cursor records = cursor_over(scan->unpacked.dst, scan->unpacked.pos, scan->file->swapped);
    PerfRecord record;
    Framing framing;
    while ((framing = record_take(&records, &record)) == FRAME_WHOLE) {
        if (take_record(scan, &record, NOT_IN_FILE) == STEP_FAILED)
            return STEP_FAILED;
    }
    scan->unpacked.pos = cursor_left(&records);
    memmove(scan->unpacked.dst, records.at, scan->unpacked.pos);
    return framing == FRAME_INVALID ? STEP_DAMAGED : STEP_ON;
}

static Step take_compressed(Scan *scan, const PerfRecord *record)
{
    Cursor body = record->body;
    if (record->type == RECORD_COMPRESSED2) /* it is padded, so it gives its size */
        body = cursor_slice(&body, cursor_u64(&body));
    if (body.overrun)
        return STEP_DAMAGED;
    if (!scan->stream) {
        scan->stream = ZSTD_createDStream();
        scan->unpacked = (ZSTD_outBuffer){g_malloc(WINDOW_SIZE), WINDOW_SIZE};
    }
    ZSTD_inBuffer packed = {body.at, cursor_left(&body)};
    Step step = STEP_ON;
    for (bool full = false; step == STEP_ON && (full || packed.pos < packed.size);) {
        size_t wanted = ZSTD_decompressStream(scan->stream, &scan->unpacked, &packed);
        if (ZSTD_isError(wanted))
            return STEP_DAMAGED;
        scan->mid_block = wanted != 0 && wanted != BLOCK_HEADER_SIZE;
        full = scan->unpacked.pos == scan->unpacked.size;
        step = take_unpacked(scan);
    }
    return step;
}

/* Two kinds of record are followed by data that their size does not count. */
static uint64_t take_appendix(const Scan *scan, const PerfRecord *record)
{
    enum { BARE_TRACING_RECORD = 16 }; /* simpleperf's is larger, and holds the data itself */
    Cursor body = record->body;
    if (record->type == RECORD_AUXTRACE)
        return cursor_u64(&body);
    if (record->type != RECORD_TRACING_DATA || record->size > BARE_TRACING_RECORD)
        return 0;
    uint32_t size = cursor_u32(&body);
    g_autoptr(GBytes) data = load_section(scan->file, scan->offset + record->size, size);
    read_feature(scan->file, FEATURE_TRACING_DATA, cursor_in(scan->file, data));
    return size;
}

static Step take_window(Scan *scan, Cursor records)
{
    uint64_t start = scan->offset;
    PerfRecord record;
    while (record_take(&records, &record) == FRAME_WHOLE) {
        bool compressed = record.type == RECORD_COMPRESSED || record.type == RECORD_COMPRESSED2;
        Step step =
            compressed ? take_compressed(scan, &record)
                       : take_record(scan, &record,
                                     scan->input == scan->file->input ? scan->offset : NOT_IN_FILE);
        if (step != STEP_ON)
            return step;
        uint64_t appendix = take_appendix(scan, &record);
        if (!input_holds(scan->input, scan->offset + record.size, appendix))
            return STEP_DAMAGED;
        scan->offset += record.size + appendix;
        if (appendix && !cursor_take(&records, appendix))
            break;
    }
    return scan->offset > start ? STEP_ON : STEP_DAMAGED;
}

static Step take_all(Scan *scan)
{
    const PerfFile *file = scan->file;
    g_autofree uint8_t *window = g_malloc(WINDOW_SIZE);
    Step step = STEP_ON;
    while (step == STEP_ON && scan->offset < scan->end) {
        size_t size = MIN(WINDOW_SIZE, scan->end - scan->offset);
        ssize_t got = input_read_at(scan->input, window, size, scan->offset, scan->error);
        if (got == 0 && scan->end == TO_END_OF_FILE)
            break;
        step = got < 0 ? STEP_FAILED : take_window(scan, cursor_over(window, got, file->swapped));
    }
    scan->mid_block |= scan->unpacked.pos > 0;
    ZSTD_freeDStream(scan->stream);
    g_free(scan->unpacked.dst);
    return step;
}

/* Where the header's size of the data is wrong, the features may still follow the last record. */
static void read_ending(const Scan *scan, bool damaged)
{
    PerfFile *file = scan->file;
    Trace *trace = file->trace;
    bool features_follow = has_features_at(file, scan->offset);
    file->broke_off = (damaged || file->unfinished) && !features_follow;
    trace->quality.truncated |= file->unfinished || file->broke_off || scan->mid_block;
    if (file->unfinished)
        trace_warn(trace,
                   "perf did not finish this file (was it killed?); using the records in it");
    if (damaged && file->broke_off)
        trace_warn(trace,
                   "byte %" PRIu64 ": the records are cut off or damaged; using what comes before",
                   scan->offset);
    if (scan->mid_block && !file->broke_off)
        trace_warn(trace, "the compressed records are cut off or damaged; using what comes before");
    if (features_follow)
        read_features_at(file, scan->offset);
    else if (file->data_end != TO_END_OF_FILE && input_holds(file->input, file->data_end, 0))
        read_features_at(file, file->data_end);
    trace->quality.malformed += scan->skipped;
    if (scan->skipped)
        trace_warn(trace, "%" PRIu64 " damaged records were skipped", scan->skipped);
}

static bool scan_part(const Scan *main, const char *path, const char *name)
{
    PerfFile *file = main->file;
    g_autoptr(Input) input = input_open(path, main->error);
    Scan scan = {file,           main->segments, main->error,           0,
                 TO_END_OF_FILE, input,          .pieces = main->pieces};
    Step step = input && input_make_seekable(input, main->error) ? take_all(&scan) : STEP_FAILED;
    if (step == STEP_FAILED) {
        g_prefix_error(main->error, "%s: ", name);
        return false;
    }
    file->trace->quality.malformed += scan.skipped;
    if (step == STEP_DAMAGED || scan.mid_block || scan.skipped) {
        file->broke_off |= step == STEP_DAMAGED;
        file->trace->quality.truncated |= step == STEP_DAMAGED || scan.mid_block;
        trace_warn(file->trace, "%s: records are cut off or damaged, at or before byte %" PRIu64,
                   name, scan.offset);
    }
    return true;
}

/* `perf record --threads` writes each thread's records to data.N, beside the file `data`. */
static bool scan_parts(const Scan *main)
{
    const char *folder = input_folder(main->file->input);
    for (unsigned number = 0;; number++) {
        g_autofree char *name = g_strdup_printf("data.%u", number);
        g_autofree char *path = folder ? g_build_filename(folder, name, NULL) : NULL;
        if (!path || !g_file_test(path, G_FILE_TEST_IS_REGULAR))
            return number > 0 ||
                   fail(main->error, "'perf record --threads' keeps its samples in data.0 and the "
                                     "files after it: give the folder that has them all");
        if (!scan_part(main, path, name))
            return false;
    }
}

bool scan_records(PerfFile *file, Segments *segments, GError **error)
{
    g_autoptr(GByteArray) pieces = g_byte_array_new();
    Scan scan = {file,           segments,    error,           file->data_start,
                 file->data_end, file->input, .pieces = pieces};
    Step step = take_all(&scan);
    if (step == STEP_FAILED)
        return false;
    if (file->attrs.all->len == 0)
        return fail(error, "byte %" PRIu64 ": the records end before any event is described",
                    scan.offset);
    if (step == STEP_DAMAGED && scan.offset == file->data_start &&
        input_holds(file->input, scan.offset, WINDOW_SIZE))
        return fail(error, "byte %" PRIu64 ": the very first record is damaged", scan.offset);
    read_ending(&scan, step == STEP_DAMAGED);
    return !has_feature(file, FEATURE_FOLDER) || scan_parts(&scan);
}
