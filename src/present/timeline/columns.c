#include "present/timeline/columns.h"

#include <string.h>
#define ZLIB_CONST
#include <zlib.h>

enum { OWN_CODE_BYTES = 512 }; /* a plane this long repays a Huffman table of its own */

struct Columns {
    z_stream stream;
    GByteArray *out;
};

static Columns *start(int level, int strategy)
{
    Columns *columns = g_new0(Columns, 1);
    if (deflateInit2(&columns->stream, level, Z_DEFLATED, MAX_WBITS, 8, strategy) != Z_OK)
        g_error("out of memory");
    columns->out = g_byte_array_new();
    return columns;
}

static void feed(Columns *columns, const void *bytes, size_t size, int flush)
{
    z_stream *stream = &columns->stream;
    stream->next_in = bytes;
    stream->avail_in = (uInt)size;
    do {
        uint8_t buffer[1 << 14];
        stream->next_out = buffer;
        stream->avail_out = sizeof buffer;
        deflate(stream, flush);
        g_byte_array_append(columns->out, buffer, sizeof buffer - stream->avail_out);
    } while (stream->avail_out == 0);
}

Columns *columns_new(void)
{
    return start(1, Z_DEFAULT_STRATEGY);
}

void columns_add(Columns *columns, const uint64_t *values, uint32_t count)
{
    uint64_t bits = 0;
    for (uint32_t i = 0; i < count; i++)
        bits |= values[i];
    uint8_t width = 0;
    for (; bits; bits >>= 8)
        width++;
    uint8_t header[] = {width, count, count >> 8, count >> 16, count >> 24};
    feed(columns, header, sizeof header, Z_NO_FLUSH);
    g_autofree uint8_t *plane = g_malloc(count);
    for (int byte = 0; byte < width; byte++) {
        for (uint32_t i = 0; i < count; i++)
            plane[i] = (uint8_t)(values[i] >> 8 * byte);
        feed(columns, plane, count, count < OWN_CODE_BYTES ? Z_NO_FLUSH : Z_BLOCK);
    }
}

GBytes *columns_finish(Columns *columns)
{
    feed(columns, NULL, 0, Z_FINISH);
    deflateEnd(&columns->stream);
    GBytes *bytes = g_byte_array_free_to_bytes(columns->out);
    g_free(columns);
    return bytes;
}

Columns *columns_new_text(void)
{
    return start(Z_DEFAULT_COMPRESSION, Z_DEFAULT_STRATEGY);
}

void columns_add_text(Columns *columns, const char *text, size_t size)
{
    feed(columns, text, size, Z_NO_FLUSH);
}
