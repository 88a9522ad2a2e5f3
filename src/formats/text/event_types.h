/* The event names that one decoder has met: how often, and how to decode each. */
#pragma once

#include "event/trace.h"
#include "formats/text/printed_fields.h"
#include "formats/text/sched_payloads.h"

enum { CACHED_NAME_WIDTH = 32, TYPE_CACHE_BITS = 9 };

typedef struct {
    char spelling[CACHED_NAME_WIDTH]; /* the start of `name`, padded for same_start() */
    size_t length;
    uint64_t count;
    PrintedFields *fields; /* NULL for EVENT_OTHER */
    EventKind kind;
    bool is_stack;    /* ftrace's, whose frames follow on lines of their own */
    const char *name; /* interned */
} EventType;

typedef struct {
    GHashTable *by_name;
    bool converted; /* see printed_fields_new() */
    EventType *recent[1 << TYPE_CACHE_BITS];
} EventTypes;

void event_types_init(EventTypes *types);
/* Adds the counts to the trace's. */
void event_types_finish(EventTypes *types, Trace *trace);
EventType *event_type_named(EventTypes *types, const char *interned_name);

HOT EventType **event_type_slot(EventTypes *types, Text name)
{
    size_t length = text_length(name);
    uint64_t tail = word_at(name.end - 8) >> (8 * (8 - CLAMP(length, 1, 8)));
    return &types->recent[(tail + length) * 0x9e3779b97f4a7c15U >> (64 - TYPE_CACHE_BITS)];
}

/* NULL unless event_type_find() has lately been given this name. */
HOT EventType *event_type_recall(EventTypes *types, Text name)
{
    EventType *type = *event_type_slot(types, name);
    size_t length = text_length(name);
    bool same = type && type->length == length &&
                same_start(type->spelling, name.at, length, CACHED_NAME_WIDTH);
    return same ? type : NULL;
}

EventType *event_type_find(EventTypes *types, Text name);

/* Sets the kind and the union. False if the payload is malformed. */
HOT bool event_type_decode(const EventType *type, Text payload, Event *event)
{
    size_t header_size = offsetof(Event, change);
    memset((char *)event + header_size, 0, sizeof *event - header_size);
    event->kind = type->kind;
    if (type->kind == EVENT_SWITCH)
        return decode_switch(payload, event);
    if (type->kind <= EVENT_WAKEUP_NEW)
        return decode_wake(payload, event);
    return printed_fields_decode(type->fields, payload, event);
}
