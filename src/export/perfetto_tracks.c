#include "export/perfetto_tracks.h"

#include "base/intern.h"
#include "base/units.h"
#include "event/softirq.h"

enum { MAX_LANES = 1024 }; /* requests in flight on one disk */

typedef enum { ON_INTERRUPTS, ON_SOFTIRQS, ON_HRTIMERS, ON_TIMERS, ON_EXITS, ON_DISK } Subject;

typedef struct {
    SliceTrack track;
    Subject subject;
    uint32_t owner; /* a CPU, a thread or a device */
    uint32_t lane;
    TrackSlice open; /* if it has a name */
    uint64_t losses; /* when that began */
} Track;

typedef struct {
    uint64_t sector;
    uint32_t device;
    int64_t issued;
    uint64_t losses;
} InFlight;

struct SliceTracks {
    const Model *model;
    GPtrArray *all;
    GHashTable *by_key;
    GHashTable *in_flight;
    uint64_t losses; /* a span that one falls in may have lost its own end, so it is left out */
};

static Track *track_of(SliceTracks *tracks, Subject subject, uint32_t owner, uint32_t lane)
{
    void *key = GSIZE_TO_POINTER((uint64_t)owner << 32 | lane << 8 | subject);
    Track *track = g_hash_table_lookup(tracks->by_key, key);
    if (!track) {
        track = g_new(Track, 1);
        *track =
            (Track){{NULL, g_array_new(false, false, sizeof(TrackSlice))}, subject, owner, lane};
        g_ptr_array_add(tracks->all, track);
        g_hash_table_insert(tracks->by_key, key, track);
    }
    return track;
}

/* A NULL `name` ends the track's open span, and any other begins one. */
static void bracket(const SliceTracks *tracks, Track *track, int64_t time, const char *name)
{
    track->open.span.end = time;
    if (!name && track->open.name && track->losses == tracks->losses)
        g_array_append_val(track->track.slices, track->open);
    track->open = (TrackSlice){{time}, name};
    track->losses = tracks->losses;
}

static const char *interrupt_name(const Event *event)
{
    if (event->irq.kind == IRQ_SOFT)
        return softirq_numbered(event->irq.number).name;
    if (event->irq.name)
        return event->irq.name;
    return event->irq.kind >= IRQ_HRTIMER ? "timer" : intern_printf("irq %d", event->irq.number);
}

static void take_interrupt(SliceTracks *tracks, const Event *event, int64_t time)
{
    static const Subject subjects[] = {
        [IRQ_SOFT] = ON_SOFTIRQS, [IRQ_HRTIMER] = ON_HRTIMERS, [IRQ_TIMER] = ON_TIMERS};
    bracket(tracks, track_of(tracks, subjects[MIN(event->irq.kind, IRQ_TIMER)], event->cpu, 0),
            time, event->kind == EVENT_IRQ_ENTRY ? interrupt_name(event) : NULL);
}

static void add_request(SliceTracks *tracks, const Event *event, Span span)
{
    static const char *const operations[] = {
        [BLOCK_OTHER] = "other", [BLOCK_READ] = "read", [BLOCK_WRITE] = "write"};
    TrackSlice slice = {span,
                        intern_printf("%s %s", operations[MIN(event->block.operation, BLOCK_WRITE)],
                                      format_bytes(event->block.bytes).text)};
    for (uint32_t lane = 0; lane < MAX_LANES; lane++) {
        GArray *slices = track_of(tracks, ON_DISK, event->block.device, lane)->track.slices;
        if (!slices->len ||
            g_array_index(slices, TrackSlice, slices->len - 1).span.end <= span.start) {
            g_array_append_val(slices, slice);
            return;
        }
    }
}

static void take_request(SliceTracks *tracks, const Event *event, int64_t time)
{
    InFlight request = {event->block.sector, event->block.device, time, tracks->losses};
    if (event->kind == EVENT_BLOCK_ISSUE) {
        g_hash_table_add(tracks->in_flight, g_memdup2(&request, sizeof request));
        return;
    }
    const InFlight *issued = g_hash_table_lookup(tracks->in_flight, &request);
    if (issued && issued->losses == tracks->losses)
        add_request(tracks, event, (Span){issued->issued, time});
    g_hash_table_remove(tracks->in_flight, &request);
}

static void take_event(void *data, const ResolvedEvent *resolved)
{
    SliceTracks *tracks = data;
    const Event *event = resolved->event;
    if (event->kind == EVENT_LOST) {
        tracks->losses++;
    } else if (event->kind == EVENT_BLOCK_ISSUE || event->kind == EVENT_BLOCK_COMPLETE) {
        take_request(tracks, event, resolved->time);
    } else if (event->kind == EVENT_IRQ_ENTRY || event->kind == EVENT_IRQ_EXIT) {
        take_interrupt(tracks, event, resolved->time);
    } else if (resolved->current != NO_THREAD) {
        const char *reason = event->kvm.reason ? event->kvm.reason : "unknown";
        bracket(tracks, track_of(tracks, ON_EXITS, resolved->current, 0), resolved->time,
                event->kind == EVENT_KVM_EXIT ? reason : NULL);
    }
}

static gboolean is_same_request(const void *left, const void *right)
{
    const InFlight *a = left;
    const InFlight *b = right;
    return a->sector == b->sector && a->device == b->device;
}

static void track_free(void *track)
{
    g_array_unref(((Track *)track)->track.slices);
    g_free(track);
}

SliceTracks *slice_tracks_new(Model *model)
{
    SliceTracks *tracks = g_new(SliceTracks, 1);
    *tracks = (SliceTracks){model, g_ptr_array_new_with_free_func(track_free),
                            g_hash_table_new(NULL, NULL),
                            g_hash_table_new_full(g_int64_hash, is_same_request, g_free, NULL)};
    uint64_t kinds = EVENT_BIT(EVENT_LOST) | EVENT_BIT(EVENT_BLOCK_ISSUE) |
                     EVENT_BIT(EVENT_BLOCK_COMPLETE) | EVENT_BIT(EVENT_IRQ_ENTRY) |
                     EVENT_BIT(EVENT_IRQ_EXIT) | EVENT_BIT(EVENT_KVM_ENTRY) |
                     EVENT_BIT(EVENT_KVM_EXIT);
    model_observe(model, (Observer){.event = take_event, .event_kinds = kinds, .data = tracks});
    return tracks;
}

void slice_tracks_free(SliceTracks *tracks)
{
    g_ptr_array_unref(tracks->all);
    g_hash_table_unref(tracks->by_key);
    g_hash_table_unref(tracks->in_flight);
    g_free(tracks);
}

static const char *name_of(const Model *model, const Track *track)
{
    static const char *const on_cpu[] = {"interrupts", "softirqs", "high-resolution timers",
                                         "timers"};
    if (track->subject == ON_EXITS) {
        const Thread *thread = model_thread(model, track->owner);
        return intern_printf("exits of %s (%d)", thread->name, thread->tid);
    }
    if (track->subject != ON_DISK)
        return intern_printf("%s on CPU %u", on_cpu[track->subject], track->owner);
    const char *disk = trace_device_name(model_trace(model), track->owner);
    return track->lane ? intern_printf("disk %s, request %u", disk, track->lane + 1)
                       : intern_printf("disk %s", disk);
}

const GPtrArray *slice_tracks_finish(SliceTracks *tracks)
{
    for (guint i = 0; i < tracks->all->len; i++) {
        Track *track = tracks->all->pdata[i];
        track->track.name = name_of(tracks->model, track);
    }
    return tracks->all;
}
