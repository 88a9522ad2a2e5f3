#include "record/reorder_buffer.h"

enum { FIRST_CAPACITY = 1 << 12, MAX_CAPACITY = 1 << 18, RELEASED_WHEN_FULL = 1 << 10 };

struct ReorderBuffer {
    EventSink sink;
    Event *events;   /* a ring, which grows only for a recording that needs it to */
    size_t capacity; /* a power of two */
    Ticket first, end;
    GQueue inserted; /* Event, by time */
    int64_t latest, released_until;
};

ReorderBuffer *reorder_buffer_new(EventSink sink)
{
    ReorderBuffer *buffer = g_new(ReorderBuffer, 1);
    *buffer = (ReorderBuffer){sink, g_new(Event, FIRST_CAPACITY), FIRST_CAPACITY};
    return buffer;
}

void reorder_buffer_free(ReorderBuffer *buffer)
{
    g_queue_clear_full(&buffer->inserted, g_free);
    g_free(buffer->events);
    g_free(buffer);
}

static Event *held_at(const ReorderBuffer *buffer, Ticket ticket)
{
    return &buffer->events[ticket & (buffer->capacity - 1)];
}

/* An event either stays in its place or moves to the same place in the new half. */
static void grow(ReorderBuffer *buffer)
{
    size_t old_mask = buffer->capacity - 1;
    buffer->capacity *= 2;
    buffer->events = g_renew(Event, buffer->events, buffer->capacity);
    for (Ticket ticket = buffer->first; ticket < buffer->end; ticket++)
        *held_at(buffer, ticket) = buffer->events[ticket & old_mask];
}

static void pass_on(ReorderBuffer *buffer, const Event *event)
{
    buffer->released_until = event->time;
    buffer->sink.take(buffer->sink.data, event, 1);
}

static void release_first(ReorderBuffer *buffer)
{
    const Event *event = held_at(buffer, buffer->first++);
    GQueue *inserted = &buffer->inserted;
    while (inserted->head && ((const Event *)inserted->head->data)->time < event->time) {
        g_autofree Event *earlier = g_queue_pop_head(inserted);
        pass_on(buffer, earlier);
    }
    pass_on(buffer, event);
}

Ticket reorder_buffer_add(ReorderBuffer *buffer, const Event *event)
{
    if (buffer->end - buffer->first == MAX_CAPACITY) {
        for (int i = 0; i < RELEASED_WHEN_FULL; i++)
            release_first(buffer);
    } else if (buffer->end - buffer->first == buffer->capacity) {
        grow(buffer);
    }
    Event *held = held_at(buffer, buffer->end);
    *held = *event;
    held->time = buffer->latest = MAX(event->time, buffer->latest);
    return buffer->end++;
}

void reorder_buffer_insert(ReorderBuffer *buffer, const Event *event)
{
    Event *copy = g_memdup2(event, sizeof *event);
    copy->time = MAX(event->time, buffer->released_until);
    GList *before = buffer->inserted.tail;
    while (before && ((const Event *)before->data)->time > copy->time)
        before = before->prev;
    g_queue_insert_after(&buffer->inserted, before, copy);
}

void reorder_buffer_set_stack(ReorderBuffer *buffer, Ticket ticket, StackId stack)
{
    if (ticket >= buffer->first && ticket < buffer->end)
        held_at(buffer, ticket)->stack = stack;
}

void reorder_buffer_release(ReorderBuffer *buffer, int64_t time)
{
    while (buffer->first < buffer->end && held_at(buffer, buffer->first)->time < time)
        release_first(buffer);
}
