/* The path of causes: what made a set of threads take as long as they did.
 *
 * The walk goes back from the query's end to its start, and gives each moment to one cause. Where a
 * thread waited for another, it moves to that one. A waker outside the query, or the holder of a
 * lock, is followed only for as long as it was waited for. Any other is followed further back,
 * because its earlier work also made it late. docs/blame.md has the method. */
#pragma once

#include "graph/graph.h"

/* A wait that the path passes through on its way to a cause. */
typedef struct {
    ThreadId waiter, waker;
    WaitSiteId site;
    StackId stack, waker_stack;
} FollowedWait;

typedef struct PathWalker PathWalker;

/* Where several vCPUs explain a moment equally well, it is divided among them in steps whose order
 * means nothing. */
typedef enum { NOT_SHARED, FIRST_SHARE, LATER_SHARE } Sharing;

/* A stretch of the path: `thread` was running, or waiting for the cause itself. */
typedef struct {
    Span span;
    ThreadId thread;
    Cause cause;
    /* Of the waits that it was passing through, the one that says most: a lock, else the innermost
     * that has a resource. NULL if there is none. */
    const FollowedWait *via;
    const PathWalker *walker; /* for path_chain(); NULL if no walk made the step */
    Sharing sharing;
    bool is_set_aside; /* the wait is a request's, and `thread` went on with other work */
    /* Steps of one thread and cause that have the same nonzero value count as one occurrence,
     * though other threads' steps come between them. */
    int64_t occurrence;
} PathStep;

/* The wait that says most about a step. */
typedef struct {
    WaitSiteId id;
    uint32_t passed_through; /* it is not the wait of the step's own thread */
} StepSite;

static inline StepSite path_step_site(const PathStep *step)
{
    if (step->via && step->via->site)
        return (StepSite){step->via->site, true};
    return (StepSite){step->cause.kind == CAUSE_RUNQUEUE ? 0 : step->cause.site, false};
}

typedef struct {
    /* Gets steps that tile the query's span, latest first. */
    void (*step)(void *data, const PathStep *step);
    /* Gets each wait that was followed, with how much of it was. May be NULL. */
    void (*wait)(void *data, const FollowedWait *wait, int64_t ns);
    void *data;
    /* Ends the walk early, at the end of the thread's sleep with this index. It is not asked while
     * the walk is behind a lock. May be NULL. */
    bool (*stops_at)(void *data, ThreadId thread, uint32_t index);
} PathVisitor;

/* Holds what walks need by thread, so that each walk costs only by its own span. */
PathWalker *path_walker_new(const WaitGraph *graph);
void path_walker_free(PathWalker *walker);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(PathWalker, path_walker_free)

/* Before a thread's birth the path goes on in its parent. No recursion. */
void path_walk(PathWalker *walker, const Query *query, PathVisitor visitor);

/* If the last walk's threads outlived the trace while their first slept, the thread that stood in
 * for it, and for how long. Else NO_THREAD. */
ThreadId path_stand_in(const PathWalker *walker, int64_t *ns);

enum { MAX_CHAIN = 12 };

/* Interned names, from the query's first thread through those that are waiting for the step. */
typedef struct {
    uint32_t length;
    const char *names[MAX_CHAIN];
} Chain;

/* While the step is being visited. A long chain keeps its ends. */
void path_chain(const PathStep *step, Chain *chain);
