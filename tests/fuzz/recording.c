#include "harness.h"

#include "formats/recording/chunk.h"

/* No mutation gets past a checksum, so input without the magic number is taken for the records of
 * one chunk. */
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    if (recording_format.recognises(data, size)) {
        fuzz_format(&recording_format, data, size);
        return 0;
    }
    g_autoptr(ChunkPacker) packer = chunk_packer_new();
    g_autoptr(GBytes) chunk = chunk_pack(packer, data, size);
    g_autoptr(GByteArray) file = g_byte_array_new();
    g_byte_array_append(file, recording_header, sizeof recording_header);
    g_byte_array_append(file, g_bytes_get_data(chunk, NULL), (guint)g_bytes_get_size(chunk));
    fuzz_format(&recording_format, file->data, file->len);
    return 0;
}
