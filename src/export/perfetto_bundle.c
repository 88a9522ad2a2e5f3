#include "export/perfetto_bundle.h"

#include "present/escape.h"

enum { FTRACE_BLOCKED_REASON = 18, FTRACE_WAKING = 20 };
enum { REASON_PID = 1, REASON_CALLER = 2, REASON_IO_WAIT = 3 };
enum { TASK_COMM = 1, TASK_PID = 2, TASK_PRIO = 3, TASK_TARGET_CPU = 5 }; /* waking and free */
enum { TRACE_FLAG_HARDIRQ = 0x08, MAX_EVENTS = 4096 };

struct Bundle {
    Packets *packets;
    uint32_t cpu, count;
    GString *events;                       /* the plain ones, encoded */
    GString *columns[COMPACT_FIELD_COUNT]; /* packed; COMPACT_NAMES is whole fields */
    GHashTable *names;                     /* name -> its index + 1 */
    int64_t last_switch, last_waking;
};

Bundle *bundle_new(Packets *packets, uint32_t cpu)
{
    Bundle *bundle = g_new(Bundle, 1);
    *bundle =
        (Bundle){packets, cpu, .events = g_string_new(NULL), .names = g_hash_table_new(NULL, NULL)};
    for (int field = 1; field < COMPACT_FIELD_COUNT; field++)
        bundle->columns[field] = g_string_new(NULL);
    return bundle;
}

void bundle_free(Bundle *bundle)
{
    bundle_flush(bundle);
    for (int field = 1; field < COMPACT_FIELD_COUNT; field++)
        g_string_free(bundle->columns[field], true);
    g_string_free(bundle->events, true);
    g_hash_table_unref(bundle->names);
    g_free(bundle);
}

static void move(GString *to, GString *from)
{
    g_string_append_len(to, from->str, (gssize)from->len);
    g_string_truncate(from, 0);
}

static void put_compact(GString *out, Bundle *bundle)
{
    size_t compact = proto_begin(out, BUNDLE_COMPACT);
    for (uint32_t field = 1; field < COMPACT_FIELD_COUNT; field++) {
        GString *column = bundle->columns[field];
        if (field == COMPACT_NAMES)
            move(out, column);
        else if (column->len)
            proto_bytes(out, field, column->str, column->len);
        g_string_truncate(column, 0);
    }
    proto_end(out, compact);
}

bool bundle_is_empty(const Bundle *bundle)
{
    return bundle->count == 0;
}

void bundle_flush(Bundle *bundle)
{
    if (bundle_is_empty(bundle))
        return;
    GString *out = packet_begin(bundle->packets, PACKET_FTRACE_EVENTS, -1);
    proto_varint(out, BUNDLE_CPU, bundle->cpu);
    move(out, bundle->events);
    if (g_hash_table_size(bundle->names))
        put_compact(out, bundle);
    packet_end(bundle->packets);
    g_hash_table_remove_all(bundle->names);
    bundle->count = 0;
    bundle->last_switch = bundle->last_waking = 0;
}

static void count_event(Bundle *bundle)
{
    if (++bundle->count == MAX_EVENTS)
        bundle_flush(bundle);
}

static void put(Bundle *bundle, int field, int64_t value)
{
    proto_raw_varint(bundle->columns[field], (uint64_t)value);
}

static guint name_index(Bundle *bundle, const char *name)
{
    guint number = GPOINTER_TO_UINT(g_hash_table_lookup(bundle->names, name));
    if (!number) {
        number = g_hash_table_size(bundle->names) + 1;
        g_hash_table_insert(bundle->names, (void *)name, GUINT_TO_POINTER(number));
        proto_string(bundle->columns[COMPACT_NAMES], COMPACT_NAMES, printable(name));
    }
    return number - 1;
}

void bundle_switch(Bundle *bundle, int64_t time, uint32_t prev_state, Runner next)
{
    put(bundle, COMPACT_SWITCH_TIME, time - bundle->last_switch);
    put(bundle, COMPACT_PREV_STATE, prev_state);
    put(bundle, COMPACT_NEXT_PID, next.tid);
    put(bundle, COMPACT_NEXT_PRIO, next.priority);
    put(bundle, COMPACT_NEXT_NAME, name_index(bundle, next.name));
    bundle->last_switch = time;
    count_event(bundle);
}

void bundle_waking(Bundle *bundle, int64_t time, Runner woken, uint32_t target_cpu, bool interrupt)
{
    put(bundle, COMPACT_WAKING_TIME, time - bundle->last_waking);
    put(bundle, COMPACT_WAKING_PID, woken.tid);
    put(bundle, COMPACT_WAKING_CPU, target_cpu);
    put(bundle, COMPACT_WAKING_PRIO, woken.priority);
    put(bundle, COMPACT_WAKING_NAME, name_index(bundle, woken.name));
    put(bundle, COMPACT_WAKING_FLAGS, interrupt ? TRACE_FLAG_HARDIRQ : 0);
    bundle->last_waking = time;
    count_event(bundle);
}

typedef struct {
    size_t event, content;
} Marks;

static Marks begin_event(Bundle *bundle, int64_t time, int32_t tid, uint32_t field)
{
    size_t event = proto_begin(bundle->events, BUNDLE_EVENT);
    proto_varint(bundle->events, FTRACE_TIMESTAMP, (uint64_t)time);
    proto_varint(bundle->events, FTRACE_PID, (uint64_t)tid);
    return (Marks){event, proto_begin(bundle->events, field)};
}

static void end_event(Bundle *bundle, Marks marks)
{
    proto_end(bundle->events, marks.content);
    proto_end(bundle->events, marks.event);
    count_event(bundle);
}

void bundle_waking_by(Bundle *bundle, int64_t time, Runner woken, uint32_t target_cpu,
                      int32_t waker)
{
    Marks marks = begin_event(bundle, time, waker, FTRACE_WAKING);
    proto_string(bundle->events, TASK_COMM, printable(woken.name));
    proto_varint(bundle->events, TASK_PID, (uint64_t)woken.tid);
    proto_varint(bundle->events, TASK_PRIO, (uint64_t)woken.priority);
    proto_varint(bundle->events, TASK_TARGET_CPU, target_cpu);
    end_event(bundle, marks);
}

void bundle_iowait(Bundle *bundle, int64_t time, int32_t tid)
{
    Marks marks = begin_event(bundle, time, 0, FTRACE_BLOCKED_REASON);
    proto_varint(bundle->events, REASON_PID, (uint64_t)tid);
    proto_varint(bundle->events, REASON_CALLER, NAMELESS_SYMBOL);
    proto_varint(bundle->events, REASON_IO_WAIT, true);
    end_event(bundle, marks);
}

void bundle_free_tid(Bundle *bundle, int64_t time, int32_t tid)
{
    Marks marks = begin_event(bundle, time, 0, FTRACE_PROCESS_FREE);
    proto_varint(bundle->events, TASK_PID, (uint64_t)tid);
    end_event(bundle, marks);
}

void bundle_note_loss(Bundle *bundle)
{
    proto_varint(bundle->events, BUNDLE_LOST_EVENTS, true);
    count_event(bundle);
}
