/* A server has no end to hurry towards, and most of its time is idleness. So its report is about
 * its requests. This tells a server from a program that merely has a port open. */
#pragma once

#include "query/blame.h"
#include "query/requests/request_path.h"

/* The requests that the focus is there for, or NULL if it is no server. An idle one has none. */
RequestSet *server_requests(const WaitGraph *graph, const RequestLog *log, const Focus *focus);

/* For a user who asks about requests: those of `focus`, or with none all. Where the trace marks
 * none, the bursts of `focus` or else of `recorded`; either may be NULL. An error says how to
 * record them. */
RequestSet *requests_to_explain(const WaitGraph *graph, const RequestLog *log, const Focus *focus,
                                const Focus *recorded, GError **error);

/* Each moment of the focus's goes to the path of the oldest request that was open, or to idleness.
 */
Blame *server_blame(const RequestSet *set, const Focus *focus, BlameDetail detail);
