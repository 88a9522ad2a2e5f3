/* The pieces of work whose latency is asked about: a server's requests, a program's marked spans,
 * or, where a trace has neither, its threads' bursts of activity. */
#pragma once

#include "base/error.h"
#include "graph/graph.h"
#include "model/markers.h"
#include "model/request_log.h"
#include "query/focus.h"

typedef enum { SOURCE_SOCKETS, SOURCE_MARKERS, SOURCE_BURSTS } RequestSource;

typedef struct {
    const WaitGraph *graph;
    RequestSource source;
    const RequestLog *log; /* NULL but for SOURCE_SOCKETS */
    GArray *requests;      /* Request, by start */
    GArray *endpoints;     /* Endpoint */
    uint64_t partial;      /* markers that were left out, since their length is not known */
} RequestSet;

/* Each keeps only the work of the threads in `focus`, which may be NULL for all. */
RequestSet *requests_from_sockets(const WaitGraph *graph, const RequestLog *log,
                                  const Focus *focus);
RequestSet *requests_from_markers(const WaitGraph *graph, Markers *markers, const char *pattern,
                                  const Focus *focus);
/* A burst begins when something outside `focus` wakes a thread that was waiting for input, and
 * lasts until the thread waits so again. Threads of like names make an endpoint. */
RequestSet *requests_from_bursts(const WaitGraph *graph, const Focus *focus);

/* `name` is interned. */
Focus *focus_of_span(const Model *model, const char *name, ThreadId thread, Span span);
/* The longest span that matches, as a focus on its thread. An error lists the near names. */
Focus *focus_of_marker(const Model *model, Markers *markers, const char *pattern,
                       const Focus *within, GError **error);

void request_set_free(RequestSet *set);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(RequestSet, request_set_free)

static inline const Request *request_at(const RequestSet *set, uint32_t index)
{
    return &g_array_index(set->requests, Request, index);
}

static inline int64_t request_ns(const Request *request)
{
    return request->end - request->start;
}

/* Whether the recorder looked for requests, so that finding none means that there were none. */
bool trace_marks_requests(const Trace *trace);
