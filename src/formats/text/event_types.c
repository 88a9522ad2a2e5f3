#include "formats/text/event_types.h"

void event_types_init(EventTypes *types)
{
    *types = (EventTypes){.by_name = g_hash_table_new_full(NULL, NULL, NULL, g_free)};
}

void event_types_finish(EventTypes *types, Trace *trace)
{
    GHashTableIter iterator;
    g_hash_table_iter_init(&iterator, types->by_name);
    for (void *value; g_hash_table_iter_next(&iterator, NULL, &value);) {
        const EventType *type = value;
        trace_count_events(trace, type->name, type->count);
        g_free(type->fields);
    }
    g_hash_table_unref(types->by_name);
}

static EventType *event_type_new(const char *name, bool converted)
{
    EventType *type = g_new0(EventType, 1);
    type->name = name;
    type->length = strlen(name);
    memcpy(type->spelling, name, MIN(type->length, sizeof type->spelling));
    type->is_stack = strcmp(name, "kernel_stack") == 0 || strcmp(name, "user_stack") == 0;
    const TracepointType *tracepoint = tracepoint_type_named(NULL, name);
    if (tracepoint) {
        type->kind = tracepoint->kind;
        type->fields = printed_fields_new(tracepoint, name, converted);
    }
    return type;
}

EventType *event_type_named(EventTypes *types, const char *interned_name)
{
    EventType *type = g_hash_table_lookup(types->by_name, interned_name);
    if (!type) {
        type = event_type_new(interned_name, types->converted);
        g_hash_table_insert(types->by_name, (char *)interned_name, type);
    }
    return type;
}

EventType *event_type_find(EventTypes *types, Text name)
{
    EventType *type = event_type_recall(types, name);
    if (type)
        return type;
    type = event_type_named(types, text_intern(name));
    if (type->length <= CACHED_NAME_WIDTH)
        *event_type_slot(types, name) = type;
    return type;
}
