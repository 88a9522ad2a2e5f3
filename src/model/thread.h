/* A thread is one lifetime. Its tid and its names are attributes, and may change. */
#pragma once

#include "event/event.h"

typedef uint32_t ThreadId; /* dense, in order of first appearance */
#define NO_THREAD UINT32_MAX

typedef enum {
    STATE_RUNNING,
    STATE_RUNNABLE,  /* woken, and waiting for a CPU */
    STATE_PREEMPTED, /* taken off a CPU while still runnable */
    STATE_SLEEP,     /* interruptible, idle, stopped or parked */
    STATE_BLOCKED,   /* uninterruptible */
    STATE_UNKNOWN,
    STATE_COUNT,
} State;

/* What a thread does for its language's runtime. */
typedef enum {
    ROLE_PROGRAM,
    ROLE_GARBAGE_COLLECTOR,
    ROLE_COMPILER,
    ROLE_MONITOR,      /* it wakes on a timer to look around, and holds nothing up */
    ROLE_GO_SCHEDULER, /* it runs goroutines, whose own waits are not visible */
} ThreadRole;

typedef struct {
    int64_t since;
    const char *name; /* interned */
} Naming;

typedef struct {
    ThreadId id;
    int32_t tid;      /* the last one; 0 for a CPU's idle task, which has no intervals */
    int32_t pid;      /* NO_TID if the trace does not tell */
    ThreadId parent;  /* who forked it, or NO_THREAD */
    const char *name; /* the last one, interned; "<idle>" for an idle task, "<tid N>" if unknown */
    GArray *names;    /* Naming, oldest first; empty if unknown */
    const char
        *process_name;      /* in full, such as an Android package; NULL unless the trace has it */
    const char *cgroup;     /* or NULL */
    const char *executable; /* from its last exec, or NULL */
    const char *command;    /* its last command line, joined by spaces; or NULL */
    const char *affinity;   /* '1' or '0' for each CPU, as last known; or NULL */
    ThreadRole role;        /* final once the model is finished */
    int64_t first_exec;     /* -1 if it made none */
    bool target;            /* the recording says that it was asked for this one */
    bool born, exited;      /* within the trace */

    /* These cover the window only, and are final once the model is finished. */
    bool observed;      /* it has intervals there */
    int64_t start, end; /* which its intervals tile exactly */
    int64_t ns[STATE_COUNT];
    int64_t iowait_ns; /* the part of STATE_BLOCKED known to be I/O */
    uint64_t switch_ins;
} Thread;

enum {
    INTERVAL_OPEN_START = 1, /* it began before the trace did, and is clipped */
    INTERVAL_OPEN_END = 2,   /* its end was not seen: the trace ended, or events were lost */
    INTERVAL_IOWAIT = 4,
    INTERVAL_NO_WAKEUP = 8, /* a wait whose wake-up was not seen: it includes the wait for a CPU */
    INTERVAL_GAP = 16,      /* unknown because events were lost */
    /* From sched_wakeup, or with no way to rule out an interrupt. On a runnable interval: it began
     * with a wake-up that overtook the switch-out. */
    INTERVAL_GUESSED_WAKER = 32,
    INTERVAL_CUT = 64, /* shortened by --from or --to */
};

/* A span of one thread in one state. It may be empty: a wake-up that overtakes its sleeper's
 * switch-out leaves a wait of no length, which still has its waker.
 *
 * A thread first seen being woken starts with STATE_UNKNOWN, INTERVAL_OPEN_START and a `wake`: it
 * had been waiting since the trace began, but in which state is not known. */
typedef struct {
    int64_t start, end;
    /* For a wait that an interrupt ended, interned, or NULL: the disk ("254:0"), the timer's
     * function or the interrupt. With WAKE_THREAD, "loopback" if it woke it through a socket. */
    const char *source;
    ThreadId thread;
    /* For a wait, the task on the waker's CPU, which is the waker only with WAKE_THREAD. For
     * STATE_PREEMPTED, the task that took the CPU. Else, or if unknown, NO_THREAD. */
    ThreadId other;
    StackId stack; /* where it left the CPU; the wait for a CPU that follows keeps it */
    StackId waker_stack;
    /* What a wait was for. A wait for a CPU has one only if it is a limit. */
    WaitSiteId site;
    uint16_t cpu;  /* it ran on, or waited for; for a wait, the waker's; or NO_CPU */
    uint8_t state; /* State */
    uint8_t wake;  /* WakeKind */
    uint8_t flags;
} Interval;

/* "running", "runnable", "preempted", "sleep", "blocked", "unknown". */
const char *state_name(State state);
/* The first name counts from time 0. */
Naming thread_naming_at(const Thread *thread, int64_t time);

static inline const char *thread_name_at(const Thread *thread, int64_t time)
{
    return thread_naming_at(thread, time).name;
}

/* True also where the affinity is not known. */
bool thread_may_run_on(const Thread *thread, uint32_t cpu);
/* Of the first `cpus`. */
uint32_t thread_allowed_cpus(const Thread *thread, uint32_t cpus);

/* The time in which it was known to have work: running, waiting for a CPU or blocked. */
static inline int64_t thread_active_ns(const Thread *thread)
{
    return thread->ns[STATE_RUNNING] + thread->ns[STATE_RUNNABLE] + thread->ns[STATE_PREEMPTED] +
           thread->ns[STATE_BLOCKED];
}

static inline bool thread_is_idle(const Thread *thread)
{
    return thread->tid == 0;
}

static inline bool state_is_wait(State state)
{
    return state == STATE_SLEEP || state == STATE_BLOCKED;
}

static inline bool state_wants_cpu(State state)
{
    return state == STATE_RUNNABLE || state == STATE_PREEMPTED;
}
