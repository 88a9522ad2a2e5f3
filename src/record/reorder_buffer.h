/* Holds events back for a moment, so that what is learnt later can still be put in its place: the
 * stack of a wait, and since when a newly followed thread has been running. */
#pragma once

#include "event/event.h"

typedef struct ReorderBuffer ReorderBuffer;

/* Names a held event. */
typedef uint64_t Ticket;

ReorderBuffer *reorder_buffer_new(EventSink sink);
void reorder_buffer_free(ReorderBuffer *buffer);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(ReorderBuffer, reorder_buffer_free)

/* An event from before the last one gets that one's time. When too many are held, the oldest go. */
Ticket reorder_buffer_add(ReorderBuffer *buffer, const Event *event);
/* Puts the event after all that are held with its time or an earlier one. */
void reorder_buffer_insert(ReorderBuffer *buffer, const Event *event);
/* Does nothing if the event has gone. */
void reorder_buffer_set_stack(ReorderBuffer *buffer, Ticket ticket, StackId stack);
/* Passes on the events from before `time`. */
void reorder_buffer_release(ReorderBuffer *buffer, int64_t time);
