/* An event loop sleeps no longer than until its next timer, so its timeouts tell when that is due.
 * A timer that comes due while the loop is awake wakes nothing, and leaves no other sign. */
#pragma once

#include "record/bpf/kernel.bpf.h"

enum {
    TIMEOUT_UNIT = 1000000, /* of epoll_wait, to which a loop rounds both its clock and the rest */
    /* A reply follows a timer this closely by chance about once in so many times. */
    AGE_PER_LATENESS = 8,
};

typedef struct {
    __u64 due;   /* 0 for no timer */
    __u64 since; /* the first sleep that it limited */
} LoopTimer;

static __always_inline void note_timeout(LoopTimer *timer, __s32 timeout, __u64 now)
{
    __u64 due = timeout < 0 ? 0 : now + (__u64)timeout * TIMEOUT_UNIT;
    if (due + 2 * TIMEOUT_UNIT < timer->due || due > timer->due + 2 * TIMEOUT_UNIT)
        *timer = (LoopTimer){due, now};
}

/* Whether the loop began to wait for the timer after `start`, and it has only just come due. */
static __always_inline bool has_just_come_due(const LoopTimer *timer, __u64 start, __u64 now)
{
    __u64 latest = now + 2 * TIMEOUT_UNIT;
    return timer->due && timer->since > start && timer->due <= latest &&
           timer->due - timer->since >= AGE_PER_LATENESS * (latest - timer->due + TIMEOUT_UNIT);
}
