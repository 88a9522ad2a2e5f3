#include "base/histogram.h"

#include "base/units.h"

#include <glib.h>
#include <math.h>
#include <string.h>

enum { PRECISION_BITS = 6, PER_OCTAVE = 1 << PRECISION_BITS };

static uint32_t bucket_of(int64_t value)
{
    if (value < PER_OCTAVE)
        return (uint32_t)value;
    int shift = 63 - __builtin_clzll((uint64_t)value) - PRECISION_BITS;
    return (uint32_t)(shift * PER_OCTAVE) + (uint32_t)(value >> shift);
}

static int64_t middle_of(uint32_t bucket)
{
    if (bucket < 2 * PER_OCTAVE)
        return bucket;
    uint32_t shift = bucket / PER_OCTAVE - 1;
    return ((int64_t)(PER_OCTAVE + bucket % PER_OCTAVE) << shift) + (INT64_C(1) << (shift - 1));
}

static void widen(Histogram *histogram, uint32_t bucket)
{
    uint32_t first = bucket;
    uint32_t end = bucket + 1;
    if (histogram->buckets) {
        first = MIN(first, histogram->first_bucket);
        end = MAX(end, histogram->first_bucket + histogram->bucket_count);
    }
    uint64_t *buckets = g_new0(uint64_t, end - first);
    if (histogram->buckets)
        memcpy(buckets + (histogram->first_bucket - first), histogram->buckets,
               histogram->bucket_count * sizeof *buckets);
    g_free(histogram->buckets);
    histogram->buckets = buckets;
    histogram->first_bucket = first;
    histogram->bucket_count = end - first;
}

void histogram_add(Histogram *histogram, int64_t ns)
{
    ns = MAX(ns, 0);
    uint32_t bucket = bucket_of(ns);
    if (bucket - histogram->first_bucket >= histogram->bucket_count)
        widen(histogram, bucket);
    histogram->buckets[bucket - histogram->first_bucket]++;
    histogram->min = histogram->count++ ? MIN(histogram->min, ns) : ns;
    histogram->max = MAX(histogram->max, ns);
    if (__builtin_add_overflow(histogram->sum, ns, &histogram->sum))
        histogram->sum = INT64_MAX;
}

void histogram_merge(Histogram *histogram, const Histogram *other)
{
    if (!other->count)
        return;
    widen(histogram, other->first_bucket);
    widen(histogram, other->first_bucket + other->bucket_count - 1);
    for (uint32_t i = 0; i < other->bucket_count; i++)
        histogram->buckets[other->first_bucket - histogram->first_bucket + i] += other->buckets[i];
    histogram->min = histogram->count ? MIN(histogram->min, other->min) : other->min;
    histogram->max = MAX(histogram->max, other->max);
    histogram->count += other->count;
    histogram->sum = add_times(histogram->sum, other->sum);
}

int64_t histogram_quantile(const Histogram *histogram, double share)
{
    uint64_t rank = MAX((uint64_t)ceil(share * (double)histogram->count), 1);
    uint64_t seen = 0;
    for (uint32_t i = 0; rank < histogram->count && i < histogram->bucket_count; i++) {
        seen += histogram->buckets[i];
        if (seen >= rank)
            return CLAMP(middle_of(histogram->first_bucket + i), histogram->min, histogram->max);
    }
    return histogram->max;
}

uint64_t histogram_count_below(const Histogram *histogram, int64_t limit)
{
    uint32_t end = bucket_of(MAX(limit, 0));
    uint64_t count = 0;
    for (uint32_t i = 0; i < histogram->bucket_count && histogram->first_bucket + i < end; i++)
        count += histogram->buckets[i];
    return count;
}

void histogram_clear(Histogram *histogram)
{
    g_free(histogram->buckets);
    *histogram = (Histogram){0};
}
