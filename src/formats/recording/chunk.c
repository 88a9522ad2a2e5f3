#include "formats/recording/chunk.h"

#include "base/cursor.h"

#include <stddef.h>
#include <zlib.h>
#include <zstd.h>

/* Level 1 makes a busy recording 8% smaller, and takes a quarter longer. */
enum { COMPRESSION_LEVEL = -1, READ_SIZE = 1 << 16 };

const uint8_t recording_header[RECORDING_HEADER_SIZE] = {
    0x89, 'W', 'H', 'Y', 'W', 'A', 'I', 'T', RECORDING_VERSION, 0, 0, 0};

static const char marker[4] = {'W', 'W', 'c', 'k'};

/* The numbers are little-endian. */
typedef struct {
    char marker[4];
    uint32_t packed_size, size, packed_crc, header_crc;
} ChunkHeader;

static uint32_t checksum(const void *bytes, size_t size)
{
    return GUINT32_TO_LE((uint32_t)crc32_z(0, bytes, size));
}

struct ChunkPacker {
    ZSTD_CCtx *zstd;
};

ChunkPacker *chunk_packer_new(void)
{
    ChunkPacker *packer = g_new(ChunkPacker, 1);
    packer->zstd = ZSTD_createCCtx();
    return packer;
}

void chunk_packer_free(ChunkPacker *packer)
{
    ZSTD_freeCCtx(packer->zstd);
    g_free(packer);
}

GBytes *chunk_pack(ChunkPacker *packer, const uint8_t *records, size_t size)
{
    size_t room = ZSTD_compressBound(size);
    ChunkHeader *header = g_malloc(sizeof *header + room);
    size_t packed =
        ZSTD_compressCCtx(packer->zstd, header + 1, room, records, size, COMPRESSION_LEVEL);
    if (ZSTD_isError(packed)) /* with room for the worst case, only for want of memory */
        g_error("cannot compress: %s", ZSTD_getErrorName(packed));
    memcpy(header->marker, marker, sizeof marker);
    header->packed_size = GUINT32_TO_LE((uint32_t)packed);
    header->size = GUINT32_TO_LE((uint32_t)size);
    header->packed_crc = checksum(header + 1, packed);
    header->header_crc = checksum(header, offsetof(ChunkHeader, header_crc));
    return g_bytes_new_take(g_realloc(header, sizeof *header + packed), sizeof *header + packed);
}

struct ChunkReader {
    Input *input;
    GByteArray *window; /* of the file; its first `used` bytes are done with */
    size_t used;
    uint64_t window_offset, chunk_offset;
    GByteArray *records;
    ZSTD_DCtx *zstd;
};

/* CHUNK_GOOD once the window has `size` unused bytes. */
static ChunkResult fill(ChunkReader *reader, size_t size, GError **error)
{
    GByteArray *window = reader->window;
    size_t have = window->len - reader->used;
    if (have >= size)
        return CHUNK_GOOD;
    g_byte_array_remove_range(window, 0, (guint)reader->used);
    reader->window_offset += reader->used;
    reader->used = 0;
    g_byte_array_set_size(window, (guint)MAX(size, READ_SIZE));
    ssize_t got = input_read(reader->input, window->data + have, window->len - have, error);
    g_byte_array_set_size(window, (guint)(have + (size_t)MAX(got, 0)));
    if (got < 0)
        return CHUNK_ERROR;
    return window->len >= size ? CHUNK_GOOD : CHUNK_END;
}

static bool check_version(ChunkReader *reader, GError **error)
{
    ChunkResult result = fill(reader, RECORDING_HEADER_SIZE, error);
    if (result != CHUNK_GOOD)
        return result == CHUNK_END && fail(error, "the recording ends within its header");
    Cursor header =
        cursor_over(reader->window->data, RECORDING_HEADER_SIZE, G_BYTE_ORDER == G_BIG_ENDIAN);
    cursor_take(&header, RECORDING_MAGIC_SIZE);
    uint32_t version = cursor_u32(&header);
    reader->used = RECORDING_HEADER_SIZE;
    return version == RECORDING_VERSION ||
           fail(error,
                "the recording has format version %u, and this whywait reads version %d: use a "
                "newer whywait",
                version, RECORDING_VERSION);
}

ChunkReader *chunk_reader_new(Input *input, GError **error)
{
    g_autoptr(ChunkReader) reader = g_new(ChunkReader, 1);
    *reader = (ChunkReader){.input = input,
                            .window = g_byte_array_new(),
                            .records = g_byte_array_new(),
                            .zstd = ZSTD_createDCtx()};
    return check_version(reader, error) ? g_steal_pointer(&reader) : NULL;
}

void chunk_reader_free(ChunkReader *reader)
{
    g_byte_array_unref(reader->window);
    g_byte_array_unref(reader->records);
    ZSTD_freeDCtx(reader->zstd);
    g_free(reader);
}

static bool header_is_sound(const ChunkHeader *header)
{
    return memcmp(header->marker, marker, sizeof marker) == 0 &&
           header->header_crc == checksum(header, offsetof(ChunkHeader, header_crc)) &&
           GUINT32_FROM_LE(header->packed_size) <= MAX_CHUNK_SIZE &&
           GUINT32_FROM_LE(header->size) <= MAX_CHUNK_SIZE;
}

/* Moves to the next sound header. Having had to move is damage. */
static ChunkResult find_header(ChunkReader *reader, ChunkHeader *header, GError **error)
{
    for (bool moved = false;; moved = true, reader->used++) {
        ChunkResult result = fill(reader, sizeof *header, error);
        if (result == CHUNK_GOOD)
            memcpy(header, reader->window->data + reader->used, sizeof *header);
        if (result != CHUNK_GOOD || header_is_sound(header))
            return moved && result != CHUNK_ERROR ? CHUNK_DAMAGED : result;
    }
}

ChunkResult chunk_read(ChunkReader *reader, const uint8_t **records, size_t *size, GError **error)
{
    reader->chunk_offset = reader->window_offset + reader->used;
    ChunkHeader header;
    ChunkResult result = find_header(reader, &header, error);
    if (result != CHUNK_GOOD)
        return result;
    size_t packed_size = GUINT32_FROM_LE(header.packed_size);
    result = fill(reader, sizeof header + packed_size, error);
    if (result != CHUNK_GOOD)
        return result;
    const uint8_t *packed = reader->window->data + reader->used + sizeof header;
    reader->used += sizeof header + packed_size;
    if (checksum(packed, packed_size) != header.packed_crc)
        return CHUNK_DAMAGED;
    *size = GUINT32_FROM_LE(header.size);
    g_byte_array_set_size(reader->records, (guint)*size);
    *records = reader->records->data;
    size_t unpacked =
        ZSTD_decompressDCtx(reader->zstd, reader->records->data, *size, packed, packed_size);
    return unpacked == *size ? CHUNK_GOOD : CHUNK_DAMAGED;
}

uint64_t chunk_offset(const ChunkReader *reader)
{
    return reader->chunk_offset;
}
