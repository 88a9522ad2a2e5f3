/* Binary searches over anything that has an index. They are macros so that the test is inlined. */
#pragma once

#include <stdint.h>

/* The first index `i` below `count` for which `is_before` is false, else `count`. `is_before` must
 * be true up to some index, and false from there on. */
#define PARTITION_POINT(i, count, is_before) PARTITION_POINT_WITHIN(i, 0, count, is_before)

#define PARTITION_POINT_WITHIN(i, from, to, is_before)                                             \
    __extension__({                                                                                \
        uint32_t low_ = (from);                                                                    \
        for (uint32_t high_ = (to); low_ < high_;) {                                               \
            uint32_t(i) = low_ + (high_ - low_) / 2;                                               \
            if (is_before)                                                                         \
                low_ = (i) + 1;                                                                    \
            else                                                                                   \
                high_ = (i);                                                                       \
        }                                                                                          \
        low_;                                                                                      \
    })

/* The same, at a cost that grows with the answer's distance from `guess` and not with `count`. */
#define PARTITION_POINT_NEAR(i, count, guess, is_before)                                           \
    __extension__({                                                                                \
        uint32_t from_ = 0, to_ = (count);                                                         \
        for (uint64_t(i) = (guess) < to_ ? (guess) : to_ - 1, stride_ = 1;                         \
             (i) >= from_ && (i) < to_; stride_ *= 2) {                                            \
            if (is_before) {                                                                       \
                from_ = (i) + 1;                                                                   \
                (i) += stride_;                                                                    \
            } else {                                                                               \
                to_ = (i);                                                                         \
                (i) -= stride_;                                                                    \
            }                                                                                      \
        }                                                                                          \
        PARTITION_POINT_WITHIN(i, from_, to_, is_before);                                          \
    })
