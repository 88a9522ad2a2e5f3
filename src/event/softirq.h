/* What each of the kernel's softirqs is for. */
#pragma once

#include "event/event.h"

typedef struct {
    const char *name;
    WakeKind wakes_for;
} Softirq;

static inline Softirq softirq_numbered(int64_t number)
{
    static const Softirq softirqs[] = {
        {"HI softirq", WAKE_INTERRUPT},      {"TIMER softirq", WAKE_TIMER},
        {"NET_TX softirq", WAKE_NETWORK},    {"NET_RX softirq", WAKE_NETWORK},
        {"BLOCK softirq", WAKE_DISK},        {"IRQ_POLL softirq", WAKE_DISK},
        {"TASKLET softirq", WAKE_INTERRUPT}, {"SCHED softirq", WAKE_INTERRUPT},
        {"HRTIMER softirq", WAKE_TIMER},     {"RCU softirq", WAKE_INTERRUPT},
    };
    return (uint64_t)number < G_N_ELEMENTS(softirqs) ? softirqs[number]
                                                     : (Softirq){"softirq", WAKE_INTERRUPT};
}

/* What a wake-up from it is put down to. A timer or a disk is not named for its softirq. */
static inline const char *softirq_source(Softirq softirq)
{
    return softirq.wakes_for == WAKE_TIMER || softirq.wakes_for == WAKE_DISK ? NULL : softirq.name;
}
