#include "record/flight.h"

#include "base/intern.h"
#include "base/units.h"
#include "record/departed.h"
#include "record/known_stacks.h"

enum { MAX_BYTES = 48 << 20, SEGMENTS_IN_SPAN = 16 };

/* Names and states are told only when they change, so old chunks cannot simply be dropped. They go
 * a segment at a time, and each segment begins with a snapshot of the threads. */
typedef struct {
    int64_t start;
    GPtrArray *snapshot, *chunks; /* GBytes */
    size_t bytes;
} Segment;

typedef struct {
    Event info;    /* EVENT_THREAD_INFO */
    Event state;   /* EVENT_ASLEEP or EVENT_SWITCH_IN; EVENT_OTHER if unknown */
    Comm new_name; /* empty unless it was renamed since `info`; kept so, it needs no interning */
} Member;

struct Flight {
    Trace *trace;
    int64_t span, now;
    GQueue segments;
    size_t bytes;
    GHashTable *members; /* tid -> Member */
    guint members_left;  /* by the last search for departed ones */
};

static GPtrArray *new_chunk_list(void)
{
    return g_ptr_array_new_with_free_func((GDestroyNotify)g_bytes_unref);
}

static void segment_free(void *data)
{
    Segment *segment = data;
    g_ptr_array_unref(segment->snapshot);
    g_ptr_array_unref(segment->chunks);
    g_free(segment);
}

static Segment *add_segment(Flight *flight)
{
    Segment *segment = g_new(Segment, 1);
    *segment = (Segment){flight->now, new_chunk_list(), new_chunk_list()};
    g_queue_push_tail(&flight->segments, segment);
    return segment;
}

Flight *flight_new(Trace *trace, int64_t span)
{
    Flight *flight = g_new(Flight, 1);
    *flight = (Flight){trace, span, .members = g_hash_table_new_full(NULL, NULL, NULL, g_free)};
    return flight;
}

void flight_free(Flight *flight)
{
    g_queue_clear_full(&flight->segments, segment_free);
    g_hash_table_unref(flight->members);
    g_free(flight);
}

static Member *find_member(const Flight *flight, int32_t tid)
{
    return g_hash_table_lookup(flight->members, GINT_TO_POINTER(tid));
}

static Member *member_of(Flight *flight, int32_t tid)
{
    Member *member = find_member(flight, tid);
    if (!member) {
        member = g_new0(Member, 1);
        member->info = (Event){.cpu = NO_CPU, .kind = EVENT_THREAD_INFO};
        g_hash_table_insert(flight->members, GINT_TO_POINTER(tid), member);
    }
    return member;
}

static void note_arrival(Flight *flight, int32_t tid, uint16_t cpu)
{
    if (tid > 0)
        member_of(flight, tid)->state = (Event){.cpu = cpu, .kind = EVENT_SWITCH_IN};
}

static void note_departure(Flight *flight, const Event *event)
{
    if (event->change.prev_state == TASK_DEAD) {
        g_hash_table_remove(flight->members, GINT_TO_POINTER(event->tid));
    } else if (event->tid > 0) {
        Event *state = &member_of(flight, event->tid)->state;
        *state = *event;
        state->kind = EVENT_ASLEEP;
        state->cpu = event->change.prev_state <= TASK_PREEMPTED ? event->cpu : NO_CPU;
    }
}

static void note_wake(const Flight *flight, const Event *event)
{
    Member *member = find_member(flight, event->wake.tid);
    if (member && member->state.kind != EVENT_SWITCH_IN) {
        member->state.kind = EVENT_ASLEEP;
        member->state.change.prev_state = TASK_RUNNABLE;
        member->state.cpu = event->wake.target_cpu;
    }
}

static void note_exec(Flight *flight, const Event *event)
{
    void *member;
    if (g_hash_table_steal_extended(flight->members, GINT_TO_POINTER(event->exec.old_tid), NULL,
                                    &member))
        g_hash_table_insert(flight->members, GINT_TO_POINTER(event->exec.tid), member);
}

/* A command line and an affinity each come alone. */
static void note_info(Flight *flight, const Event *event)
{
    Event *info = &member_of(flight, event->tid)->info;
    const char *command = event->info.command ? event->info.command : info->info.command;
    const char *affinity = event->info.affinity ? event->info.affinity : info->info.affinity;
    if (event->info.name) {
        *info = *event;
        member_of(flight, event->tid)->new_name = (Comm){0};
    }
    info->info.command = command;
    info->info.affinity = affinity;
}

static void note_fork(Flight *flight, const Event *event)
{
    const Member *parent = find_member(flight, event->tid);
    member_of(flight, event->fork.tid)->info.info.command =
        parent ? parent->info.info.command : NULL;
}

static void forget_state(G_GNUC_UNUSED void *tid, void *member, G_GNUC_UNUSED void *data)
{
    ((Member *)member)->state.kind = EVENT_OTHER;
}

void flight_note(Flight *flight, const Event *event)
{
    flight->now = event->time;
    if (!flight->segments.head)
        add_segment(flight);
    switch (event->kind) {
    case EVENT_SWITCH:
        note_departure(flight, event);
        return note_arrival(flight, event->change.next_tid, event->cpu);
    case EVENT_ASLEEP:
        return note_departure(flight, event);
    case EVENT_SWITCH_IN:
        return note_arrival(flight, event->tid, event->cpu);
    case EVENT_WAKING:
    case EVENT_WAKEUP_NEW:
        return note_wake(flight, event);
    case EVENT_FORK:
        return note_fork(flight, event);
    case EVENT_EXEC:
        return note_exec(flight, event);
    case EVENT_THREAD_INFO:
        return note_info(flight, event);
    case EVENT_RENAME:
        member_of(flight, event->rename.tid)->new_name = event->rename.new_comm;
        break;
    case EVENT_LOST:
        return g_hash_table_foreach(flight->members, forget_state, NULL);
    default:
        break;
    }
}

static void keep(Flight *flight, GPtrArray *list, GBytes *chunk)
{
    g_ptr_array_add(list, chunk);
    ((Segment *)flight->segments.tail->data)->bytes += g_bytes_get_size(chunk);
    flight->bytes += g_bytes_get_size(chunk);
}

static gboolean is_departed(void *tid, G_GNUC_UNUSED void *member, G_GNUC_UNUSED void *data)
{
    return has_departed(tid);
}

static void begin_segment(Flight *flight)
{
    if (may_hold_departed(flight->members, flight->members_left)) {
        g_hash_table_foreach_remove(flight->members, is_departed, NULL);
        flight->members_left = g_hash_table_size(flight->members);
    }
    Segment *segment = add_segment(flight);
    g_autoptr(Encoder) encoder = encoder_new(flight->trace);
    GHashTableIter members;
    g_hash_table_iter_init(&members, flight->members);
    for (void *tid, *value; g_hash_table_iter_next(&members, &tid, &value);) {
        Member *member = value;
        member->info.time = member->state.time = flight->now;
        member->info.tid = member->state.tid = GPOINTER_TO_INT(tid);
        if (member->new_name.text[0])
            member->info.info.name = intern_transient_string(member->new_name.text);
        encode_event(encoder, &member->info);
        if (member->state.kind != EVENT_OTHER)
            encode_event(encoder, &member->state);
        if (encoder_is_full(encoder))
            keep(flight, segment->snapshot, encoder_take_chunk(encoder));
    }
    encode_event(encoder, &(Event){flight->now, NO_TID, .cpu = NO_CPU, .kind = EVENT_OTHER});
    keep(flight, segment->snapshot, encoder_take_chunk(encoder));
}

void flight_add_chunk(Flight *flight, GBytes *chunk)
{
    Segment *last = flight->segments.tail->data;
    keep(flight, last->chunks, chunk);
    if (flight->now - last->start >= flight->span / SEGMENTS_IN_SPAN ||
        last->bytes >= MAX_BYTES / SEGMENTS_IN_SPAN)
        begin_segment(flight);
    while (flight->segments.length > 1) {
        const Segment *second = flight->segments.head->next->data;
        bool needed = flight->now - second->start < flight->span;
        if (needed && flight->bytes <= MAX_BYTES)
            break;
        flight->trace->quality.shortened_flight += needed;
        if (needed)
            trace_warn(flight->trace, "--last %s needs more than %s of memory, so less was kept",
                       format_duration(flight->span).text, format_bytes(MAX_BYTES).text);
        Segment *first = g_queue_pop_head(&flight->segments);
        flight->bytes -= first->bytes;
        segment_free(first);
    }
}

void flight_move_stacks(Flight *flight, const StackTable *old)
{
    GHashTableIter members;
    g_hash_table_iter_init(&members, flight->members);
    for (void *member; g_hash_table_iter_next(&members, NULL, &member);) {
        Event *state = &((Member *)member)->state;
        state->stack = stack_carry_over(flight->trace->stacks, old, state->stack);
    }
}

void flight_move_sites(Flight *flight, const ResourceTable *old)
{
    ResourceTable *table = flight->trace->resources;
    GHashTableIter members;
    g_hash_table_iter_init(&members, flight->members);
    for (void *value; g_hash_table_iter_next(&members, NULL, &value);) {
        Member *member = value;
        WaitSite site = wait_site_at(old, member->state.site);
        Resource resource = resource_at(old, site.resource);
        resource.name = intern_transient_string(resource.name);
        site.resource = resource_add(table, &resource);
        member->state.site = wait_site_add(table, &site);
        member->info.info.name = intern_transient_string(member->info.info.name);
        member->info.info.cgroup = intern_transient_string(member->info.info.cgroup);
        member->info.info.process_name = intern_transient_string(member->info.info.process_name);
        member->info.info.command = intern_transient_string(member->info.info.command);
        member->info.info.affinity = intern_transient_string(member->info.info.affinity);
    }
}

GPtrArray *flight_chunks(const Flight *flight)
{
    GPtrArray *chunks = g_ptr_array_new();
    for (const GList *link = flight->segments.head; link; link = link->next) {
        const Segment *segment = link->data;
        if (!link->prev)
            g_ptr_array_extend(chunks, segment->snapshot, NULL, NULL);
        g_ptr_array_extend(chunks, segment->chunks, NULL, NULL);
    }
    return chunks;
}

int64_t flight_duration(const Flight *flight)
{
    return flight->now - ((const Segment *)flight->segments.head->data)->start;
}
