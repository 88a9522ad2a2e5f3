#include "formats/trace_dat/codec.h"

#include <glib.h>
#include <string.h>
#include <zlib.h>
#include <zstd.h>

bool codec_from_name(const char *name, Codec *codec)
{
    static const char *const names[] = {
        [CODEC_NONE] = "none", [CODEC_ZSTD] = "zstd", [CODEC_ZLIB] = "zlib"};
    for (size_t i = 0; i < G_N_ELEMENTS(names); i++) {
        *codec = i;
        if (strcmp(name, names[i]) == 0)
            return true;
    }
    return false;
}

static void free_context(void *context)
{
    ZSTD_freeDCtx(context);
}

/* A chunk is only ten pages, so a new context for each would cost as much as unpacking it. */
static ZSTD_DCtx *thread_context(void)
{
    static GPrivate context = G_PRIVATE_INIT(free_context);
    if (!g_private_get(&context))
        g_private_set(&context, ZSTD_createDCtx());
    return g_private_get(&context);
}

bool codec_unpack(Codec codec, const void *packed, size_t packed_size, void *to, size_t size)
{
    if (codec == CODEC_ZSTD)
        return ZSTD_decompressDCtx(thread_context(), to, size, packed, packed_size) == size;
    uLongf unpacked = size;
    return codec == CODEC_ZLIB && uncompress(to, &unpacked, packed, packed_size) == Z_OK &&
           unpacked == size;
}
