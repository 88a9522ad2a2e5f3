/* Feeds a model the events of guests among those of their host, as if all were of one machine. */
#pragma once

#include "model/model.h"

typedef struct GuestMerge GuestMerge;

/* `host` is a finished model of the host's trace alone, and outlives the merge. */
GuestMerge *guest_merge_new(Model *model, const Model *host);
void guest_merge_free(GuestMerge *merge);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(GuestMerge, guest_merge_free)

/* Takes over `guest`, whose `first_cpu` it sets. `events` are on the host's clock, and their stacks
 * and sites are in the model's tables; they and `trace` outlive the merge. False if that makes too
 * many CPUs or threads. */
bool guest_merge_add(GuestMerge *merge, Guest guest, const Trace *trace, GArray *events);

/* For the host's events. Those of guests that come after the host's last are left out. */
EventSink guest_merge_sink(GuestMerge *merge);
/* Once the model is finished, gives the guests' threads their ids from GUEST_TID_BASE on. */
void guest_merge_finish(GuestMerge *merge);
