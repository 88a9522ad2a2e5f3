/* The life of each thread that deals with vCPUs, as bursts of work: why it woke up, and whether it
 * then signalled a guest. */
#pragma once

#include "graph/vm/vcpu_waits.h"

typedef enum {
    TRIGGER_KICK,    /* a vCPU woke it, perhaps through other threads */
    TRIGGER_BACKEND, /* an interrupt, or a thread that works for it */
    TRIGGER_INPUT,   /* somebody else: it brings the guest news that nobody asked for */
    TRIGGER_PACKET,  /* a kick or an arrival that the network's rule has explained */
} Trigger;

/* The thread signalled a guest: it injected an interrupt or woke a vCPU. */
typedef struct {
    int64_t time;
    ThreadId vcpu; /* that it woke; NO_THREAD for an injection */
    bool guessed;  /* it may have been a timer's doing, on top of the thread */
} Delivery;

typedef struct {
    ThreadId vcpu; /* NO_THREAD if there was no kick */
    int64_t time;
} Kick;

/* From a wake-up of the thread to its next sleep. */
typedef struct {
    int64_t start, end;
    Kick kick; /* with TRIGGER_KICK */
    const Delivery *deliveries;
    guint delivery_count;
    uint8_t trigger;       /* Trigger */
    bool guessed : 1;      /* the trace cannot tell whether a thread or an interrupt woke it */
    bool from_disk : 1;    /* a disk's completion did */
    bool from_network : 1; /* a packet did, or something that the trace cannot tell from one */
    bool from_peer : 1;    /* a thread did that is not known to be of its own process */
    bool after_gap : 1;    /* events were lost before it */
    bool ends_blocked : 1; /* uninterruptibly or in a page fault, and so in the middle of some work
                            */
} Burst;

typedef struct {
    const Thread *thread;
    bool injects;   /* KVM's events show its interrupts, so a burst without one completes nothing */
    GArray *bursts; /* Burst, in order */
} ThreadBursts;

/* Visits, by ThreadId, each thread that a vCPU wakes or that signals a guest. */
void visit_bursts(const VmWaits *waits, void (*visit)(const VmWaits *waits, ThreadBursts *thread));

/* The wait whose end set off what `thread` was doing at `time`; of STATE_RUNNING if none is near.
 */
Interval wait_before(const History *history, ThreadId thread, int64_t time);
/* The kick that ended `wait`, directly or through threads that passed it on without sleeping. */
Kick kick_behind(const VmWaits *waits, Interval wait);
bool is_ended_by_network(const Model *model, const Interval *wait);
