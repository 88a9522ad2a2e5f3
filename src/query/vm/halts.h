/* When a vCPU had nothing to run: its sleeps, and the polling that KVM's events show. */
#pragma once

#include "base/units.h"
#include "model/history.h"
#include "query/vm/kvm_log.h"

/* A guest handles a tick or an interrupt well within this, even on an emulated machine. A vCPU
 * that runs longer between two halts has work of its own. */
#define BRIEF_WORK (5 * MILLISECOND)

typedef struct {
    int64_t start;
    int64_t woken;
    int64_t resumed;          /* it ran the guest again */
    ThreadId waker;           /* NO_THREAD for an interrupt, or if it never slept */
    uint32_t work_after : 29; /* ns until the next halt, less the waits for a CPU; capped */
    bool polled : 1;          /* it never slept */
    bool stalled : 1;         /* the guest had not halted: the VMM slept, in one of its exits */
    bool guessed_waker : 1;   /* it may have been an interrupt, on top of `waker` */
} Halt;

/* Halt, in order. */
GArray *find_halts(const History *history, KvmLog *log, ThreadId vcpu);
/* The index of the first that resumes at or after `time`; the length if there is none. */
guint first_halt_until(const GArray *halts, int64_t time);

/* A thread that is first seen being woken has been waiting since the trace began. */
static inline bool is_first_wait(const Interval *interval)
{
    return interval->state == STATE_UNKNOWN && (interval->flags & INTERVAL_OPEN_START) &&
           !(interval->flags & INTERVAL_GAP) && interval->wake != WAKE_UNKNOWN;
}
