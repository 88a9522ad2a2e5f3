/* zlib itself reads gzip, because libarchive does not check its CRC. */
#include "formats/stream/stream.h"

#include "base/intern.h"

#include <string.h>
#include <zlib.h>

enum { DETECT_HEADER = 32, ATRACE_PREAMBLE_LIMIT = 128 };

typedef struct {
    Stream stream;
    z_stream zlib;
    bool between_members;
    uint8_t block[STREAM_BLOCK_SIZE];
} Inflater;

static bool refill(Inflater *inflater)
{
    z_stream *zlib = &inflater->zlib;
    if (zlib->avail_in == 0) {
        zlib->next_in = inflater->block;
        zlib->avail_in = stream_read(inflater->stream.below, inflater->block, STREAM_BLOCK_SIZE);
    }
    return zlib->avail_in > 0;
}

static size_t produce(Stream *stream, uint8_t *buffer, size_t size)
{
    Inflater *inflater = (Inflater *)stream;
    z_stream *zlib = &inflater->zlib;
    zlib->next_out = buffer;
    zlib->avail_out = MIN(size, INT_MAX);
    while (zlib->avail_out && !stream->damage) {
        bool more = refill(inflater);
        /* Like gzip, go on to another member, but ignore padding. */
        if (inflater->between_members && (!more || zlib->next_in[0] != 0x1f))
            break;
        int status = inflate(zlib, Z_NO_FLUSH);
        inflater->between_members = status == Z_STREAM_END;
        if (status == Z_STREAM_END)
            inflateReset(zlib);
        else if (status == Z_BUF_ERROR)
            stream->damage = "unexpected end of data";
        else if (status != Z_OK)
            stream->damage = intern_string(zlib->msg ? zlib->msg : zError(status));
    }
    return (size_t)(zlib->next_out - buffer);
}

static void close_inflater(Stream *stream)
{
    inflateEnd(&((Inflater *)stream)->zlib);
}

/* Where the compressed data begins, or -1. */
static ptrdiff_t find_data(const uint8_t *head, size_t size)
{
    static const char gzip[] = "\x1f\x8b\x08";
    static const char atrace[] = "TRACE:\n\x78\x9c";
    if (size >= strlen(gzip) && memcmp(head, gzip, strlen(gzip)) == 0)
        return 0;
    const uint8_t *mark = memmem(head, MIN(size, ATRACE_PREAMBLE_LIMIT), atrace, strlen(atrace));
    return mark ? mark - head + (ptrdiff_t)strlen("TRACE:\n") : -1;
}

Stream *inflate_stream_new(Stream *below)
{
    ptrdiff_t start = find_data(below->head, below->head_size);
    if (start < 0)
        return NULL;
    below->head_read = (size_t)start;
    Inflater *inflater = g_new0(Inflater, 1);
    inflater->stream = (Stream){.produce = produce, .close = close_inflater, .below = below};
    if (inflateInit2(&inflater->zlib, DETECT_HEADER + MAX_WBITS) != Z_OK)
        inflater->stream.damage = "zlib could not start";
    return &inflater->stream;
}
