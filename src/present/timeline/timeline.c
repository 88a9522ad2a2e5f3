#include "present/timeline/timeline.h"

#include "present/timeline/grid.h"
#include "present/timeline/guest_rows.h"
#include "present/timeline/process_labels.h"
#include "present/timeline/span_lanes.h"

enum {
    FEW_TRACKS = 8, /* the viewer adds up this many as it draws */
    MIN_SUM_BOXES = 2048,
    MAX_SUM_BOXES = 1 << 18,
    ITEMS_PER_SUM_BOX = 64,
    SMALL_SUM_BUDGET = 1 << 17, /* boxes, shared by the sums that have few items */
    BOXES_PER_REQUEST = 64,
};

static const Track *add_track(Timeline *timeline, Track *track)
{
    track->id = timeline->tracks->len;
    g_ptr_array_add(timeline->tracks, track);
    track_summarise(track);
    return track;
}

static const Track *add_items(Timeline *timeline, uint32_t key_count, const GArray *items)
{
    return items && items->len ? add_track(timeline, track_of_items(key_count, items)) : NULL;
}

static uint32_t state_key(const Interval *interval)
{
    if (interval->state == STATE_BLOCKED && interval->flags & INTERVAL_IOWAIT)
        return KEY_IOWAIT;
    if (interval->state == STATE_UNKNOWN && interval->flags & INTERVAL_GAP)
        return KEY_GAP;
    return interval->state;
}

/* A running interval's `other` is the first thread that it woke. */
static Item interval_item(const Track *track, uint32_t index)
{
    const Timeline *timeline = track->data;
    Interval interval = graph_interval(timeline->session->graph, track->subject, index);
    if (interval.state == STATE_RUNNING)
        interval.other = wakeups_first_woken(timeline->wakeups, track->subject, index);
    return (Item){interval.start, interval.end,
                  .attributes = {.source = interval.source,
                                 .key = state_key(&interval),
                                 .other = interval.other,
                                 .stack = interval.stack,
                                 .waker_stack = interval.waker_stack,
                                 .number = interval.site,
                                 .cpu = interval.cpu,
                                 .wake = interval.wake,
                                 .flags = interval.flags}};
}

static Item turn_item(const Track *track, uint32_t index)
{
    const Timeline *timeline = track->data;
    const History *history = timeline->session->history;
    Turn turn = history_turn(history, track->subject, index);
    return (Item){turn.start, turn.end,
                  .attributes = {.key = STATE_RUNNING, .other = turn.thread, .cpu = NO_CPU}};
}

static const Track *add_history(Timeline *timeline, uint32_t subject, uint32_t count,
                                Item (*item)(const Track *, uint32_t))
{
    Track *track = track_new(STATE_KEY_COUNT);
    track->item_count = count;
    track->item = item;
    track->data = timeline;
    track->subject = subject;
    return add_track(timeline, track);
}

static int32_t sole_vcpu(const GArray *flushes)
{
    int32_t vcpu = -1;
    for (guint i = 0; flushes && i < flushes->len; i++) {
        const ItemAttributes *attributes = &g_array_index(flushes, Item, i).attributes;
        if (attributes->flags & FLUSH_STARTUP)
            continue;
        if (vcpu >= 0 && vcpu != (int32_t)attributes->number)
            return -1;
        vcpu = (int32_t)attributes->number;
    }
    return vcpu;
}

static void add_threads(Timeline *timeline, const SideEvents *events)
{
    for (ThreadId id = 0; id < model_thread_count(timeline->model); id++) {
        ThreadRow *row = &timeline->threads[id];
        row->thread = model_thread(timeline->model, id);
        row->vcpu = -1;
        if (!row->thread->observed)
            continue;
        row->in_focus = timeline->focus && focus_contains(timeline->focus, id);
        row->states =
            add_history(timeline, id, history_count(timeline->session->history, id), interval_item);
        row->flushes = add_items(timeline, TLB_KIND_COUNT, side_events_flushes(events, id));
        row->flush_waits = add_items(timeline, 1, side_events_flush_waits(events, id));
        row->vcpu = sole_vcpu(side_events_flushes(events, id));
        row->samples = add_items(timeline, 1, side_events_samples(events, id));
    }
}

static void add_marker(Timeline *timeline, GPtrArray **lanes, const Marker *marker, uint32_t depth)
{
    Item item = {marker->start, marker->end,
                 .attributes = {.source = marker->name,
                                .other = NO_THREAD,
                                .cpu = NO_CPU,
                                .flags = marker->partial ? INTERVAL_CUT : 0}};
    if (!*lanes)
        *lanes = span_lanes_new();
    if (span_lanes_add(*lanes, item, depth) < 0)
        timeline->spans_left_out++;
    else
        name_table_add(&timeline->names, marker->name);
}

/* Takes `lanes`, which may be NULL. */
static void add_lanes(Timeline *timeline, GPtrArray *lanes)
{
    for (guint i = 0; lanes && i < lanes->len; i++)
        add_items(timeline, SPAN_KEY_COUNT, lanes->pdata[i]);
    if (lanes)
        g_ptr_array_extend_and_steal(timeline->items, lanes);
}

/* A thread's nested markers go by depth, and its asynchronous ones below them. */
static void add_markers(Timeline *timeline, const GArray *markers)
{
    uint32_t threads = markers->len ? model_thread_count(timeline->model) : 0;
    g_autofree GPtrArray **nested = g_new0(GPtrArray *, threads);
    g_autofree GPtrArray **loose = g_new0(GPtrArray *, threads);
    for (guint i = 0; i < markers->len; i++) {
        const Marker *marker = &g_array_index(markers, Marker, i);
        if (marker->thread >= threads)
            continue;
        if (marker->asynchronous)
            add_marker(timeline, &loose[marker->thread], marker, 0);
        else
            add_marker(timeline, &nested[marker->thread], marker, marker->depth);
    }
    for (ThreadId id = 0; id < threads; id++) {
        ThreadRow *row = &timeline->threads[id];
        row->first_marker_track = timeline->tracks->len;
        add_lanes(timeline, nested[id]);
        add_lanes(timeline, loose[id]);
        row->marker_track_count = timeline->tracks->len - row->first_marker_track;
    }
}

/* A guest's trace brings no markers, so these take their place. */
static void add_host_waits(Timeline *timeline)
{
    for (ThreadId id = 0; id < model_thread_count(timeline->model); id++) {
        ThreadRow *row = &timeline->threads[id];
        if (!trace_guest_of(model_trace(timeline->model), row->thread->tid))
            continue;
        GArray *waits = host_waits(timeline->session->graph, id);
        g_ptr_array_add(timeline->items, waits);
        for (guint i = 0; i < waits->len; i++)
            name_table_add(&timeline->names, g_array_index(waits, Item, i).attributes.source);
        row->first_marker_track = timeline->tracks->len;
        row->marker_track_count = add_items(timeline, SPAN_KEY_COUNT, waits) != NULL;
    }
}

void timeline_visit_path(const Timeline *timeline, int64_t resolution, TakeShare *take, void *data)
{
    track_visit(timeline->path_track, resolution, take, data);
    if (timeline->shared_path_track)
        track_visit(timeline->shared_path_track, resolution, take, data);
}

static void credit_thread(void *data, Span span, Share share)
{
    (void)span;
    Timeline *timeline = data;
    ThreadId thread = cause_path_key(timeline->path, share.key).thread;
    timeline->path_key_ns[share.key] += share.amount;
    if (thread != NO_THREAD)
        timeline->threads[thread].path_ns += share.amount;
}

static void add_path(Timeline *timeline)
{
    timeline->report = report_new(timeline->session, timeline->focus, WITH_STEPS);
    timeline->path = cause_path_new(timeline->report->blame);
    timeline->path_track = add_track(timeline, cause_path_track(timeline->path));
    Track *shared = cause_path_shared_track(timeline->path);
    g_clear_pointer(&timeline->report->blame->steps, g_array_unref);
    timeline->shared_path_track = shared ? add_track(timeline, shared) : NULL;
    timeline->path_key_ns = g_new0(int64_t, timeline->path_track->key_count);
    timeline_visit_path(timeline, MAX_TIME, credit_thread, timeline);
}

static void add_requests(Timeline *timeline, const RequestSet *set, const Request *chosen)
{
    if (!set->requests->len && timeline->report && timeline->report->requests)
        set = timeline->report->requests;
    if (!set->requests->len)
        return;
    RequestLanes *requests = timeline->requests = request_lanes_new(set, chosen, &timeline->names);
    timeline->spans_left_out += requests->left_out;
    timeline->request_tracks = g_ptr_array_new();
    for (guint i = 0; i < requests->lanes->len; i++) {
        g_ptr_array_add(timeline->request_tracks,
                        (void *)add_items(timeline, SPAN_KEY_COUNT, requests->lanes->pdata[i]));
        g_ptr_array_add(
            timeline->request_tracks,
            (void *)add_items(timeline, requests->causes.count, requests->paths->pdata[i]));
    }
}

static const Track *add_sum(Timeline *timeline, const GPtrArray *tracks, Span span,
                            uint32_t box_count)
{
    g_autoptr(Grid) grid = grid_new(span, box_count, STATE_KEY_COUNT);
    for (guint i = 0; i < tracks->len; i++)
        grid_add_track(grid, tracks->pdata[i], DRAWN_STATE_KEYS);
    grid_finish(grid);
    return add_track(timeline, grid_track(grid));
}

/* Its size follows that of its parts. */
static const Track *add_sum_if_many(Timeline *timeline, const GPtrArray *tracks, Span span)
{
    if (tracks->len <= FEW_TRACKS)
        return NULL;
    uint64_t items = 0;
    for (guint i = 0; i < tracks->len; i++)
        items += ((const Track *)tracks->pdata[i])->item_count;
    uint64_t share = (uint64_t)SMALL_SUM_BUDGET * tracks->len /
                     MAX(model_thread_count(timeline->model), tracks->len);
    uint64_t boxes = MAX(items / ITEMS_PER_SUM_BOX, share);
    return add_sum(timeline, tracks, span, (uint32_t)CLAMP(boxes, MIN_SUM_BOXES, MAX_SUM_BOXES));
}

static void add_processes(Timeline *timeline)
{
    timeline->processes = process_tree(timeline->model, timeline->threads,
                                       vm_finder_vms(timeline->session->vm_finder));
    label_processes(timeline->processes, model_trace(timeline->model)->scoped);
    label_threads(timeline->processes, model_trace(timeline->model)->stacks,
                  timeline->wakeups->longest_waits);
    g_autoptr(GPtrArray) everything = g_ptr_array_new();
    for (guint i = 0; i < timeline->processes->len; i++) {
        Process *process = timeline->processes->pdata[i];
        g_autoptr(GPtrArray) tracks = g_ptr_array_new();
        for (guint t = 0; t < process->threads->len; t++)
            g_ptr_array_add(tracks, (void *)((ThreadRow *)process->threads->pdata[t])->states);
        process->sum = add_sum_if_many(timeline, tracks, process->span);
        g_ptr_array_extend(everything, tracks, NULL, NULL);
    }
    timeline->overview = add_sum(timeline, everything, timeline->span, MIN_SUM_BOXES);
}

static void add_cpus(Timeline *timeline)
{
    timeline->cpus = g_ptr_array_new();
    for (uint32_t cpu = 0; cpu < model_trace(timeline->model)->cpus; cpu++) {
        uint32_t turns = history_turn_count(timeline->session->history, cpu);
        g_ptr_array_add(timeline->cpus, (void *)add_history(timeline, cpu, turns, turn_item));
    }
    timeline->all_cpus = add_sum_if_many(timeline, timeline->cpus, timeline->span);
}

static void append_gap(GArray *items, const Gap *gap, Span window)
{
    int64_t earliest = items->len ? g_array_index(items, Item, items->len - 1).end : window.start;
    Item item = {MAX(gap->start, earliest), MIN(gap->end, window.end),
                 .attributes = {.key = KEY_GAP, .other = NO_THREAD, .cpu = NO_CPU}};
    if (item.start < item.end)
        g_array_append_val(items, item);
}

static void add_gaps(Timeline *timeline)
{
    guint cpus = timeline->cpus->len;
    GPtrArray *items = g_ptr_array_new_with_free_func((GDestroyNotify)g_array_unref);
    for (guint cpu = 0; cpu <= cpus; cpu++)
        g_ptr_array_add(items, g_array_new(false, false, sizeof(Item)));
    const GArray *gaps = history_gaps(timeline->session->history);
    for (guint i = 0; i < gaps->len; i++) {
        const Gap *gap = &g_array_index(gaps, Gap, i);
        append_gap(items->pdata[MIN(gap->cpu, cpus)], gap, timeline->span);
    }
    timeline->cpu_gaps = g_ptr_array_new();
    for (guint cpu = 0; cpu < cpus; cpu++)
        g_ptr_array_add(timeline->cpu_gaps,
                        (void *)add_items(timeline, STATE_KEY_COUNT, items->pdata[cpu]));
    timeline->gaps_anywhere = add_items(timeline, STATE_KEY_COUNT, items->pdata[cpus]);
    g_ptr_array_extend_and_steal(timeline->items, items);
}

static void add_disks(Timeline *timeline, const GPtrArray *disks)
{
    timeline->traces_disks = model_capabilities(timeline->model).block_io ||
                             model_trace(timeline->model)->has_wake_causes;
    timeline->disks = g_array_new(false, false, sizeof(DiskLane));
    for (guint i = 0; i < disks->len; i++) {
        const DiskRequests *disk = disks->pdata[i];
        if (!disk->requests->len)
            continue;
        uint64_t boxes = MAX((uint64_t)disk->requests->len * BOXES_PER_REQUEST,
                             SMALL_SUM_BUDGET / 4 / disks->len);
        g_autoptr(Grid) grid =
            grid_new(timeline->span, (uint32_t)MIN(boxes, MAX_SUM_BOXES), DISK_KEY_COUNT);
        for (guint r = 0; r < disk->requests->len; r++) {
            const DiskRequest *request = &g_array_index(disk->requests, DiskRequest, r);
            grid_add(grid, request->span,
                     (Share){request->bytes.amount * PARTS_PER_BYTE, request->bytes.key});
        }
        grid_finish(grid);
        DiskLane lane = {trace_device_name(model_trace(timeline->model), disk->device), disk,
                         add_track(timeline, grid_track(grid))};
        g_array_append_val(timeline->disks, lane);
    }
}

Timeline *timeline_new(const Session *session, SideEvents *events, TimelineSubject subject)
{
    Timeline *timeline = g_new(Timeline, 1);
    *timeline = (Timeline){
        .session = session,
        .model = session->model,
        .span = model_span(session->model),
        .tracks = g_ptr_array_new_with_free_func((GDestroyNotify)track_free),
        .items = g_ptr_array_new_with_free_func((GDestroyNotify)g_array_unref),
        .names = name_table_new(),
        .focus = subject.focus,
        .threads = g_new0(ThreadRow, model_thread_count(session->model)),
    };
    /* First, so that its steps are freed before the other tracks take their memory. */
    if (subject.focus)
        add_path(timeline);
    timeline->wakeups = wakeups_new(session->graph, &timeline->names);
    side_events_finish(events);
    add_threads(timeline, events);
    add_markers(timeline, markers_all(side_events_markers(events)));
    add_host_waits(timeline);
    add_requests(timeline, subject.requests, subject.chosen);
    add_processes(timeline);
    add_cpus(timeline);
    add_gaps(timeline);
    add_disks(timeline, side_events_disks(events));
    for (int kind = 0; kind < WAKE_KIND_COUNT; kind++)
        timeline->interrupts[kind] = add_items(timeline, 1, timeline->wakeups->by_interrupt[kind]);
    return timeline;
}

void timeline_free(Timeline *timeline)
{
    g_ptr_array_unref(timeline->tracks);
    g_clear_pointer(&timeline->report, report_free);
    g_clear_pointer(&timeline->path, cause_path_free);
    g_clear_pointer(&timeline->requests, request_lanes_free);
    g_clear_pointer(&timeline->request_tracks, g_ptr_array_unref);
    g_free(timeline->path_key_ns);
    g_free(timeline->threads);
    g_ptr_array_unref(timeline->processes);
    g_ptr_array_unref(timeline->cpus);
    g_ptr_array_unref(timeline->cpu_gaps);
    g_ptr_array_unref(timeline->items);
    name_table_clear(&timeline->names);
    g_array_unref(timeline->disks);
    wakeups_free(timeline->wakeups);
    g_free(timeline);
}
