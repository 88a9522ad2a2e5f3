/* The graph as its rules see it while it is built. To add a rule, see CONTRIBUTING.md. */
#pragma once

#include "base/histogram.h"
#include "base/keyed_array.h"
#include "graph/graph.h"
#include "graph/vm/vcpu_waits.h"
#include "model/interrupt_log.h"

/* Besides the public tags: who really ended a wait whose waker was a guess. */
enum {
    TAG_WAKER_UNKNOWN = 1 << 5,
    TAG_WAKER_TIMER = 2 << 5,
    TAG_WAKER_INTERRUPT = 3 << 5,
    TAG_WAKER_MASK = 3 << 5,
};

/* What kinds of interval a thread has, so that a rule can pass over most threads. */
enum {
    HAS_GUESSED_WAKER = 1 << 0,
    HAS_TIMER_WAKE = 1 << 1,
    HAS_THREAD_WAKE = 1 << 2,
    HAS_PREEMPTION = 1 << 3, /* by the idle task */
    HAS_SITE = 1 << 4,
};

/* The first and the last interval of a repeated wait. */
typedef struct {
    uint32_t first, last;
} Repetition;

/* A stretch that a rule explains better than the thread's own state does, such as a vCPU's halt. */
typedef struct {
    Span span;
    Cause cause;
    ThreadId
        waker; /* whom it waited for, and the path goes on in; NO_THREAD if the cause is final */
} InferredSpan;

typedef struct {
    uint8_t *tags;         /* by interval; NULL if none has any */
    GArray *repetitions;   /* Repetition, in order; may be NULL */
    GArray *inferred;      /* InferredSpan, in order and apart; may be NULL */
    GArray *locked_sleeps; /* LockedSleep, in order; may be NULL */
    uint8_t has;           /* HAS_ flags */
    bool joined;           /* its exit woke its parent */
    bool killed;
} GraphThread;

struct WaitGraph {
    const Model *model;
    History *history;
    SampleLog *samples;
    InterruptLog *interrupts;
    GArray *threads; /* GraphThread */
    GArray *locks;
    GHashTable *lock_numbers; /* name -> index into `locks`, plus one */
    Histogram wakeups;        /* the lengths of the first waits for a CPU */
    int64_t wakeup_latency;
    WaitSiteId first_guessed_site; /* it and later ones are turn_taking.c's */
    VmFinder *vm_finder;
    KvmLog *kvm_log;
    VmWaits *vms;
    KeyedArray guest_waits; /* a host's and a guest's thread -> GuestWait */
};

static inline GraphThread *graph_thread(const WaitGraph *graph, ThreadId thread)
{
    return &g_array_index(graph->threads, GraphThread, thread);
}

void graph_add_tags(WaitGraph *graph, ThreadId thread, uint32_t index, unsigned tags);
/* One that overlaps another of the thread's is dropped. */
void graph_add_inferred(WaitGraph *graph, ThreadId thread, InferredSpan span);

/* The rules that do not depend on the question, in the order in which they run. */
void infer_turn_taking(WaitGraph *graph);
void infer_guessed_wakers(WaitGraph *graph);
void infer_timed_waits(WaitGraph *graph);
void infer_exits(WaitGraph *graph);
void infer_chance_waits(WaitGraph *graph);
void infer_cpu_quotas(WaitGraph *graph);
void infer_vcpu_waits(WaitGraph *graph);
void infer_guest_waits(WaitGraph *graph);
void find_contended_locks(WaitGraph *graph);
void infer_lock_holders(WaitGraph *graph);
void infer_polled_children(WaitGraph *graph);
void infer_event_loops(WaitGraph *graph);
