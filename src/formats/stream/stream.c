#include "formats/stream/stream.h"

#include <string.h>

void stream_free(Stream *stream)
{
    while (stream) {
        Stream *below = stream->below;
        if (stream->close)
            stream->close(stream);
        g_free(stream->head);
        g_free(stream);
        stream = below;
    }
}

void stream_load_head(Stream *stream)
{
    stream->head = g_malloc(STREAM_HEAD_SIZE);
    stream->head_size = stream_read(stream, stream->head, STREAM_HEAD_SIZE);
}

size_t stream_read(Stream *stream, void *buffer, size_t size)
{
    size_t done = MIN(size, stream->head_size - stream->head_read);
    if (done)
        memcpy(buffer, stream->head + stream->head_read, done);
    stream->head_read += done;
    while (done < size && !stream->ended) {
        size_t produced = stream->produce(stream, (uint8_t *)buffer + done, size - done);
        stream->ended = produced == 0;
        done += produced;
    }
    return done;
}
