/* From a ring buffer's timestamps to the times that `trace-cmd report` prints. */
#pragma once

#include "base/cursor.h"

/* A zeroed Clock changes nothing. */
typedef struct {
    GPtrArray *corrections; /* of a guest: for each CPU, a GArray in time order; else NULL */
    bool interpolate;
    uint32_t multiplier, shift; /* from ticks to nanoseconds; 0 if not given */
    uint64_t offset;
} Clock;

void clock_clear(Clock *clock);
/* Takes the TIME_SHIFT option, which puts a guest's trace on its host's clock. */
void clock_read_corrections(Clock *clock, Cursor option);
uint64_t clock_scale(const Clock *clock, uint16_t cpu, uint64_t stamp);

static inline uint64_t clock_time(const Clock *clock, uint16_t cpu, uint64_t stamp)
{
    bool scaled = clock->corrections || clock->multiplier;
    return (scaled ? clock_scale(clock, cpu, stamp) : stamp) + clock->offset;
}

/* These take the names of tracefs's trace_clock. */
bool clock_counts_ticks(const char *name);
/* Whether times on the two may be compared. */
bool clocks_agree(const char *name, const char *other);
