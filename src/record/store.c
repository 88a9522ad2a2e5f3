#include "record/store.h"

#include "base/intern.h"
#include "base/output.h"
#include "event/privacy.h"
#include "formats/recording/chunk.h"
#include "record/flight.h"

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

struct Store {
    char *path;
    Trace *trace;
    Encoder *encoder;
    Flight *flight; /* NULL when events go straight to the file */
    Output *draft;  /* until the recording starts */
    FILE *file;
    int write_error;
    bool private;
    EventSink sink, filtered_sink;
    guint
        described; /* a count of the things in the trace's description, when it was last written */
    uint64_t bytes;
    int64_t start, end;
};

/* A recording shows what programs ran, and with which arguments, so it is its owner's alone. */
static Output *open_privately(const char *path, GError **error)
{
    g_autoptr(Output) output = output_open_private(path, error);
    if (output && isatty(fileno(output_stream(output)))) {
        g_set_error(error, WHYWAIT_ERROR, ERROR_USAGE, "a recording cannot go to a terminal");
        return NULL;
    }
    return g_steal_pointer(&output);
}

Store *store_new(const char *path, int64_t last, Trace *trace, GError **error)
{
    Output *draft = open_privately(path, error);
    if (!draft)
        return NULL;
    Store *store = g_new(Store, 1);
    *store = (Store){.path = g_strdup(path),
                     .trace = trace,
                     .encoder = encoder_new(trace),
                     .flight = last ? flight_new(trace, last) : NULL,
                     .draft = draft};
    return store;
}

void store_free(Store *store)
{
    g_clear_pointer(&store->draft, output_free);
    g_clear_pointer(&store->file, fclose);
    g_clear_pointer(&store->flight, flight_free);
    encoder_free(store->encoder);
    g_free(store->path);
    g_free(store);
}

void store_make_private(Store *store)
{
    store->private = true;
    trace_make_private(store->trace);
}

static void describe(const Store *store, Encoder *encoder)
{
    if (store->private)
        trace_make_private(store->trace);
    encode_description(encoder);
}

static void write_chunk(Store *store, FILE *file, GBytes *chunk)
{
    size_t size;
    const void *bytes = g_bytes_get_data(chunk, &size);
    store->bytes += fwrite(bytes, 1, size, file);
}

static guint count_described(const Trace *trace)
{
    return g_hash_table_size(trace->facts) + g_hash_table_size(trace->device_names) +
           trace->warnings->len;
}

static void write_head(Store *store, FILE *file)
{
    store->bytes = fwrite(recording_header, 1, sizeof recording_header, file);
    store->described = count_described(store->trace);
    g_autoptr(Encoder) encoder = encoder_new(store->trace);
    describe(store, encoder);
    g_autoptr(GBytes) chunk = encoder_take_chunk(encoder);
    write_chunk(store, file, chunk);
}

bool store_begin(Store *store, GError **error)
{
    g_autoptr(Output) draft = g_steal_pointer(&store->draft);
    if (store->flight)
        return true;
    write_head(store, output_stream(draft));
    int fd = fcntl(fileno(output_stream(draft)), F_DUPFD_CLOEXEC, 0);
    store->file = fd < 0 ? NULL : fdopen(fd, "w");
    if (!store->file)
        return fail(error, "cannot write %s: %s", store->path, g_strerror(errno));
    return output_commit(draft, error);
}

static void end_chunk(Store *store)
{
    g_autoptr(GBytes) chunk = encoder_take_chunk(store->encoder);
    if (chunk && store->flight) {
        flight_add_chunk(store->flight, g_steal_pointer(&chunk));
    } else if (chunk && !store->write_error) {
        write_chunk(store, store->file, chunk);
        if (fflush(store->file) != 0 || ferror(store->file))
            store->write_error = errno ? errno : EIO;
    }
}

static void take(void *data, const Event *events, size_t count)
{
    Store *store = data;
    for (const Event *event = events; event < events + count; event++) {
        store->start = store->start ? store->start : event->time;
        store->end = event->time;
        encode_event(store->encoder, event);
        if (store->flight)
            flight_note(store->flight, event);
        if (encoder_is_full(store->encoder) && !store->draft)
            end_chunk(store);
    }
}

static void take_transiently(void *data, const Event *events, size_t count)
{
    const EventSink *next = data;
    G_GNUC_UNUSED g_auto(TransientScope) scope = transient_scope();
    next->take(next->data, events, count);
}

EventSink store_sink(Store *store)
{
    store->sink = (EventSink){take, store};
    if (!store->private)
        return store->sink;
    store->filtered_sink = private_sink(&store->sink);
    return (EventSink){take_transiently, &store->filtered_sink};
}

bool store_flush(Store *store, GError **error)
{
    if (!store->flight && store->described != count_described(store->trace)) {
        store->described = count_described(store->trace);
        describe(store, store->encoder);
    }
    encode_quality(store->encoder);
    end_chunk(store);
    if (store->write_error)
        return fail(error, "cannot write %s: %s. What was written before can be read", store->path,
                    g_strerror(store->write_error));
    return true;
}

StackTable *store_renew_stacks(Store *store)
{
    end_chunk(store);
    StackTable *old = store->trace->stacks;
    ResourceTable *old_resources = store->trace->resources;
    store->trace->stacks = stack_table_new();
    store->trace->resources = resource_table_new();
    if (store->private)
        trace_make_private(store->trace);
    if (store->flight) {
        G_GNUC_UNUSED g_auto(TransientScope) scope = transient_scope();
        flight_move_stacks(store->flight, old);
        flight_move_sites(store->flight, old_resources);
    }
    resource_table_free(old_resources);
    return old;
}

bool store_save_window(Store *store, const char *path, GError **error)
{
    if (!store_flush(store, error))
        return false;
    g_autoptr(Output) output = open_privately(path, error);
    if (!output)
        return false;
    write_head(store, output_stream(output));
    g_autoptr(GPtrArray) chunks = flight_chunks(store->flight);
    for (guint i = 0; i < chunks->len; i++)
        write_chunk(store, output_stream(output), chunks->pdata[i]);
    encode_end(store->encoder);
    g_autoptr(GBytes) end = encoder_take_chunk(store->encoder);
    write_chunk(store, output_stream(output), end);
    store->start = store->end - flight_duration(store->flight);
    return output_commit(output, error);
}

bool store_save(Store *store, GError **error)
{
    if (store->flight)
        return store_save_window(store, store->path, error);
    describe(store, store->encoder);
    encode_quality(store->encoder);
    encode_end(store->encoder);
    return store_flush(store, error);
}

uint64_t store_bytes(const Store *store)
{
    return store->bytes;
}

int64_t store_duration(const Store *store)
{
    return store->end - store->start;
}
