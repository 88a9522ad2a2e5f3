/* Looking at many bytes of text in one step, with no branch for each. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>
#include <string.h>

#ifdef __SSE2__
#include <emmintrin.h>
#endif

#define HOT static inline __attribute__((always_inline))

enum { TEXT_PADDING = 128, MATCH_WIDTH = 32 };

#define EACH_BYTE(byte) (UINT64_C(0x0101010101010101) * (uint8_t)(byte))

/* Eight bytes, the first in the lowest bits. */
HOT uint64_t word_at(const char *at)
{
    uint64_t word;
    memcpy(&word, at, sizeof word);
    return GUINT64_FROM_LE(word);
}

/* The top bit of each byte that is `least` or more. */
HOT uint64_t bytes_from(uint64_t word, uint8_t least)
{
    return (((word & EACH_BYTE(0x7f)) + EACH_BYTE(0x80 - least)) | word) & EACH_BYTE(0x80);
}

/* How many bytes come before the first that has a bit set. */
HOT size_t bytes_before(uint64_t marks)
{
    return marks ? (size_t)__builtin_ctzll(marks) / 8 : 8;
}

/* The number in a word of eight digits, each from 0 to 9. */
HOT uint64_t digits_value(uint64_t digits)
{
    digits = (digits * (1 + (10 << 8)) >> 8) & 0x00ff00ff00ff00ff;
    digits = (digits * (1 + (100 << 16)) >> 16) & 0x0000ffff0000ffff;
    return digits * (1 + (UINT64_C(10000) << 32)) >> 32;
}

typedef uint64_t Lanes __attribute__((vector_size(16)));

HOT Lanes lanes_at(const void *at)
{
    Lanes lanes;
    memcpy(&lanes, at, sizeof lanes);
    return lanes;
}

/* TEXT_PADDING bytes of all ones, then as many zeros. */
extern const uint8_t ones_then_zeros[2 * TEXT_PADDING];

/* Compares `length` bytes without a branch. `width` is a constant multiple of 16, from `length` to
 * TEXT_PADDING, and that many bytes are readable. */
HOT bool same_start(const char *a, const char *b, size_t length, size_t width)
{
    const uint8_t *mask = ones_then_zeros + TEXT_PADDING - length;
    Lanes difference = {0};
#pragma GCC unroll 8
    for (size_t i = 0; i < width; i += sizeof(Lanes))
        difference |= (lanes_at(a + i) ^ lanes_at(b + i)) & lanes_at(mask + i);
    return (difference[0] | difference[1]) == 0;
}

HOT uint32_t match_bytes_portably(const char *at, char byte)
{
    uint32_t matches = 0;
#pragma GCC unroll 4
    for (size_t i = 0; i < MATCH_WIDTH; i += 8) {
        uint64_t marks = bytes_from(word_at(at + i) ^ EACH_BYTE(byte), 1) ^ EACH_BYTE(0x80);
        matches |= (uint32_t)(marks * 0x0002040810204081 >> 56) << i; /* gathers the top bits */
    }
    return matches;
}

/* A bit for each of the next MATCH_WIDTH bytes that is `byte`. */
HOT uint32_t match_bytes(const char *at, char byte)
{
#ifdef __SSE2__
    __m128i wanted = _mm_set1_epi8(byte);
    uint32_t low = _mm_movemask_epi8(_mm_cmpeq_epi8((__m128i)lanes_at(at), wanted));
    uint32_t high = _mm_movemask_epi8(_mm_cmpeq_epi8((__m128i)lanes_at(at + 16), wanted));
    return high << 16 | low;
#else
    return match_bytes_portably(at, byte);
#endif
}
