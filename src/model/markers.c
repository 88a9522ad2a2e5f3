/* An end marker has no name: it closes the innermost span that is open on its track. So once events
 * are lost no open span can be trusted to get its own end, and all are closed there as partial. */
#include "model/markers.h"

enum { MAX_DEPTH = UINT16_MAX };

typedef struct {
    uint64_t track;
    ThreadId thread; /* NO_THREAD unless `track` is 0 */
    GArray *open;    /* indexes of spans, outermost first */
} Track;

struct Markers {
    const Model *model;
    GArray *spans;
    GHashTable *tracks; /* those with an open span */
    bool finished;
};

static guint track_hash(const void *key)
{
    const Track *track = key;
    return g_int64_hash(&track->track) ^ track->thread;
}

static gboolean track_equal(const void *left, const void *right)
{
    const Track *a = left;
    const Track *b = right;
    return a->track == b->track && a->thread == b->thread;
}

static void track_free(void *track)
{
    g_array_unref(((Track *)track)->open);
    g_free(track);
}

static void close_innermost(Markers *markers, Track *track, int64_t time, bool partial)
{
    guint index = g_array_index(track->open, guint, --track->open->len);
    Marker *span = &g_array_index(markers->spans, Marker, index);
    span->end = MAX(time, span->start);
    span->partial = partial;
}

static void close_all(Markers *markers, int64_t time)
{
    GHashTableIter iterator;
    g_hash_table_iter_init(&iterator, markers->tracks);
    for (void *track; g_hash_table_iter_next(&iterator, &track, NULL);) {
        while (((Track *)track)->open->len)
            close_innermost(markers, track, time, true);
        g_hash_table_iter_remove(&iterator);
    }
}

static void open_span(Markers *markers, Track *track, const ResolvedEvent *resolved)
{
    Marker span = {
        .start = resolved->time,
        .name = resolved->event->marker.name,
        .thread = resolved->current,
        .depth = MIN(track->open->len, MAX_DEPTH),
        .asynchronous = resolved->event->marker.asynchronous,
    };
    g_array_append_val(track->open, markers->spans->len);
    g_array_append_val(markers->spans, span);
}

static void take_event(void *data, const ResolvedEvent *resolved)
{
    Markers *markers = data;
    const Event *event = resolved->event;
    if (event->kind == EVENT_LOST) {
        close_all(markers, resolved->cpu_last_event);
        return;
    }
    Track key = {event->marker.track, event->marker.track ? NO_THREAD : resolved->current};
    Track *track = g_hash_table_lookup(markers->tracks, &key);
    if (event->marker.begins && resolved->current != NO_THREAD) {
        if (!track) {
            key.open = g_array_new(false, false, sizeof(guint));
            track = g_memdup2(&key, sizeof key);
            g_hash_table_add(markers->tracks, track);
        }
        open_span(markers, track, resolved);
    } else if (!event->marker.begins && track) {
        do
            close_innermost(markers, track, resolved->time, event->marker.abandons);
        while (event->marker.abandons && track->open->len);
        if (track->open->len == 0)
            g_hash_table_remove(markers->tracks, track);
    }
}

Markers *markers_new(Model *model)
{
    Markers *markers = g_new(Markers, 1);
    *markers = (Markers){model, g_array_new(false, false, sizeof(Marker)),
                         g_hash_table_new_full(track_hash, track_equal, track_free, NULL)};
    model_observe(model, (Observer){.event = take_event,
                                    .event_kinds = EVENT_BIT(EVENT_MARKER) | EVENT_BIT(EVENT_LOST),
                                    .data = markers,
                                    .whole_trace = true});
    return markers;
}

void markers_free(Markers *markers)
{
    g_array_unref(markers->spans);
    g_hash_table_unref(markers->tracks);
    g_free(markers);
}

static void clip_to(GArray *spans, Span window)
{
    guint kept = 0;
    for (guint i = 0; i < spans->len; i++) {
        Marker span = g_array_index(spans, Marker, i);
        if (span.end < window.start || span.start > window.end)
            continue;
        span.partial |= span.start < window.start || span.end > window.end;
        span.start = MAX(span.start, window.start);
        span.end = MIN(span.end, window.end);
        g_array_index(spans, Marker, kept++) = span;
    }
    g_array_set_size(spans, kept);
}

const GArray *markers_all(Markers *markers)
{
    if (!markers->finished) {
        close_all(markers, model_trace_span(markers->model).end);
        clip_to(markers->spans, model_span(markers->model));
        markers->finished = true;
    }
    return markers->spans;
}

GArray *markers_matching(Markers *markers, const char *pattern)
{
    const GArray *all = markers_all(markers);
    g_autoptr(GPatternSpec) compiled = g_pattern_spec_new(pattern);
    GArray *found = g_array_new(false, false, sizeof(Marker));
    for (guint i = 0; i < all->len; i++) {
        const Marker *span = &g_array_index(all, Marker, i);
        if (g_pattern_spec_match_string(compiled, span->name))
            g_array_append_vals(found, span, 1);
    }
    return found;
}
