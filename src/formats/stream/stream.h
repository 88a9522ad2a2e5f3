/* A source of bytes whose start can be looked at first. Streams stack: each filter reads the one
 * below it. Readers use an Input. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

enum { STREAM_HEAD_SIZE = 256 << 10, STREAM_BLOCK_SIZE = 64 << 10 };

typedef struct Stream Stream;
struct Stream {
    /* Gives at least one byte, or 0 at the end, whatever brought the end about. */
    size_t (*produce)(Stream *stream, uint8_t *buffer, size_t size);
    void (*close)(Stream *stream); /* may be NULL */
    Stream *below;
    const char *damage; /* interned: why the data ended early */
    uint8_t *head;
    size_t head_size, head_read;
    bool ended;
};

/* Frees the streams below it too. */
void stream_free(Stream *stream);
/* Fills in `head` and `head_size`. Call it once, before any read. */
void stream_load_head(Stream *stream);
/* Less than `size` only at the end. */
size_t stream_read(Stream *stream, void *buffer, size_t size);

/* Each filter gives NULL, with `below` unread, unless the head of `below` is of its kind. */
/* gzip, and the zlib data of `atrace -z`. */
Stream *inflate_stream_new(Stream *below);
/* xz, bzip2 and zstd. */
Stream *archive_stream_new(Stream *below);
/* UTF-16 with a byte order mark, to UTF-8. */
Stream *utf16_stream_new(Stream *below);
