#include "formats/perf_data/spill.h"

#include <errno.h>
#include <stdio.h>
#include <unistd.h>
#include <zstd.h>

struct Spill {
    FILE *file;
    uint64_t size;
    GByteArray *packed;
    ZSTD_CCtx *packer;
    ZSTD_DCtx *unpacker;
};

Spill *spill_new(GError **error)
{
    g_autofree char *path = NULL;
    int fd = g_file_open_tmp("whywait-XXXXXX", &path, error);
    if (fd < 0)
        return NULL;
    unlink(path);
    Spill *spill = g_new(Spill, 1);
    *spill = (Spill){fdopen(fd, "w+"), 0, g_byte_array_new(), ZSTD_createCCtx(), ZSTD_createDCtx()};
    return spill;
}

void spill_free(Spill *spill)
{
    fclose(spill->file);
    g_byte_array_unref(spill->packed);
    ZSTD_freeCCtx(spill->packer);
    ZSTD_freeDCtx(spill->unpacker);
    g_free(spill);
}

static bool fail_to_use(GError **error)
{
    return fail(error, "cannot use a temporary file in %s: %s; set TMPDIR to another folder",
                g_get_tmp_dir(), g_strerror(errno));
}

bool spill_write(Spill *spill, const void *block, size_t size, uint64_t *offset,
                 uint32_t *packed_size, GError **error)
{
    enum { FAST_LEVEL = -1 };
    GByteArray *packed = g_byte_array_set_size(spill->packed, ZSTD_compressBound(size));
    size_t used =
        ZSTD_compressCCtx(spill->packer, packed->data, packed->len, block, size, FAST_LEVEL);
    if (ZSTD_isError(used) || fwrite(packed->data, 1, used, spill->file) != used ||
        fflush(spill->file) != 0)
        return fail_to_use(error);
    *offset = spill->size;
    *packed_size = used;
    spill->size += used;
    return true;
}

bool spill_read(Spill *spill, uint64_t offset, uint32_t packed_size, void *block, size_t size,
                GError **error)
{
    GByteArray *packed = g_byte_array_set_size(spill->packed, packed_size);
    if (pread(fileno(spill->file), packed->data, packed_size, (off_t)offset) !=
            (ssize_t)packed_size ||
        ZSTD_decompressDCtx(spill->unpacker, block, size, packed->data, packed_size) != size)
        return fail_to_use(error);
    return true;
}
