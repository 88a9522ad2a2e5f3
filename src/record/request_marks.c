#include "record/request_marks.h"

#include "base/intern.h"

#include <arpa/inet.h>

G_STATIC_ASSERT(RAW_CONTINUED == (int)MARK_CONTINUED && RAW_UNANSWERED == (int)MARK_UNANSWERED &&
                RAW_OVERLAPPED == (int)MARK_OVERLAPPED && RAW_IN_PARTS == (int)MARK_IN_PARTS &&
                RAW_FIRST == (int)MARK_FIRST && RAW_SILENT == (int)MARK_SILENT &&
                RAW_PENDING == (int)MARK_PENDING);

struct RequestMarks {
    GHashTable *names; /* an endpoint's id -> its interned name */
    uint32_t last_id;
    const char *last_name;
};

RequestMarks *request_marks_new(void)
{
    RequestMarks *marks = g_new(RequestMarks, 1);
    *marks = (RequestMarks){g_hash_table_new(NULL, NULL)};
    return marks;
}

void request_marks_free(RequestMarks *marks)
{
    g_hash_table_unref(marks->names);
    g_free(marks);
}

static const char *format_address(const RawAddress *address)
{
    const char *bytes = (const char *)address->bytes;
    if (address->family == AF_UNIX)
        return bytes[0] ? intern(bytes, RAW_ADDRESS_SIZE)
                        : intern_printf("@%.*s", RAW_ADDRESS_SIZE - 1, bytes + 1);
    struct in6_addr six;
    memcpy(&six, bytes, sizeof six);
    char text[INET6_ADDRSTRLEN];
    if (address->family == AF_INET6 && !IN6_IS_ADDR_V4MAPPED(&six))
        return intern_printf("[%s]:%u", inet_ntop(AF_INET6, &six, text, sizeof text),
                             address->port);
    const void *four = address->family == AF_INET ? (const void *)bytes : &six.s6_addr32[3];
    return intern_printf("%s:%u", inet_ntop(AF_INET, four, text, sizeof text), address->port);
}

void request_marks_name(RequestMarks *marks, const RawEndpoint *raw)
{
    if (g_hash_table_size(marks->names) < RAW_MAX_ENDPOINTS)
        g_hash_table_insert(marks->names, GUINT_TO_POINTER(raw->id),
                            (char *)format_address(&raw->address));
    marks->last_id = 0;
}

static const char *name_of(RequestMarks *marks, uint32_t id)
{
    if (!id)
        return NULL;
    if (id != marks->last_id) {
        const char *name = g_hash_table_lookup(marks->names, GUINT_TO_POINTER(id));
        marks->last_id = id;
        marks->last_name = name ? name : intern_string("(other)");
    }
    return marks->last_name;
}

void request_marks_add(RequestMarks *marks, const RawMark *raw, ReorderBuffer *out)
{
    const RawExchange *exchange = &raw->exchange;
    int64_t time = (int64_t)raw->event.time;
    Event event = {.time = time,
                   .tid = raw->event.tid,
                   .cpu = raw->event.tid == NO_TID ? NO_CPU : raw->event.cpu,
                   .kind = raw->event.kind == RAW_REPLY ? EVENT_REPLY : EVENT_CALL,
                   .context = raw->event.flags & RAW_CONTEXT_MASK};
    const char *name = name_of(marks, exchange->endpoint);
    int64_t began = exchange->began ? MIN((int64_t)exchange->began, time) : time;
    int64_t taken = CLAMP((int64_t)exchange->taken, began, time);
    if (event.kind == EVENT_CALL)
        event.call = (CallMark){name, began, taken, exchange->tid, exchange->responder};
    else
        event.reply = (ReplyMark){.endpoint = name,
                                  .arrived = began,
                                  .read = taken,
                                  .connection = exchange->connection,
                                  .reader = exchange->tid,
                                  .bytes_in = exchange->bytes_in,
                                  .bytes_out = raw->event.bytes,
                                  .flags = (uint8_t)exchange->flags};
    reorder_buffer_add(out, &event);
}

bool mark_open_connection(const RawConnection *connection, int64_t end, RawMark *mark)
{
    bool is_unread =
        connection->phase != PHASE_READING && connection->arrived_at > connection->read_at;
    *mark = (RawMark){{(uint64_t)end, NO_TID, .kind = RAW_REPLY}, connection->exchange};
    if (is_unread)
        mark->exchange.began = connection->arrived_at;
    bool is_pending = is_unread || connection->phase == PHASE_READING;
    /* A Unix socket may be long gone. */
    mark->exchange.flags =
        is_pending ? RAW_UNANSWERED | (connection->inode ? 0 : RAW_PENDING) : RAW_SILENT;
    return connection->accepted && (is_pending || connection->phase == PHASE_IDLE);
}
