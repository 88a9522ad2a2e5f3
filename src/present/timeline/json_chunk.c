#include "present/timeline/json_chunk.h"

#include "present/timeline/columns.h"

#include <stdbool.h>

enum { BATCH_BYTES = 1 << 16 };

struct JsonChunk {
    Columns *stream;
    GString *batch; /* not yet in the stream */
    bool has_fields;
};

JsonChunk *json_chunk_new(void)
{
    JsonChunk *chunk = g_new(JsonChunk, 1);
    *chunk = (JsonChunk){columns_new_text(), g_string_new("{"), false};
    return chunk;
}

static void compress_batch(JsonChunk *chunk)
{
    columns_add_text(chunk->stream, chunk->batch->str, chunk->batch->len);
    g_string_truncate(chunk->batch, 0);
}

static int append(const char *text, size_t size, void *batch)
{
    g_string_append_len(batch, text, (gssize)size);
    return 0;
}

static void add_value(JsonChunk *chunk, json_t *value)
{
    json_dump_callback(value, append, chunk->batch, JSON_COMPACT | JSON_ENCODE_ANY);
    json_decref(value);
    if (chunk->batch->len >= BATCH_BYTES)
        compress_batch(chunk);
}

static void add_key(JsonChunk *chunk, const char *key)
{
    g_string_append_printf(chunk->batch, "%s\"%s\":", chunk->has_fields ? "," : "", key);
    chunk->has_fields = true;
}

void json_chunk_add(JsonChunk *chunk, const char *key, json_t *value)
{
    add_key(chunk, key);
    add_value(chunk, value);
}

void json_chunk_add_list(JsonChunk *chunk, const char *key, uint32_t count, MakeElement *make,
                         void *data)
{
    add_key(chunk, key);
    g_string_append_c(chunk->batch, '[');
    for (uint32_t i = 0; i < count; i++) {
        g_string_append(chunk->batch, i ? "," : "");
        add_value(chunk, make(data, i));
    }
    g_string_append_c(chunk->batch, ']');
}

GBytes *json_chunk_finish(JsonChunk *chunk)
{
    g_string_append_c(chunk->batch, '}');
    compress_batch(chunk);
    GBytes *bytes = columns_finish(chunk->stream);
    g_string_free(chunk->batch, true);
    g_free(chunk);
    return bytes;
}
