/* Runs a sink on a thread of its own, so that a reader decodes while the model works. Until it is
 * freed, the reader must leave alone what the model uses of the trace, such as its stacks. */
#pragma once

#include "event/event.h"

typedef struct SinkThread SinkThread;

/* Replaces `*sink` with one that queues for it. With one job it does nothing, and gives NULL. */
SinkThread *sink_thread_new(EventSink *sink, int jobs);
/* Waits until every event has been taken. */
void sink_thread_free(SinkThread *thread);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(SinkThread, sink_thread_free)
