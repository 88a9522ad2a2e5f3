/* The requests that a trace's marks show, and the calls that their servers made: 48 and 40 bytes
 * each. */
#pragma once

#include "model/model.h"

typedef struct {
    int64_t start,
        end; /* its data arrived; its reply's last write. It may start before the trace */
    int64_t read;
    ThreadId reader, writer; /* NO_THREAD if unknown */
    uint32_t bytes_in, bytes_out;
    uint32_t connection;
    uint16_t endpoint; /* an index into RequestLog.endpoints */
    uint8_t flags;     /* MarkFlags */
} Request;

typedef struct {
    const char *name; /* interned */
    uint64_t connections;
    uint64_t silent; /* of those, the ones that carried no request */
    uint64_t unanswered;
    /* Of the requests that were still unanswered when the recording ended. */
    uint64_t pending;
    Request oldest_pending; /* it ends with the recording, and has no writer */
} Endpoint;

/* A wait of a server's for a peer, which none of its threads need have slept through. */
typedef struct {
    int64_t sent, arrived, read;
    /* A read of the peer's socket, or of a client that paused in mid-request. Or a write to a
     * client whose socket was full from `sent` until some time before `read`. */
    WaitSiteId site;
    ThreadId sender;
    ThreadId responder; /* NO_THREAD if it is on another host, or was not recorded */
} Call;

enum { MAX_ENDPOINTS = 1 << 12 }; /* the last stands for all the rest */

typedef struct RequestLog RequestLog;

/* Observes `model`. It can be queried once the model is finished. */
RequestLog *request_log_new(Model *model);
void request_log_free(RequestLog *log);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(RequestLog, request_log_free)

/* Request, in the order of their replies' first writes. */
const GArray *request_log_requests(const RequestLog *log);
/* Endpoint, in order of first appearance. */
const GArray *request_log_endpoints(const RequestLog *log);
/* The last call whose answer `thread` read at or before `time`, or NULL. */
const Call *request_log_last_call(const RequestLog *log, ThreadId thread, int64_t time);
