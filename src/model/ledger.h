/* Closed intervals on their way to the observers. A loss is announced only at its end, so the
 * latest intervals are held back, where it can still turn them to unknown. */
#pragma once

#include "model/model.h"

enum { LEDGER_SIZE = 1 << 16, LEDGER_BLOCK = 1 << 9 };

typedef struct {
    Interval *held;       /* a ring */
    int64_t *known_until; /* beside `held`, for those that a gap begins in */
    uint64_t delivered, added;
    size_t capacity; /* grows to LEDGER_SIZE before the ring first wraps */
    Span window;
    const GPtrArray *threads; /* Thread, whose totals are kept here */
    GArray *observers;        /* Observer */
} Ledger;

void ledger_init(Ledger *ledger, const GPtrArray *threads);
void ledger_clear(Ledger *ledger);
/* Delivers the oldest intervals, up to LEDGER_BLOCK of them. */
void ledger_deliver_block(Ledger *ledger);

void ledger_make_room(Ledger *ledger);

/* Room for the next interval, whose ticket is `added` as it was before the call. */
static inline Interval *ledger_add(Ledger *ledger)
{
    if (G_UNLIKELY(ledger->added - ledger->delivered == ledger->capacity))
        ledger_make_room(ledger);
    return &ledger->held[ledger->added++ % LEDGER_SIZE];
}

/* NULL once it has been delivered. */
static inline Interval *ledger_held(Ledger *ledger, uint64_t ticket)
{
    bool held = ticket >= ledger->delivered && ticket < ledger->added;
    return held ? &ledger->held[ticket % LEDGER_SIZE] : NULL;
}

/* From `ticket` on, makes time off a CPU after `since` unknown: it may have been spent on the CPU
 * that lost its events. False if some of those intervals are already delivered. */
bool ledger_doubt(Ledger *ledger, uint64_t ticket, int64_t since);
