/* The compression inside a trace.dat. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

typedef enum { CODEC_NONE, CODEC_ZSTD, CODEC_ZLIB } Codec;

bool codec_from_name(const char *name, Codec *codec);
/* True if the data unpacks to exactly `size` bytes. Safe from any thread. */
bool codec_unpack(Codec codec, const void *packed, size_t packed_size, void *to, size_t size);
