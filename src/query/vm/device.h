/* Follows the requests of one thread that vCPUs wake, and judges whether it is a device at all. */
#pragma once

#include "query/vm/guests.h"

typedef enum {
    TRIGGER_KICK,    /* a vCPU woke it */
    TRIGGER_BACKEND, /* an interrupt, or a thread that works for it */
    TRIGGER_INPUT,   /* somebody else: it brings the guest news that nobody asked for */
} Trigger;

/* The thread signalled a guest: it injected an interrupt or woke a vCPU. */
typedef struct {
    int64_t time;
    bool guessed; /* it may have been a timer's doing, on top of the thread */
} Delivery;

/* From a wake-up of the thread to its next sleep. */
typedef struct {
    int64_t start, end;
    Trigger trigger;
    ThreadId waker;
    bool guessed;      /* the trace cannot tell whether `waker` or an interrupt woke it */
    bool from_disk;    /* a disk's completion did */
    bool after_gap;    /* events were lost before it */
    bool ends_blocked; /* uninterruptibly, and so in the middle of some work */
    const Delivery *deliveries;
    guint delivery_count;
} Burst;

typedef struct Device Device;

/* `injects`: KVM's events show its interrupts, so a burst without one completes nothing. */
Device *device_new(const Guests *guests, ThreadId thread, bool injects);
void device_free(Device *device);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Device, device_free)

/* It is given all its bursts in order, twice: to learn its habits, and then to add its requests to
 * the vCPUs. Each round ends with device_end_round(). */
void device_take(Device *device, const Burst *burst);
void device_end_round(Device *device);
