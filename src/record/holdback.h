/* Holds events back for a moment, so that what is learnt later can still be put in its place: the
 * stack of a wait, and since when a newly followed thread has been running. */
#pragma once

#include "event/event.h"

typedef struct Holdback Holdback;

/* Names a held event. */
typedef uint64_t Ticket;

Holdback *holdback_new(EventSink sink);
void holdback_free(Holdback *holdback);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Holdback, holdback_free)

/* An event from before the last one gets that one's time. When too many are held, the oldest go. */
Ticket holdback_add(Holdback *holdback, const Event *event);
/* Puts the event after all that are held with its time or an earlier one. */
void holdback_insert(Holdback *holdback, const Event *event);
/* Does nothing if the event has gone. */
void holdback_set_stack(Holdback *holdback, Ticket ticket, StackId stack);
/* Passes on the events from before `time`. */
void holdback_release(Holdback *holdback, int64_t time);
