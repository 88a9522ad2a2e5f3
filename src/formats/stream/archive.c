#include "formats/stream/stream.h"

#include "base/intern.h"

#include <archive.h>

typedef struct {
    Stream stream;
    struct archive *archive;
    uint8_t block[STREAM_BLOCK_SIZE];
} Unpacker;

static la_ssize_t read_below(G_GNUC_UNUSED struct archive *archive, void *data, const void **block)
{
    Unpacker *unpacker = data;
    *block = unpacker->block;
    return (la_ssize_t)stream_read(unpacker->stream.below, unpacker->block, STREAM_BLOCK_SIZE);
}

static void note_damage(Unpacker *unpacker)
{
    const char *message = archive_error_string(unpacker->archive);
    unpacker->stream.damage = intern_string(message ? message : "unexpected end of data");
}

static size_t produce(Stream *stream, uint8_t *buffer, size_t size)
{
    Unpacker *unpacker = (Unpacker *)stream;
    if (stream->damage)
        return 0;
    /* A call that fails gives nothing, so each asks for little. */
    la_ssize_t got = archive_read_data(unpacker->archive, buffer, MIN(size, STREAM_BLOCK_SIZE));
    if (got < 0)
        note_damage(unpacker);
    return (size_t)MAX(got, 0);
}

static void close_unpacker(Stream *stream)
{
    archive_read_free(((Unpacker *)stream)->archive);
}

Stream *archive_stream_new(Stream *below)
{
    Unpacker *unpacker = g_new0(Unpacker, 1);
    unpacker->stream = (Stream){.produce = produce, .close = close_unpacker, .below = below};
    struct archive *archive = unpacker->archive = archive_read_new();
    archive_read_support_filter_xz(archive);
    archive_read_support_filter_bzip2(archive);
    archive_read_support_filter_zstd(archive);
    archive_read_support_format_raw(archive);
    archive_read_support_format_empty(archive);

    struct archive_entry *entry;
    int status = archive_read_open(archive, unpacker, NULL, read_below, NULL);
    if (status == ARCHIVE_OK && archive_filter_code(archive, 0) == ARCHIVE_FILTER_NONE) {
        /* It has looked at one block, which the head still holds. */
        below->head_read = 0;
        unpacker->stream.below = NULL;
        stream_free(&unpacker->stream);
        return NULL;
    }
    if (status == ARCHIVE_OK)
        status = archive_read_next_header(archive, &entry);
    if (status == ARCHIVE_EOF)
        unpacker->stream.ended = true;
    else if (status != ARCHIVE_OK)
        note_damage(unpacker);
    return &unpacker->stream;
}
