/* What the timeline draws that a History does not keep: disk requests, TLB flushes, samples and
 * markers. */
#pragma once

#include "model/markers.h"
#include "present/timeline/track.h"

typedef struct {
    Span span; /* from its issue to its completion; an instant if only one was seen */
    Share bytes;
} DiskRequest;

typedef struct {
    uint32_t device;
    const GArray *requests; /* DiskRequest */
    int64_t bytes[DISK_KEY_COUNT];
} DiskRequests;

/* In a flush's flags, above its shape. */
enum { FLUSH_STARTUP = 4, FLUSH_UNMATCHED = 8 };

typedef struct SideEvents SideEvents;

/* Observes `model`. */
SideEvents *side_events_new(Model *model);
void side_events_free(SideEvents *events);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(SideEvents, side_events_free)
/* Once the model is finished, and before the queries below. */
void side_events_finish(SideEvents *events);

/* DiskRequests, by device number. */
const GPtrArray *side_events_disks(const SideEvents *events);
/* Item, or NULL: the work of each flush that the thread did, keyed by TlbKind. `extra` is its wait,
 * `other` its requester, and `number` its vCPU. */
const GArray *side_events_flushes(const SideEvents *events, ThreadId thread);
/* Item, or NULL: the times at which any of those flushes was waiting. `number` is how many waits
 * an item joins, and `extra` the longest of them. */
const GArray *side_events_flush_waits(const SideEvents *events, ThreadId thread);
/* Item, or NULL: an instant with a stack for each of the thread's CPU samples. */
const GArray *side_events_samples(const SideEvents *events, ThreadId thread);
Markers *side_events_markers(const SideEvents *events);
