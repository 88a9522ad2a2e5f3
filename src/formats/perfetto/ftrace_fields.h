/* The field getter for Perfetto's ftrace events. A tracepoint that Perfetto was built to know has a
 * message of its own. Any other is generic: it names each of its fields, or, since version 50, has
 * a message that a bundle describes. */
#pragma once

#include "event/trace.h"
#include "formats/perfetto/wire.h"

typedef struct FtraceLayouts FtraceLayouts;

FtraceLayouts *ftrace_layouts_new(void);
void ftrace_layouts_free(FtraceLayouts *layouts);
/* Takes a GenericEventDescriptor. */
void ftrace_layouts_describe(FtraceLayouts *layouts, Cursor descriptor);
/* Adds the events that were counted to the trace's counts. */
void ftrace_layouts_report(const FtraceLayouts *layouts, Trace *trace);

typedef enum { DECODED_EVENT, DECODED_NOTHING, DECODED_DAMAGE } Decoded;

/* Counts an FtraceEvent, and sets the kind, tid, context and payload of a zeroed event. `symbols`
 * names kernel functions by their interned ids, and may be NULL. */
Decoded ftrace_event_decode(FtraceLayouts *layouts, Cursor message, GHashTable *symbols,
                            Event *event);
