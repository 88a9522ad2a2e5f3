#include "present/timeline/side_events.h"

#include <math.h>

enum { MAX_REQUEST_BYTES = INT32_MAX };

typedef struct {
    DiskRequests public;
    GArray *issued, *completed; /* DiskRequest */
    GHashTable *in_flight;      /* sector -> 1 + its index in `issued` */
} Disk;

typedef struct {
    int64_t end;
    int32_t tid;
    TlbFlush flush;
} SeenFlush;

struct SideEvents {
    const Model *model;
    Markers *markers;
    GPtrArray *disks;
    GHashTable *disk_by_device;
    GArray *seen_flushes;
    GHashTable *flushes, *flush_waits, *samples; /* ThreadId -> GArray of Item */
    int64_t sample_source; /* samples of different events do not add up: the first counts */
};

static void disk_free(void *data)
{
    Disk *disk = data;
    g_array_unref(disk->issued);
    g_array_unref(disk->completed);
    g_hash_table_unref(disk->in_flight);
    g_free(disk);
}

static Disk *find_disk(SideEvents *events, uint32_t device)
{
    Disk *disk = g_hash_table_lookup(events->disk_by_device, GUINT_TO_POINTER(device));
    if (!disk) {
        disk = g_new(Disk, 1);
        *disk = (Disk){{device},
                       g_array_new(false, false, sizeof(DiskRequest)),
                       g_array_new(false, false, sizeof(DiskRequest)),
                       g_hash_table_new(NULL, NULL)};
        g_hash_table_insert(events->disk_by_device, GUINT_TO_POINTER(device), disk);
        g_ptr_array_add(events->disks, disk);
    }
    return disk;
}

static void take_block_event(SideEvents *events, const Event *event, int64_t time)
{
    if (event->block.operation == BLOCK_OTHER || !event->block.bytes ||
        event->block.bytes > MAX_REQUEST_BYTES)
        return;
    Disk *disk = find_disk(events, event->block.device);
    uint32_t key = event->block.operation == BLOCK_READ ? KEY_READ : KEY_WRITE;
    DiskRequest request = {{time, time}, {(int64_t)event->block.bytes, key}};
    void *sector = GSIZE_TO_POINTER(event->block.sector);
    if (event->kind == EVENT_BLOCK_ISSUE) {
        g_array_append_val(disk->issued, request);
        g_hash_table_insert(disk->in_flight, sector, GUINT_TO_POINTER(disk->issued->len));
        return;
    }
    guint place = GPOINTER_TO_UINT(g_hash_table_lookup(disk->in_flight, sector));
    if (g_hash_table_remove(disk->in_flight, sector))
        request.span.start = g_array_index(disk->issued, DiskRequest, place - 1).span.start;
    g_array_append_val(disk->completed, request);
}

static GArray *items_of(GHashTable *table, ThreadId thread)
{
    GArray *items = g_hash_table_lookup(table, GUINT_TO_POINTER(thread));
    if (!items) {
        items = g_array_new(false, false, sizeof(Item));
        g_hash_table_insert(table, GUINT_TO_POINTER(thread), items);
    }
    return items;
}

static void take_sample(SideEvents *events, const ResolvedEvent *resolved)
{
    const Event *event = resolved->event;
    if (!event->stack || resolved->current == NO_THREAD)
        return;
    if (events->sample_source < 0)
        events->sample_source = event->sample.source;
    if (event->sample.source != events->sample_source)
        return;
    Item item = {resolved->time, resolved->time, (int64_t)CLAMP(event->sample.period, 1, INT32_MAX),
                 .attributes = {.other = NO_THREAD, .stack = event->stack, .cpu = NO_CPU}};
    g_array_append_val(items_of(events->samples, resolved->current), item);
}

static void take_event(void *data, const ResolvedEvent *resolved)
{
    SideEvents *events = data;
    const Event *event = resolved->event;
    if (event->kind == EVENT_SAMPLE) {
        take_sample(events, resolved);
    } else if (event->kind != EVENT_TLB) {
        take_block_event(events, event, resolved->time);
    } else if (event->tlb.kind < TLB_KIND_COUNT) {
        SeenFlush seen = {resolved->time, event->tid, event->tlb};
        g_array_append_val(events->seen_flushes, seen);
    }
}

static GHashTable *table_of_arrays(void)
{
    return g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_array_unref);
}

SideEvents *side_events_new(Model *model)
{
    SideEvents *events = g_new(SideEvents, 1);
    *events = (SideEvents){
        .model = model,
        .markers = markers_new(model),
        .disks = g_ptr_array_new_with_free_func(disk_free),
        .disk_by_device = g_hash_table_new(NULL, NULL),
        .seen_flushes = g_array_new(false, false, sizeof(SeenFlush)),
        .flushes = table_of_arrays(),
        .flush_waits = table_of_arrays(),
        .samples = table_of_arrays(),
        .sample_source = -1,
    };
    model_observe(
        model,
        (Observer){.event = take_event, .event_kinds = EVENT_BIT(EVENT_SAMPLE), .data = events});
    /* A request or a flush that the window cuts has one of its ends outside it. */
    uint64_t spanning =
        EVENT_BIT(EVENT_BLOCK_ISSUE) | EVENT_BIT(EVENT_BLOCK_COMPLETE) | EVENT_BIT(EVENT_TLB);
    model_observe(model, (Observer){.event = take_event,
                                    .event_kinds = spanning,
                                    .whole_trace = true,
                                    .data = events});
    return events;
}

void side_events_free(SideEvents *events)
{
    markers_free(events->markers);
    g_ptr_array_unref(events->disks);
    g_hash_table_unref(events->disk_by_device);
    g_array_unref(events->seen_flushes);
    g_hash_table_unref(events->flushes);
    g_hash_table_unref(events->flush_waits);
    g_hash_table_unref(events->samples);
    g_free(events);
}

/* tid -> GArray of the ThreadIds that had it, oldest first. */
static GHashTable *threads_by_tid(const Model *model)
{
    GHashTable *table = table_of_arrays();
    for (ThreadId id = 0; id < model_thread_count(model); id++) {
        const Thread *thread = model_thread(model, id);
        if (!thread->observed)
            continue;
        void *tid = GINT_TO_POINTER(thread->tid);
        if (!g_hash_table_contains(table, tid))
            g_hash_table_insert(table, tid, g_array_new(false, false, sizeof id));
        g_array_append_val(g_hash_table_lookup(table, tid), id);
    }
    return table;
}

static ThreadId thread_at(const Model *model, GHashTable *by_tid, int32_t tid, int64_t time)
{
    const GArray *lives = g_hash_table_lookup(by_tid, GINT_TO_POINTER(tid));
    if (!lives)
        return NO_THREAD;
    guint life = lives->len - 1;
    while (life && model_thread(model, g_array_index(lives, ThreadId, life))->start > time)
        life--;
    return g_array_index(lives, ThreadId, life);
}

/* Waits come in order of their ends, and one may reach back over several before it. */
static void add_wait(GArray *waits, int64_t start, int64_t end)
{
    Item wait = {start, end, end - start,
                 .attributes = {.other = NO_THREAD, .number = 1, .cpu = NO_CPU}};
    for (; waits->len; g_array_set_size(waits, waits->len - 1)) {
        const Item *last = &g_array_index(waits, Item, waits->len - 1);
        if (last->end < wait.start)
            break;
        wait.start = MIN(wait.start, last->start);
        wait.extra = MAX(wait.extra, last->extra);
        wait.attributes.number += last->attributes.number;
    }
    g_array_append_val(waits, wait);
}

static void place_flush(SideEvents *events, GHashTable *by_tid, const SeenFlush *seen)
{
    const TlbFlush *flush = &seen->flush;
    ThreadId thread = thread_at(events->model, by_tid, seen->tid, seen->end);
    if (thread == NO_THREAD)
        return;
    GArray *items = items_of(events->flushes, thread);
    int64_t earliest = items->len ? g_array_index(items, Item, items->len - 1).end
                                  : model_trace_span(events->model).start;
    int64_t start = CLAMP(flush->started, earliest, seen->end);
    bool matched = flush->requested >= 0;
    Item item = {
        .start = start,
        .end = seen->end,
        .extra = matched ? CLAMP(start - flush->requested, 0, INT64_C(1) << 40) : 0,
        .attributes = {.key = flush->kind,
                       .other = thread_at(events->model, by_tid, flush->requester, start),
                       .number = (uint32_t)flush->vcpu,
                       .broadcast = flush->broadcast,
                       .cpu = NO_CPU,
                       .flags = (flush->shape & 3) | (flush->startup ? FLUSH_STARTUP : 0) |
                                (matched ? 0 : FLUSH_UNMATCHED)},
    };
    g_array_append_val(items, item);
    if (item.extra)
        add_wait(items_of(events->flush_waits, thread),
                 MAX(start - item.extra, model_trace_span(events->model).start), start);
}

/* From its request to the end of its work. */
static bool flush_touches(const SeenFlush *seen, Span window)
{
    int64_t start = seen->flush.requested >= 0 ? seen->flush.requested : seen->flush.started;
    return MIN(start, seen->end) <= window.end && seen->end >= window.start;
}

/* Those that touch the window, whole, and with the other parts of their broadcasts. */
static void place_flushes(SideEvents *events)
{
    const SeenFlush *seen = (const SeenFlush *)events->seen_flushes->data;
    Span window = model_span(events->model);
    g_autoptr(GHashTable) by_tid = threads_by_tid(events->model);
    g_autoptr(GHashTable) broadcasts = g_hash_table_new(NULL, NULL);
    for (guint i = 0; i < events->seen_flushes->len; i++) {
        if (seen[i].flush.broadcast && flush_touches(&seen[i], window))
            g_hash_table_add(broadcasts, GUINT_TO_POINTER(seen[i].flush.broadcast));
    }
    for (guint i = 0; i < events->seen_flushes->len; i++) {
        if (flush_touches(&seen[i], window) ||
            g_hash_table_contains(broadcasts, GUINT_TO_POINTER(seen[i].flush.broadcast)))
            place_flush(events, by_tid, &seen[i]);
    }
}

static int by_device(const void *a, const void *b)
{
    uint32_t left = (*(DiskRequests *const *)a)->device;
    uint32_t right = (*(DiskRequests *const *)b)->device;
    return (left > right) - (left < right);
}

/* Keeps the request's rate: of one that the window cuts, the same share of its bytes is left. */
static bool clip_request(DiskRequest *request, Span window)
{
    Span whole = request->span;
    if (whole.start >= window.start && whole.end <= window.end)
        return true;
    request->span = (Span){MAX(whole.start, window.start), MIN(whole.end, window.end)};
    if (request->span.start >= request->span.end)
        return false;
    double share =
        (double)(request->span.end - request->span.start) / (double)(whole.end - whole.start);
    request->bytes.amount = llround((double)request->bytes.amount * share);
    return true;
}

/* As in `whywait info`, issues count only in a trace that has no completions. */
static void choose_requests(Disk *disk, const Model *model)
{
    GArray *requests =
        model_event_count(model, EVENT_BLOCK_COMPLETE) ? disk->completed : disk->issued;
    disk->public.requests = requests;
    guint kept = 0;
    for (guint i = 0; i < requests->len; i++) {
        DiskRequest request = g_array_index(requests, DiskRequest, i);
        if (!clip_request(&request, model_span(model)))
            continue;
        g_array_index(requests, DiskRequest, kept++) = request;
        disk->public.bytes[request.bytes.key] += request.bytes.amount;
    }
    g_array_set_size(requests, kept);
}

void side_events_finish(SideEvents *events)
{
    for (guint i = 0; i < events->disks->len; i++)
        choose_requests(events->disks->pdata[i], events->model);
    g_ptr_array_sort(events->disks, by_device);
    if (events->seen_flushes->len)
        place_flushes(events);
}

const GPtrArray *side_events_disks(const SideEvents *events)
{
    return events->disks;
}

const GArray *side_events_flushes(const SideEvents *events, ThreadId thread)
{
    return g_hash_table_lookup(events->flushes, GUINT_TO_POINTER(thread));
}

const GArray *side_events_flush_waits(const SideEvents *events, ThreadId thread)
{
    return g_hash_table_lookup(events->flush_waits, GUINT_TO_POINTER(thread));
}

const GArray *side_events_samples(const SideEvents *events, ThreadId thread)
{
    return g_hash_table_lookup(events->samples, GUINT_TO_POINTER(thread));
}

Markers *side_events_markers(const SideEvents *events)
{
    return events->markers;
}
