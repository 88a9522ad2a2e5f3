/* The fast path. A line's start up to its time's decimal point (its stem) changes only with the
 * task, the CPU, the flags and the second. So each stem is parsed once in a chunk, and after that
 * merely recognised. */
#pragma once

#include "formats/ftrace/prefix.h"
#include "formats/text/batch.h"

enum { STEM_WIDTH = 80, STEM_BITS = 9 };

typedef struct {
    char text[STEM_WIDTH];
    int64_t second;
    const char *instance;
    int32_t tid, tgid;
    uint16_t cpu;
    uint8_t length;
    uint8_t context;
} Stem;

typedef struct {
    const EventType *type;
    int64_t time;
    uint16_t cpu;
} LastLine;

/* Starts as zeros. */
typedef struct {
    bool keeps_others;
    LastLine last;
    /* Of the last line that was learnt. */
    size_t stem_length, decimals;
    const char *instance;
    Stem stems[1 << STEM_BITS];
} PrefixCache;

void prefix_cache_learn(PrefixCache *cache, Text line, const Prefix *prefix, const char *instance);
/* Decodes lines for as long as their stems are known, and says how many after them need a full
 * reading.
 */
size_t prefix_cache_decode(PrefixCache *cache, Lines *lines, Batch *batch);

/* Spaces beyond trace-cmd's padding are left, since a name may start with them. */
HOT Text without_padding(Text payload, const EventType *type)
{
    enum { PADDED_NAME_WIDTH = 21 };
    const char *limit = payload.at + MAX(PADDED_NAME_WIDTH - (ptrdiff_t)type->length, 1);
    take_spaces(&payload);
    payload.at = MIN(payload.at, limit);
    return payload;
}
