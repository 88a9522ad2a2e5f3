/* The one state machine: it takes events, and tells its observers each thread's intervals. Its
 * memory grows with the number of threads, not of events. */
#pragma once

#include "event/trace.h"
#include "model/thread.h"

typedef struct Model Model;

/* The part of a trace to report on, from its start. The whole trace is still modelled. */
typedef struct {
    int64_t from, to;
} Window;
#define WHOLE_TRACE ((Window){0, MAX_TIME})

#define EVENT_BIT(kind) (UINT64_C(1) << (kind))
G_STATIC_ASSERT(EVENT_KIND_COUNT <= 64);

/* An event as the model understood it. */
typedef struct {
    const Event *event;
    int64_t time;           /* never runs backwards */
    int64_t cpu_last_event; /* the time of the one before on its CPU: where a loss began */
    ThreadId current;       /* the task on the CPU, before a switch; NO_THREAD if unknown */
    ThreadId target;        /* the task switched to, woken, forked or renamed; else NO_THREAD */
    bool in_interrupt;
} ResolvedEvent;

/* All callbacks are optional, and see only the window unless `whole_trace` is set. */
typedef struct {
    /* Each thread's intervals come in order, but well after the events that closed them: they are
     * held back so that a loss, which is announced at its end, can still turn them to unknown. */
    void (*intervals)(void *data, const Interval *intervals, size_t count);
    /* Called once the model has applied an event of a kind in `event_kinds`. */
    void (*event)(void *data, const ResolvedEvent *resolved);
    uint64_t event_kinds; /* EVENT_BIT()s */
    void *data;
    bool whole_trace; /* `event` also sees what lies outside the window */
    /* Called once the model is finished, in the order in which the observers were added. */
    void (*finish)(void *data);
} Observer;

Model *model_new(Window window);
void model_free(Model *model);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Model, model_free)

/* Before the first event. */
void model_observe(Model *model, Observer observer);
/* What a reader fills in and feeds. */
Trace *model_trace(const Model *model);
EventSink model_sink(Model *model);
/* Closes what is open of one thread, of which the rest of the trace will tell nothing. */
void model_stop_following(Model *model, int32_t tid);
/* Closes what is open at the trace's end, and delivers the last intervals. */
void model_finish(Model *model);

uint32_t model_thread_count(const Model *model);
/* The pointer stays valid as long as the model. */
const Thread *model_thread(const Model *model, ThreadId id);
/* The last thread so far to have this tid, or NO_THREAD. */
ThreadId model_find_thread(const Model *model, int32_t tid);

typedef struct {
    int64_t start, end;
} Span;

/* From the first event to the last so far, on the trace's clock. */
Span model_trace_span(const Model *model);
/* The part of that inside the window. */
Span model_span(const Model *model);

/* What the trace can tell. */
typedef struct {
    bool switches;
    bool wakeups;     /* sched_waking or sched_wakeup */
    bool wakers;      /* sched_waking, which alone is sure to run in the waker's context */
    bool irq_context; /* the records' flags */
    bool irq_events;  /* entries and exits of device or soft interrupts */
    bool timer_events;
    bool forks;
    bool block_io;
    bool iowait; /* some way to tell I/O from other uninterruptible waits */
    bool kvm;
    bool kvm_exits;
    bool samples;
    bool stacks;
    bool tlb;
} Capabilities;

Capabilities model_capabilities(const Model *model);
/* Of the whole trace so far. */
uint64_t model_event_count(const Model *model, EventKind kind);
