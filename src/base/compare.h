/* Comparison functions for qsort() and g_array_sort(), which is stable. */
#pragma once

#include <stdint.h>

/* Orders int64_t values, or structures that start with their time. */
static inline int compare_times(const void *a, const void *b)
{
    int64_t first = *(const int64_t *)a;
    int64_t second = *(const int64_t *)b;
    return (first > second) - (first < second);
}
