/* The path of causes of one request.
 *
 * A request is not a thread, so its path is put together from those of several. From its arrival to
 * its read it waited for the reader, and from there on for the writer, whose path leads through any
 * hand-off. That is all there is to a thread that serves one request at a time.
 *
 * An event loop goes on serving others while a request waits, so its own path says nothing of that
 * wait. There the walk goes back by what let the request go on. If the loop had just read the
 * answer to a call, the time since the call was sent is the peer's. Otherwise the loop's last
 * wake-up explains the whole time for which the request was set aside, or if that was for other
 * work, a timer that had just come due or a worker that had just finished. The same holds where a
 * request moves between the threads of a runtime, as in Go, and its path runs into their loop. */
#pragma once

#include "query/path.h"
#include "query/requests/request_set.h"

typedef struct RequestWalker RequestWalker;

/* `set` outlives it. */
RequestWalker *request_walker_new(const RequestSet *set);
void request_walker_free(RequestWalker *walker);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(RequestWalker, request_walker_free)

/* Gives steps that tile the request from `since` on, latest first, and returns the work that
 * it took: the steps, and the intervals that it searched. */
uint64_t request_walk(RequestWalker *walker, const Request *request, int64_t since,
                      PathVisitor visitor);

/* The wait for work that the request's arrival ended; false if its reader was not in one. */
bool request_woke_reader(const WaitGraph *graph, const Request *request, Interval *wait);
