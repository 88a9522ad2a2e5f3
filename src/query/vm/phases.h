/* A vCPU's life as stretches that each have one cause. */
#pragma once

#include "query/vm/guests.h"
#include "query/wait_cause.h"

/* Where a VM's vCPUs do different things, the highest rank explains the moment. */
typedef enum {
    RANK_ABSENT,  /* the thread does not exist */
    RANK_IDLE,    /* halted, with no request in flight */
    RANK_BRIEF,   /* handling a tick or an interrupt, or held up on the way */
    RANK_UNKNOWN, /* events are missing */
    RANK_WORKING, /* doing the guest's work, or held up in it */
    RANK_WAITING, /* for a device */
    RANK_COUNT,
} Rank;

typedef struct {
    int64_t end;
    Rank rank;
    CauseName cause;
    const DeviceWait *wait; /* with RANK_WAITING */
} Phase;

/* The names of what is no thread's doing, interned. */
typedef struct {
    const char *idle, *idle_or_waiting, *overdue, *stalled, *latency, *unseen_holder, *absent;
} PhaseNames;

PhaseNames phase_names(void);

typedef struct {
    const Guests *guests;
    const GuestCpu *cpu;
    const PhaseNames *names;
    bool kicks_are_known;
    Interval interval;
    uint32_t next_interval;
    guint halt, wait;
    uint32_t turn, turn_for; /* the last turn looked at, and `next_interval` at that time */
} PhaseCursor;

PhaseCursor phase_cursor(const Guests *guests, ThreadId vcpu, const PhaseNames *names);
/* The phase from `time` on, which never runs backwards. It ends after `time`. */
Phase phase_at(PhaseCursor *cursor, int64_t time);
/* For a cursor whose vCPU wants a CPU at `time`: who holds it, and until when. */
Phase holder_at(PhaseCursor *cursor, int64_t time, ThreadId *holder);
