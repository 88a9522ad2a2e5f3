/* The threads to which an event loop hands work. One that finishes while the loop is awake wakes
 * nothing, but it goes back to sleep just then. */
#pragma once

#include "graph/graph.h"
#include "model/request_log.h"

typedef struct LoopWorkers LoopWorkers;

/* `served` is by thread, and not NULL for one that reads requests or writes replies: that is no
 * worker. */
LoopWorkers *loop_workers_new(const WaitGraph *graph, const GPtrArray *served);
void loop_workers_free(LoopWorkers *workers);

/* The worker that held up a request when other work ended its loop's `poll`, or NO_THREAD. The loop
 * had woken it since the read. It is `next_waker`, which may be NO_THREAD, if that was still at
 * work; else the only one that fell asleep before the loop did. Adds what it searched to `steps`.
 */
ThreadId loop_workers_awaited(const LoopWorkers *workers, const Request *request,
                              const Interval *poll, ThreadId next_waker, uint64_t *steps);
