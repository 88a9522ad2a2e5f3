/* Converts the times of a Perfetto trace to the boot clock. A snapshot reads several clocks at one
 * moment, and a time is converted by the last snapshot of its clock that is not later. */
#pragma once

#include "event/event.h"
#include "formats/perfetto/wire.h"

enum { NO_TIME = -1 };

typedef struct Clocks Clocks;

Clocks *clocks_new(void);
void clocks_free(Clocks *clocks);

void clocks_take_snapshot(Clocks *clocks, uint32_t sequence, Cursor snapshot);
/* NO_TIME if it is out of range, or on a sequence's own clock that has had no snapshot. A time on
 * an incremental clock is a step from the last, so each must be converted once, in order. */
int64_t clocks_convert(Clocks *clocks, uint32_t sequence, uint32_t id, uint64_t time);
/* What to add to a time of one of the system's clocks, by its first snapshot; false without one. */
bool clocks_offset(const Clocks *clocks, uint32_t id, int64_t *offset);

static inline int64_t time_if_in_range(uint64_t time)
{
    return time <= (uint64_t)MAX_TIME ? (int64_t)time : NO_TIME;
}
