/* The typed event that every reader makes and the model takes. Events own nothing: their strings
 * are inline or interned, so they may be copied, queued and sorted freely. */
#pragma once

#include "event/request.h"
#include "event/resource.h"
#include "event/stack.h"
#include "event/task_state.h"

#include <stddef.h>
#include <stdint.h>
#include <string.h>

enum {
    MAX_CPUS = 8192,   /* the kernel's NR_CPUS limit */
    MAX_TID = 1 << 22, /* the kernel's PID_MAX_LIMIT */
    NO_CPU = UINT16_MAX,
    NO_TID = -1,
};
/* Times are from 0 to this, which leaves room to add and subtract them. */
#define MAX_TIME (INT64_C(1) << 62)

/* A task's name as the kernel holds it: at most 15 bytes, padded with NULs. */
typedef struct {
    char text[16];
} Comm;

typedef enum {
    EVENT_OTHER,       /* only its time counts; all but a trace's first and last may be left out */
    EVENT_SWITCH,      /* .change */
    EVENT_SWITCH_OUT,  /* .change.prev_state only: half a switch, of the task `tid` */
    EVENT_SWITCH_IN,   /* the other half, of the task `tid` */
    EVENT_WAKING,      /* .wake; runs in the waker's context */
    EVENT_WAKEUP,      /* .wake; may not */
    EVENT_WAKEUP_NEW,  /* .wake */
    EVENT_MIGRATE,     /* .wake: tid, comm and target_cpu */
    EVENT_FORK,        /* .fork; sched_process_fork and task_newtask may both report one child */
    EVENT_EXEC,        /* .exec */
    EVENT_EXIT,        /* .task */
    EVENT_RENAME,      /* .rename */
    EVENT_THREAD_INFO, /* .info, about the task `tid`; its time is ignored */
    EVENT_ASLEEP,      /* .change.prev_state and .iowait, with `stack`: how `tid` was found */
    EVENT_WAIT_STAT,   /* .wait_stat */
    EVENT_IRQ_ENTRY,   /* .irq */
    EVENT_IRQ_EXIT,    /* .irq.kind */
    EVENT_BLOCK_ISSUE, /* .block */
    EVENT_BLOCK_COMPLETE,  /* .block */
    EVENT_KVM_ENTRY,       /* .kvm.vcpu */
    EVENT_KVM_EXIT,        /* .kvm.vcpu and .reason */
    EVENT_KVM_VCPU_WAKEUP, /* .kvm.halted_ns and .polled */
    EVENT_KVM_INJECT,      /* kvm_msi_set_irq, kvm_set_irq and the like: .kvm.vcpu and .vector */
    EVENT_KVM_ACCEPT_IRQ,  /* .kvm.vcpu (the APIC id) and .vector */
    EVENT_KVM_IPI,         /* .kvm.vcpu (the destination) and .vector */
    EVENT_SAMPLE,          /* .sample, with `stack` */
    EVENT_WAIT_TOTAL,      /* .wait_total, with `stack`: waits of `tid`, already summed */
    EVENT_TLB,             /* .tlb */
    EVENT_MARKER,          /* .marker: the task `tid` begins or ends a named span */
    EVENT_REPLY,           /* .reply */
    EVENT_CALL,            /* .call */
    EVENT_LOST,            /* .lost: events of `cpu` are missing between its last one and `time` */
    EVENT_WAIT_SITE,       /* `site`: what the wait that `tid` is in turns out to be */
    EVENT_EARLIER_WAIT,    /* .earlier_wait, with `site`: of `tid`, from before it was recorded */
    EVENT_KIND_COUNT,
} EventKind;

/* What the record's own flags say that the CPU was doing. */
typedef enum { CONTEXT_UNKNOWN, CONTEXT_TASK, CONTEXT_SOFTIRQ, CONTEXT_HARDIRQ } Context;

typedef enum {
    IRQ_DEVICE,  /* irq_handler_*: number and name */
    IRQ_VECTOR,  /* irq_vectors:NAME_* and ipi_*: name */
    IRQ_SOFT,    /* softirq_*: number */
    IRQ_HRTIMER, /* hrtimer_expire_*: name is the function, where it is known */
    IRQ_TIMER,   /* timer_expire_*: likewise */
} IrqKind;

/* What ended a wait. */
typedef enum {
    WAKE_UNKNOWN,
    WAKE_THREAD,
    WAKE_DISK,
    WAKE_TIMER,
    WAKE_NETWORK,
    WAKE_INTERRUPT,
} WakeKind;

typedef enum { ANSWER_UNKNOWN, ANSWER_NO, ANSWER_YES } Answer;

typedef enum { BLOCK_OTHER, BLOCK_READ, BLOCK_WRITE } BlockOperation;

typedef enum {
    TLB_SELF,
    TLB_ASYNC,
    TLB_SYNCED_ORIGIN,
    TLB_SYNCED_REMOTE,
    TLB_KIND_COUNT,
} TlbKind;

/* One finished flush of QEMU's emulated TLB. The event's time is the end of the work, and its tid
 * the thread that did it. */
typedef struct {
    int64_t requested, started; /* equal for TLB_SELF; `requested` is -1 if it was not seen */
    int32_t vcpu;
    int32_t requester;  /* a tid, or NO_TID */
    uint32_t broadcast; /* shared by an origin and its remotes; 0 for none */
    uint32_t mmu_mask;
    uint8_t kind;  /* TlbKind */
    uint8_t shape; /* 0 all, 1 page, 2 range */
    bool startup;
} TlbFlush;

typedef struct {
    int64_t time;
    int32_t tid;  /* the task on the CPU, or NO_TID; in a container it may differ from payloads */
    int32_t tgid; /* its process; 0 or NO_TID if unknown */
    StackId stack;
    /* Of the wait that a switch begins or a wake-up ends; of a sample, the system call or page
     * fault that it was in. */
    WaitSiteId site;
    uint16_t cpu;    /* below MAX_CPUS, or NO_CPU */
    uint8_t kind;    /* EventKind */
    uint8_t context; /* Context */
    union {
        struct {
            Comm prev_comm, next_comm;
            int32_t prev_tid, next_tid;
            int16_t prev_prio, next_prio;
            uint8_t prev_state; /* TaskState */
            uint8_t iowait;     /* Answer: the kernel's in_iowait */
        } change;
        struct {
            Comm comm;
            int32_t tid;
            int16_t prio;
            uint16_t target_cpu; /* or NO_CPU */
            uint8_t cause;       /* WakeKind, if the recorder knew; else the model works it out */
            const char *source;  /* with a cause: the disk, interrupt or timer; may be NULL */
        } wake;
        struct {
            Comm comm;
            int32_t tid;       /* the child; the parent is the task on the CPU */
            uint8_t is_thread; /* Answer: CLONE_THREAD */
        } fork;
        struct {
            const char *filename; /* may be NULL */
            int32_t tid, old_tid;
        } exec;
        struct {
            Comm comm;
            int32_t tid;
        } task;
        struct {
            Comm old_comm, new_comm;
            int32_t tid; /* NO_TID where the kernel leaves it out */
        } rename;
        struct {
            const char *name;               /* may be NULL */
            const char *cgroup;             /* may be NULL */
            bool current;                   /* the name as of now; else a hint, for want of one */
            bool target;                    /* one of those that the recording was asked for */
            const char *process_name;       /* of `tgid`, in full; may be NULL */
            const char *command, *affinity; /* as in Thread; may be NULL */
        } info;
        struct { /* sched_stat_sleep, _blocked and _iowait, and Android's sched_blocked_reason */
            Comm comm;            /* may be empty */
            int64_t delay;        /* the wait that has just ended; -1 if not given */
            const char *function; /* of the kernel, that it blocked in; may be NULL */
            int32_t tid;
            uint8_t state;      /* TASK_SLEEPING or TASK_BLOCKED */
            uint8_t iowait;     /* Answer */
            bool sleeper_stack; /* `stack` is the sleeper's, as after `perf inject -s` */
        } wait_stat;
        struct {
            const char *name; /* may be NULL */
            int32_t number;
            uint8_t kind; /* IrqKind */
        } irq;
        struct {
            uint64_t sector, bytes;
            uint32_t device;   /* the kernel's dev_t: major << 20 | minor */
            uint8_t operation; /* BlockOperation */
        } block;
        struct {
            const char *reason; /* as the kernel names it: "HLT", "hlt", "msr", "WFx" */
            int64_t halted_ns;
            int32_t vcpu, vector; /* -1 if not given */
            bool polled;
        } kvm;
        struct {
            uint64_t period; /* 0 if not given */
            uint32_t source; /* index into Trace.sample_sources */
            bool inexact;    /* timed by another clock than the switches, so no proof of running */
        } sample;
        struct {
            int64_t ns;
            uint64_t count;
            uint8_t state;  /* TaskState; TASK_RUNNABLE is time waiting for a CPU */
            uint8_t iowait; /* Answer */
        } wait_total;
        struct {
            /* The last three are -1 if they come after this event. */
            int64_t start, woken, resumed, ran_until;
            uint8_t state;  /* TaskState */
            uint8_t iowait; /* Answer */
            uint8_t cause;  /* WakeKind */
        } earlier_wait;
        TlbFlush tlb;
        ReplyMark reply;
        CallMark call;
        struct {
            const char *name; /* of a span that begins */
            uint64_t track;   /* spans nest by track; 0 is the thread's own */
            bool begins;
            bool asynchronous; /* another thread may end it */
            bool abandons;     /* markers were lost: it ends all that is open on its track */
        } marker;
        struct {
            uint64_t count; /* 0 if not given */
        } lost;
    };
} Event;

/* Takes events in time order, ties in file order, on one thread at a time. */
typedef struct {
    void (*take)(void *data, const Event *events, size_t count);
    void *data;
} EventSink;

static inline Comm comm_from(const char *text, size_t length)
{
    Comm comm = {{0}};
    memcpy(comm.text, text, strnlen(text, MIN(length, sizeof comm.text - 1)));
    return comm;
}
