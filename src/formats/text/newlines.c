#include "formats/text/newlines.h"

#include <stdlib.h>
#include <string.h>

#if defined(__x86_64__)
#include <immintrin.h>
#elif defined(__aarch64__) && !defined(__AARCH64EB__)
#define HAVE_NEON
#include <arm_neon.h>
#endif

size_t scan_newlines_portably(const char *text, size_t size, uint32_t *starts)
{
    size_t count = 0;
    const char *end = text + size;
    for (const char *at = text; (at = memchr(at, '\n', (size_t)(end - at)));)
        starts[count++] = (uint32_t)(++at - text);
    return count;
}

#if defined(__x86_64__) || defined(HAVE_NEON)
/* Whether a block holds no newline, one or two cannot be predicted, so two entries are always
 * written, and those that are not real get overwritten. */
static inline __attribute__((always_inline)) uint32_t *write_starts(uint32_t *starts,
                                                                    uint64_t newlines, size_t block)
{
    const uint64_t stop = UINT64_C(1) << 63;
    int count = __builtin_popcountll(newlines);
    for (int i = 0; i < NEWLINE_SLACK; i++, newlines &= newlines - 1)
        starts[i] = (uint32_t)block + 1 + __builtin_ctzll(newlines | stop);
    for (int i = NEWLINE_SLACK; __builtin_expect(newlines != 0, 0); i++, newlines &= newlines - 1)
        starts[i] = (uint32_t)block + 1 + __builtin_ctzll(newlines);
    return starts + count;
}
#endif

#if defined(__x86_64__)
__attribute__((target("avx2,bmi,popcnt"))) static size_t scan_avx2(const char *text, size_t size,
                                                                   uint32_t *starts)
{
    const __m256i newline = _mm256_set1_epi8('\n');
    uint32_t *next = starts;
    for (size_t block = 0; block < size; block += NEWLINE_BLOCK) {
        const __m256i *halves = (const __m256i *)(text + block);
        uint32_t low = _mm256_movemask_epi8(_mm256_cmpeq_epi8(_mm256_loadu_si256(halves), newline));
        uint32_t high =
            _mm256_movemask_epi8(_mm256_cmpeq_epi8(_mm256_loadu_si256(halves + 1), newline));
        next = write_starts(next, (uint64_t)high << 32 | low, block);
    }
    return (size_t)(next - starts);
}
#elif defined(HAVE_NEON)
static size_t scan_neon(const char *text, size_t size, uint32_t *starts)
{
    /* NEON has no movemask: each match keeps a bit of its own, and pairwise sums gather them. */
    const uint8x16_t bits = {1, 2, 4, 8, 16, 32, 64, 128, 1, 2, 4, 8, 16, 32, 64, 128};
    const uint8x16_t newline = vdupq_n_u8('\n');
    uint32_t *next = starts;
    for (size_t block = 0; block < size; block += NEWLINE_BLOCK) {
        const uint8_t *bytes = (const uint8_t *)text + block;
        uint8x16_t a = vandq_u8(vceqq_u8(vld1q_u8(bytes), newline), bits);
        uint8x16_t b = vandq_u8(vceqq_u8(vld1q_u8(bytes + 16), newline), bits);
        uint8x16_t c = vandq_u8(vceqq_u8(vld1q_u8(bytes + 32), newline), bits);
        uint8x16_t d = vandq_u8(vceqq_u8(vld1q_u8(bytes + 48), newline), bits);
        uint8x16_t sums = vpaddq_u8(vpaddq_u8(a, b), vpaddq_u8(c, d));
        next = write_starts(next, vgetq_lane_u64(vreinterpretq_u64_u8(vpaddq_u8(sums, sums)), 0),
                            block);
    }
    return (size_t)(next - starts);
}
#endif

NewlineScanner newline_scanner(void)
{
    if (getenv("WHYWAIT_NO_SIMD"))
        return scan_newlines_portably;
#if defined(__x86_64__)
    if (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("bmi"))
        return scan_avx2;
#elif defined(HAVE_NEON)
    return scan_neon;
#endif
    return scan_newlines_portably;
}
