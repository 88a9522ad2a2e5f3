/* Every worker does every stage: it reads a chunk in its turn, decodes it while the text is still
 * in its cache, and then delivers whatever batches are due, unless another worker is at that. So no
 * thread waits for a slower one until all the batches are in use. */
#include "formats/text/pipeline.h"

#include <inttypes.h>

enum {
    MAX_WORKERS = 8, /* more would only queue for the ordered stages */
    SPARE_BATCHES = 3,
    MAX_BATCHES = MAX_WORKERS + SPARE_BATCHES,
};

typedef struct {
    const TextFormat *format;
    NewlineScanner scanner;
    Trace *trace;

    GMutex reading;
    Chunker chunker;
    uint64_t chunks_read;
    GError *read_error;

    GMutex queueing;
    GCond batch_freed;
    GPtrArray *free_batches;
    Batch *decoded[MAX_BATCHES]; /* by chunk number, modulo their count */
    uint64_t chunks_delivered;
    bool delivering;

    /* Whoever is delivering owns these. Lines are numbered from 1. */
    uint64_t lines, first_malformed, overlong;
    bool unterminated;
} Pipeline;

bool check_line_ends(Input *input, GError **error)
{
    size_t size;
    const uint8_t *head = input_head(input, &size);
    return memchr(head, '\n', size) || !memchr(head, '\r', size) ||
           fail(error, "its lines end with a CR alone: convert it with tr '\\r' '\\n'");
}

static ssize_t read_input(void *input, void *buffer, size_t size, GError **error)
{
    return input_read(input, buffer, size, error);
}

TextSource text_source_of(Input *input)
{
    return (TextSource){read_input, input};
}

static void deliver(Pipeline *pipeline, Batch *batch)
{
    Quality *quality = &pipeline->trace->quality;
    if (pipeline->overlong)
        return;
    if (batch->overlong) {
        pipeline->overlong = pipeline->lines + batch->overlong;
        g_mutex_lock(&pipeline->reading);
        pipeline->chunker.ended = true;
        g_mutex_unlock(&pipeline->reading);
        return;
    }
    if (batch->malformed && !pipeline->first_malformed)
        pipeline->first_malformed = pipeline->lines + batch->first_malformed;
    quality->malformed += batch->malformed;
    quality->truncated |= batch->cut_off;
    pipeline->unterminated = batch->unterminated;
    pipeline->lines += batch->lines;
    pipeline->format->deliver(pipeline->format->reader, batch);
}

static Batch *take_free_batch(Pipeline *pipeline)
{
    g_mutex_lock(&pipeline->queueing);
    while (pipeline->free_batches->len == 0)
        g_cond_wait(&pipeline->batch_freed, &pipeline->queueing);
    Batch *batch = g_ptr_array_steal_index(pipeline->free_batches, pipeline->free_batches->len - 1);
    g_mutex_unlock(&pipeline->queueing);
    return batch;
}

/* With `queueing` held. */
static void free_batch(Pipeline *pipeline, Batch *batch)
{
    g_ptr_array_add(pipeline->free_batches, batch);
    g_cond_signal(&pipeline->batch_freed);
}

static void submit(Pipeline *pipeline, uint64_t chunk, Batch *batch)
{
    g_mutex_lock(&pipeline->queueing);
    pipeline->decoded[chunk % MAX_BATCHES] = batch;
    while (!pipeline->delivering) {
        Batch *due = g_steal_pointer(&pipeline->decoded[pipeline->chunks_delivered % MAX_BATCHES]);
        if (!due)
            break;
        pipeline->delivering = true;
        g_mutex_unlock(&pipeline->queueing);
        deliver(pipeline, due);
        g_mutex_lock(&pipeline->queueing);
        pipeline->delivering = false;
        pipeline->chunks_delivered++;
        free_batch(pipeline, due);
    }
    g_mutex_unlock(&pipeline->queueing);
}

static bool read_chunk(Pipeline *pipeline, Lines *lines, uint64_t *chunk)
{
    g_mutex_lock(&pipeline->reading);
    bool got =
        !pipeline->chunker.ended && chunker_next(&pipeline->chunker, lines, &pipeline->read_error);
    *chunk = pipeline->chunks_read;
    pipeline->chunks_read += got;
    g_mutex_unlock(&pipeline->reading);
    return got;
}

static size_t find_overlong_line(const Lines *lines)
{
    for (size_t i = 0; lines->size > MAX_LINE_LENGTH && i < lines->count; i++) {
        if (text_length(lines_raw(lines, i)) > MAX_LINE_LENGTH)
            return i + 1;
    }
    return 0;
}

static void *work(void *data)
{
    Pipeline *pipeline = data;
    const TextFormat *format = pipeline->format;
    g_auto(Lines) lines = {0};
    Batch *batch = take_free_batch(pipeline);
    for (uint64_t chunk; read_chunk(pipeline, &lines, &chunk); batch = take_free_batch(pipeline)) {
        lines_index(&lines, pipeline->scanner);
        batch_start(batch, &lines, chunk == 0);
        batch->overlong = find_overlong_line(&lines);
        if (!batch->overlong)
            format->decode(format->dialect, &lines, batch);
        submit(pipeline, chunk, batch);
    }
    g_mutex_lock(&pipeline->queueing);
    free_batch(pipeline, batch);
    g_mutex_unlock(&pipeline->queueing);
    return NULL;
}

static void run_workers(Pipeline *pipeline, int count)
{
    for (int i = 0; i < count + SPARE_BATCHES; i++)
        g_ptr_array_add(pipeline->free_batches, batch_new(pipeline->format->note_size));
    GThread *helpers[MAX_WORKERS] = {0};
    for (int i = 1; i < count; i++)
        helpers[i] = g_thread_try_new("decode", work, pipeline, NULL);
    work(pipeline);
    for (int i = 1; i < count; i++) {
        if (helpers[i])
            g_thread_join(helpers[i]);
    }
    for (guint i = 0; i < pipeline->free_batches->len; i++)
        batch_finish(pipeline->free_batches->pdata[i], pipeline->trace);
}

static void warn_of_damage(const Pipeline *pipeline)
{
    Trace *trace = pipeline->trace;
    uint64_t malformed = trace->quality.malformed;
    if (malformed)
        trace_warn(trace, "skipped %" PRIu64 " malformed line%s line %" PRIu64, malformed,
                   malformed == 1 ? ", at" : "s, the first at", pipeline->first_malformed);
    if (trace->quality.truncated)
        trace_warn(trace, "it is cut off in the middle of line %" PRIu64 "; using what came before",
                   pipeline->lines);
    else if (pipeline->unterminated)
        trace_warn(trace, "its last line (%" PRIu64 ") has no newline, so it may be cut off",
                   pipeline->lines);
}

bool read_text(TextSource source, const TextFormat *format, int jobs, Trace *trace, GError **error)
{
    g_autoptr(GByteArray) carried = g_byte_array_new();
    g_autoptr(GPtrArray) free_batches = g_ptr_array_new();
    Pipeline pipeline = {
        .format = format,
        .scanner = newline_scanner(),
        .trace = trace,
        .chunker = {source, format->starts_record, format->binds_next, carried},
        .free_batches = free_batches,
    };
    g_mutex_init(&pipeline.reading);
    g_mutex_init(&pipeline.queueing);
    g_cond_init(&pipeline.batch_freed);
    run_workers(&pipeline, CLAMP(jobs, 1, MAX_WORKERS));
    g_cond_clear(&pipeline.batch_freed);
    g_mutex_clear(&pipeline.queueing);
    g_mutex_clear(&pipeline.reading);

    if (pipeline.read_error) {
        g_propagate_error(error, pipeline.read_error);
        return false;
    }
    if (pipeline.overlong)
        return fail(error,
                    "line %" PRIu64 " is longer than the limit of %d MiB: the trace is damaged",
                    pipeline.overlong, MAX_LINE_LENGTH >> 20);
    warn_of_damage(&pipeline);
    return true;
}
