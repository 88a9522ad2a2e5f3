#include "record/holdback.h"

enum { FIRST_CAPACITY = 1 << 12, MAX_CAPACITY = 1 << 18, RELEASED_WHEN_FULL = 1 << 10 };

struct Holdback {
    EventSink sink;
    Event *events;   /* a ring, which grows only for a recording that needs it to */
    size_t capacity; /* a power of two */
    Ticket first, end;
    GQueue inserted; /* Event, by time */
    int64_t latest, released_until;
};

Holdback *holdback_new(EventSink sink)
{
    Holdback *holdback = g_new(Holdback, 1);
    *holdback = (Holdback){sink, g_new(Event, FIRST_CAPACITY), FIRST_CAPACITY};
    return holdback;
}

void holdback_free(Holdback *holdback)
{
    g_queue_clear_full(&holdback->inserted, g_free);
    g_free(holdback->events);
    g_free(holdback);
}

static Event *held_at(const Holdback *holdback, Ticket ticket)
{
    return &holdback->events[ticket & (holdback->capacity - 1)];
}

/* An event either stays in its place or moves to the same place in the new half. */
static void grow(Holdback *holdback)
{
    size_t old_mask = holdback->capacity - 1;
    holdback->capacity *= 2;
    holdback->events = g_renew(Event, holdback->events, holdback->capacity);
    for (Ticket ticket = holdback->first; ticket < holdback->end; ticket++)
        *held_at(holdback, ticket) = holdback->events[ticket & old_mask];
}

static void pass_on(Holdback *holdback, const Event *event)
{
    holdback->released_until = event->time;
    holdback->sink.take(holdback->sink.data, event, 1);
}

static void release_first(Holdback *holdback)
{
    const Event *event = held_at(holdback, holdback->first++);
    GQueue *inserted = &holdback->inserted;
    while (inserted->head && ((const Event *)inserted->head->data)->time < event->time) {
        g_autofree Event *earlier = g_queue_pop_head(inserted);
        pass_on(holdback, earlier);
    }
    pass_on(holdback, event);
}

Ticket holdback_add(Holdback *holdback, const Event *event)
{
    if (holdback->end - holdback->first == MAX_CAPACITY) {
        for (int i = 0; i < RELEASED_WHEN_FULL; i++)
            release_first(holdback);
    } else if (holdback->end - holdback->first == holdback->capacity) {
        grow(holdback);
    }
    Event *held = held_at(holdback, holdback->end);
    *held = *event;
    held->time = holdback->latest = MAX(event->time, holdback->latest);
    return holdback->end++;
}

void holdback_insert(Holdback *holdback, const Event *event)
{
    Event *copy = g_memdup2(event, sizeof *event);
    copy->time = MAX(event->time, holdback->released_until);
    GList *before = holdback->inserted.tail;
    while (before && ((const Event *)before->data)->time > copy->time)
        before = before->prev;
    g_queue_insert_after(&holdback->inserted, before, copy);
}

void holdback_set_stack(Holdback *holdback, Ticket ticket, StackId stack)
{
    if (ticket >= holdback->first && ticket < holdback->end)
        held_at(holdback, ticket)->stack = stack;
}

void holdback_release(Holdback *holdback, int64_t time)
{
    while (holdback->first < holdback->end && held_at(holdback, holdback->first)->time < time)
        release_first(holdback);
}
