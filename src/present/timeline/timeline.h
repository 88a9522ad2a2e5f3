/* Everything that the timeline shows, as tracks. The page, the server and the chart all read it. */
#pragma once

#include "present/timeline/cause_path.h"
#include "present/timeline/process_tree.h"
#include "present/timeline/request_lanes.h"
#include "present/timeline/side_events.h"
#include "present/timeline/wakeups.h"
#include "query/report.h"

/* The keys of a thread's track that a sum of threads keeps. */
#define DRAWN_STATE_KEYS (~(1U << STATE_SLEEP | 1U << STATE_UNKNOWN))

/* A slow request puts only a few bytes into each box, so a disk's track counts parts of bytes. */
enum { PARTS_PER_BYTE = 256 };

typedef struct {
    const char *name;
    const DiskRequests *traffic;
    const Track *bytes;
} DiskLane;

typedef struct {
    const Session *session;
    const Model *model;
    Span span;
    GPtrArray *tracks;       /* Track, by id: all those below */
    GPtrArray *items;        /* GArray of Item, for the tracks whose items are kept nowhere else */
    NameTable names;         /* every ItemAttributes.source */
    uint64_t spans_left_out; /* markers and requests that found no lane */

    /* These are NULL where there is no focus. */
    const Focus *focus;
    Report *report;
    CausePath *path;
    int64_t *path_key_ns; /* by key of the two tracks */
    const Track *path_track;
    const Track *shared_path_track; /* also NULL where no vCPUs share a moment */

    RequestLanes *requests;    /* NULL if the trace has none */
    GPtrArray *request_tracks; /* Track, or NULL: each of its lanes, and then that lane's paths */

    ThreadRow *threads;         /* by ThreadId; one that was not observed has no tracks */
    GPtrArray *processes;       /* Process */
    const Track *overview;      /* the sum of all threads */
    GPtrArray *cpus;            /* Track: turns, with the thread as `other` */
    const Track *all_cpus;      /* their sum; NULL where they are few */
    GPtrArray *cpu_gaps;        /* Track, or NULL: where that CPU's events were lost */
    const Track *gaps_anywhere; /* likewise, of no known CPU */
    GArray *disks;              /* DiskLane */
    bool traces_disks;          /* so that no lane means no traffic */
    Wakeups *wakeups;
    const Track *interrupts[WAKE_KIND_COUNT]; /* NULL for a kind that woke nobody */
} Timeline;

/* What a timeline is about. */
typedef struct {
    Focus *focus;          /* may be NULL */
    RequestSet *requests;  /* may be empty */
    const Request *chosen; /* the one that the page opens on, or NULL */
} TimelineSubject;

/* The model is finished. What the arguments point to outlives the timeline. */
Timeline *timeline_new(const Session *session, SideEvents *events, TimelineSubject subject);
/* Visits both tracks of the path, as track_visit() does. */
void timeline_visit_path(const Timeline *timeline, int64_t resolution, TakeShare *take, void *data);
void timeline_free(Timeline *timeline);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Timeline, timeline_free)
