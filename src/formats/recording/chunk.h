/* The frame of a recording: a header, then compressed and checksummed chunks of records.
 * docs/recording-format.md describes it. */
#pragma once

#include "base/error.h"
#include "formats/input.h"

enum {
    RECORDING_VERSION = 1,
    RECORDING_MAGIC_SIZE = 8,
    RECORDING_HEADER_SIZE = 12,
    MAX_CHUNK_SIZE = 16 << 20, /* both packed and unpacked */
};

extern const uint8_t recording_header[RECORDING_HEADER_SIZE];

typedef struct ChunkPacker ChunkPacker;

ChunkPacker *chunk_packer_new(void);
void chunk_packer_free(ChunkPacker *packer);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(ChunkPacker, chunk_packer_free)
/* A whole chunk that holds these records. */
GBytes *chunk_pack(ChunkPacker *packer, const uint8_t *records, size_t size);

typedef struct ChunkReader ChunkReader;

typedef enum {
    CHUNK_GOOD,
    CHUNK_DAMAGED, /* it was skipped, up to the next chunk or the end */
    CHUNK_END,     /* the file ends here, or within this chunk */
    CHUNK_ERROR,
} ChunkResult;

/* Reads and checks the file's header. */
ChunkReader *chunk_reader_new(Input *input, GError **error);
void chunk_reader_free(ChunkReader *reader);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(ChunkReader, chunk_reader_free)
/* `records` stays valid until the next call. */
ChunkResult chunk_read(ChunkReader *reader, const uint8_t **records, size_t *size, GError **error);
/* Where in the file the last chunk began. */
uint64_t chunk_offset(const ChunkReader *reader);
