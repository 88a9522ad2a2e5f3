/* Times are int64 nanoseconds; these read and write them for people. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#define MICROSECOND INT64_C(1000)
#define MILLISECOND INT64_C(1000000)
#define SECOND INT64_C(1000000000)

/* Returned by value, so that `printf("%s", format_duration(ns).text)` needs no buffer. */
typedef struct {
    char text[32];
} Quantity;

/* "0.86 s", "12.3 ms", "450 us", "17 ns". */
Quantity format_duration(int64_t ns);
/* "49", "20,000". */
Quantity format_count(uint64_t count);
/* "512 B", "32.0 MiB". */
Quantity format_bytes(uint64_t bytes);
/* "1.5s", "200ms", "30us", "5ns", "2m", "1h"; a bare number is seconds. Never negative. */
bool parse_duration(const char *text, int64_t *ns);

static inline double to_seconds(int64_t ns)
{
    return (double)ns / (double)SECOND;
}

/* Sums over many threads can outgrow the type where a damaged trace spans centuries. */
static inline int64_t add_times(int64_t a, int64_t b)
{
    return a > INT64_MAX - b ? INT64_MAX : a + b;
}

/* 0 where `whole` is 0. */
static inline double percent_of(int64_t part, int64_t whole)
{
    return whole ? 100.0 * (double)part / (double)whole : 0;
}
