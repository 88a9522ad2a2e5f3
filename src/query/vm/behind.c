#include "query/vm/behind.h"

#include "graph/vm/vm_causes.h"

typedef struct {
    const WaitGraph *graph;
    ThreadId thread;
    PathVisitor visitor;
} Walk;

static bool is_blocked(const WaitGraph *graph, ThreadId thread, int64_t time)
{
    const History *history = graph_history(graph);
    return history_count(history, thread) &&
           history_interval(history, thread, history_find(history, thread, time)).state ==
               STATE_BLOCKED;
}

/* A disk's driver may complete a request from a timer or a worker of its own. A rate limit's timer
 * and a socket are waited for interruptibly. */
static bool is_disk_in_disguise(const Walk *walk, const PathStep *step)
{
    return (step->cause.kind == CAUSE_TIMER || step->cause.kind == CAUSE_INTERRUPT) &&
           step->cause.thread != NO_THREAD &&
           (is_blocked(walk->graph, walk->thread, step->span.start) ||
            is_blocked(walk->graph, step->thread, step->span.start));
}

static void pass_step_on(void *data, const PathStep *found)
{
    const Walk *walk = data;
    PathStep step = *found;
    /* A device thread that sleeps until a later kick was not waiting for that vCPU. */
    if (step.thread != walk->thread && vcpu_waits(graph_vms(walk->graph), step.thread))
        return;
    if (is_disk_in_disguise(walk, found)) {
        step.cause.kind = CAUSE_DISK;
        step.cause.name = label_name(LABEL_UNNAMED);
    }
    walk->visitor.step(walk->visitor.data, &step);
}

void walk_behind(const WaitGraph *graph, PathWalker *walker, ThreadId thread, Span span,
                 PathVisitor visitor)
{
    Walk walk = {graph, thread, visitor};
    path_walk(walker, &(Query){&thread, 1, thread, span},
              (PathVisitor){pass_step_on, .data = &walk});
}

typedef struct {
    const BehindScaler *scaler;
    const Cause *wait;
    double growth;
} Sum;

static void add_step(void *data, const PathStep *step)
{
    Sum *sum = data;
    double factor = 1;
    for (size_t i = 0; i < sum->scaler->count; i++) {
        const Change *change = &sum->scaler->changes[i];
        if (change_covers(change, &step->cause) && !change_covers(change, sum->wait))
            factor *= change->factor;
    }
    sum->growth += (double)(step->span.end - step->span.start) * (factor - 1);
}

double factor_behind(const BehindScaler *scaler, const Cause *wait, ThreadId thread, Span span)
{
    Sum sum = {scaler, wait};
    if (scaler->count)
        walk_behind(scaler->graph, scaler->walker, thread, span,
                    (PathVisitor){add_step, .data = &sum});
    return 1 + sum.growth / (double)(span.end - span.start);
}
