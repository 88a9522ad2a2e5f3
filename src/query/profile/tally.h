/* Sums intervals and samples by thread and stack, in memory that does not grow with their number.
 */
#pragma once

#include "model/model.h"
#include "query/profile/profile.h"

typedef enum {
    TALLY_TIME,
    TALLY_EARLY_WAIT, /* under way when the trace began, in a state that is not known */
    TALLY_OVERHANG, /* the part of a wait that lies before the first event, by the kernel's word */
    TALLY_PERIODS,  /* samples, weighed by their periods */
    TALLY_SAMPLES,  /* samples that give no period */
} TallyKind;

/* Compared as bytes. Its strings are interned. */
typedef struct {
    /* Of samples, the thread's name at the time. Of a wait, its Interval.source. May be NULL. */
    const char *name;
    const char *cause; /* on the path of causes: a remark that names it; else NULL */
    ThreadId thread, waker;
    StackId stack, waker_stack;
    union {
        uint32_t source; /* of samples */
        WaitSiteId site; /* of the rest */
    };
    uint8_t kind; /* TallyKind */
    uint8_t activity;
    uint8_t wake; /* WakeKind */
    uint8_t unused;
} TallyKey;

/* Most intervals have a key of these fields alone, and one that came up a moment ago. */
typedef struct {
    ThreadId thread;
    StackId stack;
    WaitSiteId site;
    uint32_t activity;
    uint32_t index; /* of the key, plus one; 0 if unused */
} RecentKey;

enum { RECENT_KEY_BITS = 13 };

typedef struct {
    RecordSet keys;
    GArray *amounts; /* Amount, for each key */
    int64_t min_wait;
    bool wakers;
    RecentKey *recent;
} Tally;

void tally_init(Tally *tally, int64_t min_wait, bool wakers);
void tally_clear(Tally *tally);

/* Counts the part of `interval` that lies in `span`. `cause` may be NULL. */
void tally_interval(Tally *tally, const Interval *interval, Span span, const char *cause);
/* `name` may be NULL. */
void tally_sample(Tally *tally, ThreadId thread, const char *name, StackId stack, uint32_t source,
                  uint64_t period);
/* For an EVENT_WAIT_STAT that comes `elapsed` after the trace's first event. */
void tally_overhang(Tally *tally, ThreadId thread, const Event *event, int64_t elapsed);
/* For an EVENT_WAIT_TOTAL. */
void tally_wait_total(Tally *tally, ThreadId thread, const Event *event);

static inline const TallyKey *tally_key(const Tally *tally, uint32_t index)
{
    return record_set_at(&tally->keys, index);
}

static inline Amount tally_amount(const Tally *tally, uint32_t index)
{
    return g_array_index(tally->amounts, Amount, index);
}

static inline bool tally_key_is_sample(const TallyKey *key)
{
    return key->kind == TALLY_PERIODS || key->kind == TALLY_SAMPLES;
}

/* Time on a CPU, whose stacks only samples can tell. */
static inline bool tally_key_is_run(const TallyKey *key)
{
    return key->kind == TALLY_TIME && key->activity == ACTIVITY_RUNNING && !key->cause;
}
