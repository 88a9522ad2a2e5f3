/* When a vCPU had nothing to run: its sleeps, and the polling that KVM's events show. */
#pragma once

#include "graph/vm/kvm_log.h"
#include "model/history.h"

typedef struct {
    int64_t start;
    int64_t woken;
    int64_t resumed;    /* it ran the guest again */
    int64_t work_after; /* until the next halt, less the waits for a CPU */
    ThreadId waker;     /* NO_THREAD for an interrupt, or if it never slept */
    bool by_timer : 1;  /* or by an interrupt that the trace cannot tell from one */
    bool by_device : 1; /* by the interrupt of a device that is passed through to it */
    bool polled : 1;    /* it never slept */
    bool open : 1;      /* its end was not seen */
    bool in_host : 1;   /* the guest had not halted: its thread slept in the VMM or the kernel */
    bool paused : 1;    /* and so did all of its VM's */
    bool guessed_waker : 1; /* it may have been an interrupt, on top of `waker` */
} Halt;

/* Halt, in order. */
GArray *find_halts(const History *history, KvmLog *log, ThreadId vcpu);
/* The index of the first that resumes at or after `time`; the length if there is none. */
guint first_halt_until(const GArray *halts, int64_t time);

/* NULL past the last. */
static inline const Halt *halt_at(const GArray *halts, guint index)
{
    return index < halts->len ? &g_array_index(halts, Halt, index) : NULL;
}

static inline const Halt *halt_until(const GArray *halts, int64_t time)
{
    return halt_at(halts, first_halt_until(halts, time));
}

/* A thread that is first seen being woken has been waiting since the trace began. */
static inline bool is_first_wait(const Interval *interval)
{
    return interval->state == STATE_UNKNOWN && (interval->flags & INTERVAL_OPEN_START) &&
           !(interval->flags & INTERVAL_GAP) && interval->wake != WAKE_UNKNOWN;
}
