/* A distribution of durations in bounded memory. Count, sum and maximum are exact; quantiles are
 * within 1%. A zeroed Histogram is empty. */
#pragma once

#include <stdint.h>

typedef struct {
    uint64_t count;
    int64_t sum, min, max;
    uint32_t first_bucket, bucket_count;
    uint64_t *buckets; /* only the range in use */
} Histogram;

void histogram_add(Histogram *histogram, int64_t ns);
void histogram_merge(Histogram *histogram, const Histogram *other);
/* The value of rank ceil(share * count); 0 if empty. */
int64_t histogram_quantile(const Histogram *histogram, double share);
/* How many values are below `limit`; exact where that is a power of two. */
uint64_t histogram_count_below(const Histogram *histogram, int64_t limit);
void histogram_clear(Histogram *histogram);
