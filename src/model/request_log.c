#include "model/request_log.h"

#include "base/intern.h"

struct RequestLog {
    const Model *model;
    GArray *requests, *endpoints;
    GHashTable *endpoint_numbers; /* interned name -> its index + 1 */
    GHashTable *last_requests;    /* connection -> the index of its last request + 1 */
    GPtrArray *calls; /* by the ThreadId that read the answer: a GArray of Call, or NULL */
};

static uint16_t endpoint_number(RequestLog *log, const char *name)
{
    guint number = GPOINTER_TO_UINT(g_hash_table_lookup(log->endpoint_numbers, name));
    if (number)
        return (uint16_t)(number - 1);
    if (log->endpoints->len == MAX_ENDPOINTS)
        return MAX_ENDPOINTS - 1;
    bool is_rest = !name || log->endpoints->len == MAX_ENDPOINTS - 1;
    g_array_append_vals(log->endpoints, &(Endpoint){is_rest ? intern_string("(other)") : name}, 1);
    g_hash_table_insert(log->endpoint_numbers, (char *)name, GUINT_TO_POINTER(log->endpoints->len));
    return (uint16_t)(log->endpoints->len - 1);
}

static void count_unanswered(Endpoint *endpoint, const Request *request)
{
    if (request->flags & MARK_SILENT) {
        endpoint->silent++;
    } else if (request->flags & MARK_PENDING) {
        if (!endpoint->pending++ || request->start < endpoint->oldest_pending.start)
            endpoint->oldest_pending = *request;
    } else {
        endpoint->unanswered++;
    }
}

static void take_reply(RequestLog *log, const ReplyMark *mark, ThreadId writer, int64_t time)
{
    bool is_answered = !(mark->flags & (MARK_UNANSWERED | MARK_SILENT));
    if (mark->arrived < 0 || mark->arrived > mark->read || mark->read > time ||
        (is_answered && writer == NO_THREAD))
        return;
    void *connection = GUINT_TO_POINTER(mark->connection);
    void *last = NULL;
    bool is_known = g_hash_table_lookup_extended(log->last_requests, connection, NULL, &last);
    Request *earlier =
        last ? &g_array_index(log->requests, Request, GPOINTER_TO_UINT(last) - 1) : NULL;
    if (earlier && is_answered && (mark->flags & MARK_CONTINUED) &&
        earlier->start == mark->arrived) {
        earlier->end = time;
        earlier->writer = writer;
        earlier->bytes_out += MIN(mark->bytes_out, UINT32_MAX - earlier->bytes_out);
        return;
    }
    uint16_t number = endpoint_number(log, mark->endpoint);
    Endpoint *endpoint = &g_array_index(log->endpoints, Endpoint, number);
    endpoint->connections += !is_known;
    Request request = {.start = mark->arrived,
                       .end = time,
                       .read = mark->read,
                       .reader = model_find_thread(log->model, mark->reader),
                       .writer = writer,
                       .bytes_in = mark->bytes_in,
                       .bytes_out = mark->bytes_out,
                       .connection = mark->connection,
                       .endpoint = number,
                       .flags = mark->flags};
    if (!is_answered) {
        count_unanswered(endpoint, &request);
        g_hash_table_insert(log->last_requests, connection, NULL);
        return;
    }
    g_array_append_val(log->requests, request);
    g_hash_table_insert(log->last_requests, connection, GUINT_TO_POINTER(log->requests->len));
}

static WaitSiteId site_of_peer(const RequestLog *log, const CallMark *mark)
{
    const char *peer = mark->peer;
    WaitKind kind = !peer && mark->sent == mark->arrived ? WAIT_WRITE : WAIT_READ;
    ResourceTable *table = model_trace(log->model)->resources;
    Resource socket = {RESOURCE_SOCKET, .name = peer ? peer : intern_string("the client")};
    return wait_site_add(table, &(WaitSite){kind, .resource = resource_add(table, &socket)});
}

static void take_call(RequestLog *log, const CallMark *mark, ThreadId reader, int64_t time)
{
    if (reader == NO_THREAD || mark->sent < 0 || mark->sent > mark->arrived || mark->arrived > time)
        return;
    if (reader >= log->calls->len)
        g_ptr_array_set_size(log->calls, (int)reader + 1);
    if (!log->calls->pdata[reader])
        log->calls->pdata[reader] = g_array_new(false, false, sizeof(Call));
    Call call = {mark->sent,
                 mark->arrived,
                 time,
                 site_of_peer(log, mark),
                 model_find_thread(log->model, mark->sender),
                 model_find_thread(log->model, mark->responder)};
    g_array_append_val(log->calls->pdata[reader], call);
}

static void take_event(void *data, const ResolvedEvent *resolved)
{
    const Event *event = resolved->event;
    if (event->kind == EVENT_REPLY)
        take_reply(data, &event->reply, resolved->current, resolved->time);
    else
        take_call(data, &event->call, resolved->current, resolved->time);
}

static void free_calls(void *calls)
{
    if (calls)
        g_array_unref(calls);
}

RequestLog *request_log_new(Model *model)
{
    RequestLog *log = g_new(RequestLog, 1);
    *log = (RequestLog){model,
                        g_array_new(false, false, sizeof(Request)),
                        g_array_new(false, false, sizeof(Endpoint)),
                        g_hash_table_new(NULL, NULL),
                        g_hash_table_new(NULL, NULL),
                        g_ptr_array_new_with_free_func(free_calls)};
    model_observe(model, (Observer){.event = take_event,
                                    .event_kinds = EVENT_BIT(EVENT_REPLY) | EVENT_BIT(EVENT_CALL),
                                    .data = log});
    return log;
}

void request_log_free(RequestLog *log)
{
    g_array_unref(log->requests);
    g_array_unref(log->endpoints);
    g_hash_table_unref(log->endpoint_numbers);
    g_hash_table_unref(log->last_requests);
    g_ptr_array_unref(log->calls);
    g_free(log);
}

const GArray *request_log_requests(const RequestLog *log)
{
    return log->requests;
}

const GArray *request_log_endpoints(const RequestLog *log)
{
    return log->endpoints;
}

const Call *request_log_last_call(const RequestLog *log, ThreadId thread, int64_t time)
{
    const GArray *calls = thread < log->calls->len ? log->calls->pdata[thread] : NULL;
    guint low = 0, high = calls ? calls->len : 0;
    while (low < high) {
        guint middle = low + (high - low) / 2;
        if (g_array_index(calls, Call, middle).read <= time)
            low = middle + 1;
        else
            high = middle;
    }
    return low ? &g_array_index(calls, Call, low - 1) : NULL;
}
