/* The wait graph: what each thread's time is owed to, worked out once for every question.
 *
 * Its nodes are the threads' intervals in the History. A wait that another thread ended is an edge
 * to that thread; any other stretch of time has a Cause. What the trace shows stays implicit in the
 * History's rows. The rules of graph/infer run once, when the model is finished, and leave a byte
 * of tags on each interval and a few lists. After that the graph does not change, so queries may
 * run side by side, and each costs by the intervals that it looks at. */
#pragma once

#include "graph/cause.h"
#include "model/history.h"
#include "model/sample_log.h"

typedef struct WaitGraph WaitGraph;

/* Whose time a question is about. */
typedef struct {
    const ThreadId *threads; /* ascending */
    uint32_t count;
    ThreadId root; /* the one that the others descend from, or else the first */
    Span span;
} Query;

/* Observes `model`. It can be queried once the model is finished. `vcpu_pattern`, which may be
 * NULL, is as for vm_finder_new(). */
WaitGraph *graph_new(Model *model, const char *vcpu_pattern);
void graph_free(WaitGraph *graph);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(WaitGraph, graph_free)

const Model *graph_model(const WaitGraph *graph);
const History *graph_history(const WaitGraph *graph);
const SampleLog *graph_samples(const WaitGraph *graph);
WaitSite graph_site(const WaitGraph *graph, WaitSiteId site);
Resource graph_resource(const WaitGraph *graph, WaitSiteId site);
/* How long it takes in this trace to get a woken thread going, where nothing is in the way. */
int64_t graph_wakeup_latency(const WaitGraph *graph);

/* As in the History, but with its waker corrected. */
Interval graph_interval(const WaitGraph *graph, ThreadId thread, uint32_t index);

/* The same as a cause of delay: any part of a repeated wait gives all of it, with what ended the
 * last, and it is WAKE_THREAD only if that thread is what it waited for. */
Interval graph_wait(const WaitGraph *graph, ThreadId thread, uint32_t index);

/* What the rules made of a wait. */
enum {
    TAG_CHANCE = 1 << 0,    /* the sleeper met its waker by chance, and does not depend on it */
    TAG_STOPPING = 1 << 1,  /* it waited for a thread that it had just told to stop */
    TAG_EXIT = 1 << 2,      /* its child's exit ended it */
    TAG_REPEATED = 1 << 3,  /* one of several that are one wait: all but the last timed out */
    TAG_THROTTLED = 1 << 4, /* a wait for a CPU that is taken for a quota */
};
unsigned graph_tags(const WaitGraph *graph, ThreadId thread, uint32_t index);

/* A stretch of one interval that has one explanation. */
typedef struct {
    Span span;
    Cause cause;    /* with a waker: what is known without following it */
    ThreadId waker; /* the thread that it waited for, or NO_THREAD */
    /* The rest is about all of the interval, as graph_wait() gives it. */
    Span whole;
    StackId waker_stack;
    uint8_t state, wake, flags, tags; /* State, WakeKind, INTERVAL_ flags, TAG_ flags */
} Stretch;

/* The stretch of the interval `index` that holds `time`. `near` makes a run of look-ups on one CPU
 * cheap: it has an item for each of the trace's CPUs, zeroed at first. It may be NULL. */
Stretch graph_stretch(const WaitGraph *graph, ThreadId thread, uint32_t index, int64_t time,
                      uint32_t *near);

/* Its cause and span alone, for less: `interval` is the one at `index`, on a CPU or in its queue.
 */
Cause graph_runnable_cause(const WaitGraph *graph, const Interval *interval, uint32_t index,
                           int64_t time, uint32_t *near, Span *same);

/* Who held a CPU at `time`, and from when until when. The cause's thread is NO_THREAD between
 * turns, and then its name says whether the CPU is known to have been idle. */
Cause graph_cpu_holder(const WaitGraph *graph, uint32_t cpu, int64_t time, Span *held,
                       uint32_t *near);

/* The cause of a wait, from nothing but the interval itself. */
Cause graph_wait_cause(const WaitGraph *graph, const Interval *wait);

/* Whether a timer ended this sleep and one of like length, with little work in between. */
bool graph_may_be_polling(const WaitGraph *graph, ThreadId thread, uint32_t index);

/* Whether the thread ran only until its process ended around it. */
bool graph_was_killed(const WaitGraph *graph, ThreadId thread);

/* All the waits for one lock. */
typedef struct {
    WaitSiteId site;
    uint32_t waiters; /* distinct threads */
    uint64_t count;
    int64_t ns;
    Interval longest;
} LockContention;

/* LockContention, by the lock's name. */
const GArray *graph_locks(const WaitGraph *graph);
/* That of the lock that `site` waits for, or NULL. */
const LockContention *graph_lock(const WaitGraph *graph, WaitSiteId site);
