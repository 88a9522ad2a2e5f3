/* What a stretch of a thread's time is owed to. */
#pragma once

#include "graph/rules.h"
#include "model/thread.h"

/* Each has a row in present/legend.c. */
typedef enum {
    CAUSE_CPU,      /* the thread `name` was computing */
    CAUSE_RUNQUEUE, /* `name` held the CPU */
    CAUSE_DISK,
    CAUSE_NETWORK,
    CAUSE_TIMER,
    CAUSE_INTERRUPT, /* waiting for one, or its handler's own time */
    CAUSE_DEVICE,    /* a VM's device thread */
    CAUSE_UNKNOWN,
    CAUSE_LOCK, /* where nothing is known of the holder */
    CAUSE_LIMIT,
    CAUSE_STOPPED,
    CAUSE_KIND_COUNT,
} CauseKind;

static inline const char *cause_kind_name(CauseKind kind)
{
    static const char *const names[CAUSE_KIND_COUNT] = {"cpu",   "runqueue",  "disk",   "network",
                                                        "timer", "interrupt", "device", "unknown",
                                                        "lock",  "limit",     "stopped"};
    return names[kind];
}

typedef struct {
    const char *name; /* interned; in angle brackets if it is nothing's doing: "<guest idle>" */
    CauseKind kind;
    RuleId rule;
    /* Whose doing it is: who computed, held the CPU, waited for the disk or the timer, or is the
     * device. Else NO_THREAD. */
    ThreadId thread;
    WaitSiteId site; /* the call that was waited in, and its resource */
    StackId stack;
} Cause;

/* The names of causes that are nothing's doing. */
typedef enum {
    LABEL_UNNAMED,
    LABEL_IDLE,
    LABEL_IDLE_OR_UNTRACED,
    LABEL_CPU_QUOTA,
    LABEL_LOST_EVENTS,
    LABEL_BEFORE_TRACE,
    LABEL_NOT_STARTED,
    LABEL_NO_SWITCHES,
    LABEL_TIMER_OR_PROGRAM,
    LABEL_NO_WAKEUP,
    LABEL_STILL_WAITING,
    LABEL_NO_WAKER,
    LABEL_WAKER_NOT_TRACED,
    LABEL_SET_ASIDE,
    LABEL_WAITING_FOR_WORK,
    LABEL_COUNT,
} Label;

/* Interned. */
const char *label_name(Label label);

static inline bool is_label(const char *name)
{
    return name[0] == '<' && g_str_has_suffix(name, ">");
}

static inline Cause cause_unknown(Label why)
{
    return (Cause){label_name(why), CAUSE_UNKNOWN, .thread = NO_THREAD};
}
