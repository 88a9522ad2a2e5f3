/* One thread that drives many connections can hold a server's lock across its own sleep, as a
 * client does that thinks inside a transaction. The path shows only the sleep. But the client's
 * other connections are queued for the lock meanwhile, and without it their sleeps would overlap.
 * So such a sleep counts as a wait for that lock as well. */
#pragma once

#include "graph/graph.h"

typedef struct {
    uint32_t index;  /* of the client's sleep */
    uint32_t queued; /* how many of its connections were waiting for a lock */
    Interval wait;   /* one of theirs, whose holder was waiting for the client */
    ThreadId holder;
} LockedSleep;

/* NULL if the interval is not such a sleep. */
const LockedSleep *graph_locked_sleep(const WaitGraph *graph, ThreadId thread, uint32_t index);

/* Such a client also waits for whichever reply comes next, and its wait begins long after it asked.
 * If the thread that ended `wait` had queued for a lock in between, this is when it began to. Else
 * it is the wait's start. */
int64_t graph_queued_since(const WaitGraph *graph, ThreadId client, Span wait, WaitSiteId site,
                           ThreadId server);
