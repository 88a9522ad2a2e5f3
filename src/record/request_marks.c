#include "record/request_marks.h"

#include "base/intern.h"

#include <arpa/inet.h>

G_STATIC_ASSERT(RAW_CONTINUED == (int)MARK_CONTINUED && RAW_UNANSWERED == (int)MARK_UNANSWERED &&
                RAW_OVERLAPPED == (int)MARK_OVERLAPPED && RAW_IN_PARTS == (int)MARK_IN_PARTS &&
                RAW_FIRST == (int)MARK_FIRST && RAW_SILENT == (int)MARK_SILENT &&
                RAW_PENDING == (int)MARK_PENDING && RAW_AFTER_TIMER == (int)MARK_AFTER_TIMER);

/* More than the kernel remembers having named, since a connection keeps its id for life. */
enum { GENERATION_SIZE = 2 * RAW_MAX_ENDPOINTS };

typedef struct {
    RawAddress address;
    const char *name; /* transient; NULL until it is needed */
} Endpoint;

/* Both map an id to its Endpoint. One that goes unused for a whole generation is forgotten. */
struct RequestMarks {
    GHashTable *recent, *older;
    uint32_t last_id; /* 0 for none */
    const char *last_name;
};

static GHashTable *new_generation(void)
{
    return g_hash_table_new_full(NULL, NULL, NULL, g_free);
}

RequestMarks *request_marks_new(void)
{
    RequestMarks *marks = g_new(RequestMarks, 1);
    *marks = (RequestMarks){new_generation(), new_generation()};
    return marks;
}

void request_marks_free(RequestMarks *marks)
{
    g_hash_table_unref(marks->recent);
    g_hash_table_unref(marks->older);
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

static void keep(RequestMarks *marks, uint32_t id, Endpoint *endpoint)
{
    if (g_hash_table_size(marks->recent) == GENERATION_SIZE) {
        g_hash_table_unref(marks->older);
        marks->older = marks->recent;
        marks->recent = new_generation();
    }
    g_hash_table_insert(marks->recent, GUINT_TO_POINTER(id), endpoint);
}

void request_marks_name(RequestMarks *marks, const RawEndpoint *raw)
{
    marks->last_id = 0;
    keep(marks, raw->id, g_memdup2(&(Endpoint){raw->address}, sizeof(Endpoint)));
}

static void forget_name(G_GNUC_UNUSED void *id, void *endpoint, G_GNUC_UNUSED void *data)
{
    ((Endpoint *)endpoint)->name = NULL;
}

void request_marks_forget_names(RequestMarks *marks)
{
    marks->last_id = 0;
    g_hash_table_foreach(marks->recent, forget_name, NULL);
    g_hash_table_foreach(marks->older, forget_name, NULL);
}

static const char *name_of(RequestMarks *marks, uint32_t id)
{
    if (!id)
        return NULL;
    if (id == marks->last_id)
        return marks->last_name;
    Endpoint *endpoint = g_hash_table_lookup(marks->recent, GUINT_TO_POINTER(id));
    if (!endpoint &&
        g_hash_table_steal_extended(marks->older, GUINT_TO_POINTER(id), NULL, (void **)&endpoint))
        keep(marks, id, endpoint);
    if (!endpoint)
        return intern_string("(other)");
    if (!endpoint->name) {
        G_GNUC_UNUSED g_auto(TransientScope) scope = transient_scope();
        endpoint->name = format_address(&endpoint->address);
    }
    marks->last_id = id;
    marks->last_name = endpoint->name;
    return endpoint->name;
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
        connection->exchange.phase != PHASE_READING && connection->arrived_at > connection->read_at;
    *mark = (RawMark){{(uint64_t)end, NO_TID, .kind = RAW_REPLY}, connection->exchange};
    if (is_unread)
        mark->exchange.began = connection->arrived_at;
    bool is_pending = is_unread || connection->exchange.phase == PHASE_READING;
    /* A Unix socket may be long gone. */
    mark->exchange.flags =
        is_pending ? RAW_UNANSWERED | (connection->inode ? 0 : RAW_PENDING) : RAW_SILENT;
    return connection->accepted && (is_pending || connection->exchange.phase == PHASE_IDLE);
}
