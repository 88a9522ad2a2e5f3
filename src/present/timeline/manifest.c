#include "present/timeline/manifest.h"

#include "base/intern.h"
#include "event/own_frame.h"
#include "present/caveats.h"
#include "present/json.h"
#include "present/short_name.h"
#include "present/timeline/guest_rows.h"
#include "present/timeline/manifest_values.h"
#include "present/timeline/report_manifest.h"
#include "present/timeline/span_lanes.h"
#include "query/profile/frame_name.h"

#include <inttypes.h>

enum { MAX_TRACER_FRAMES = 8 };

static json_t *names_json(const Timeline *timeline, const Thread *thread)
{
    json_t *names = json_array();
    for (guint i = 0; i < thread->names->len; i++) {
        const Naming *naming = &g_array_index(thread->names, Naming, i);
        json_array_append_new(names,
                              json_pack("{so so}", "since",
                                        time_json(timeline, MAX(naming->since, thread->start)),
                                        "name", text_or_null(naming->name)));
    }
    return names;
}

/* Indexes of the sources, so that a search need not load every marker. */
static json_t *marker_names_json(const Timeline *timeline, const ThreadRow *row)
{
    json_t *places = json_array();
    g_autoptr(GHashTable) seen = row->marker_track_count ? g_hash_table_new(NULL, NULL) : NULL;
    for (uint32_t lane = 0; lane < row->marker_track_count; lane++) {
        const Track *track = timeline->tracks->pdata[row->first_marker_track + lane];
        for (uint32_t i = 0; i < track->item_count; i++) {
            const char *name = track->item(track, i).attributes.source;
            if (name && g_hash_table_add(seen, (void *)name))
                json_array_append_new(places,
                                      json_integer(name_table_place(&timeline->names, name) - 1));
        }
    }
    return places;
}

static json_t *thread_json(void *data, uint32_t id)
{
    const Timeline *timeline = data;
    const ThreadRow *row = &timeline->threads[id];
    static const char *const roles[] = {[ROLE_VCPU] = "vCPU", [ROLE_DEVICE] = "device"};
    const Thread *thread = row->thread;
    json_t *ns = json_array();
    for (State state = 0; state < STATE_COUNT; state++)
        json_array_append_new(ns, json_integer(thread->ns[state]));
    json_array_append_new(ns, json_integer(thread->iowait_ns));
    json_t *object =
        json_pack("{si si so so so so so sb sb}", "id", (int)thread->id, "tid", thread->tid,
                  "parent", json_integer_or_null(thread->parent != NO_THREAD, thread->parent),
                  "name", text_or_null(thread->name), "names", names_json(timeline, thread), "span",
                  span_json(timeline, thread->start, thread->end), "ns", ns, "born", thread->born,
                  "idle", row->idle);
    json_object_update_new(object,
                           json_pack("{sb so so so so so so}", "inFocus", row->in_focus, "role",
                                     text_or_null(roles[row->role]), "vcpu",
                                     json_integer_or_null(row->vcpu >= 0, row->vcpu), "states",
                                     track_json(row->states), "flushes", track_json(row->flushes),
                                     "flushWaits", track_json(row->flush_waits), "samples",
                                     track_json(row->samples)));
    json_t *markers = json_array();
    for (uint32_t i = 0; i < row->marker_track_count; i++)
        json_array_append_new(markers, json_integer(row->first_marker_track + i));
    if (row->hint)
        json_object_set_new(object, "hint", text_or_null(row->hint));
    if (trace_guest_of(model_trace(timeline->model), thread->tid))
        json_object_set_new(object, "inGuest", json_true());
    json_object_set_new(object, "markers", markers);
    json_object_set_new(object, "markerNames", marker_names_json(timeline, row));
    return object;
}

static json_t *process_json(void *data, uint32_t id)
{
    const Timeline *timeline = data;
    const Process *process = timeline->processes->pdata[id];
    json_t *threads = json_array();
    for (guint i = 0; i < process->threads->len; i++)
        json_array_append_new(threads,
                              json_integer(((ThreadRow *)process->threads->pdata[i])->thread->id));
    return json_pack("{si si so so so so so so si sb sb so}", "id", (int)id, "pid", process->pid,
                     "vm", text_or_null(process->vm), "name", text_or_null(process->name),
                     "command", text_or_null(process->command), "hint", text_or_null(process->hint),
                     "threads", threads, "span",
                     span_json(timeline, process->span.start, process->span.end), "depth",
                     (int)process->depth, "idle", process->idle, "open", process->open, "sum",
                     track_json(process->sum));
}

static json_t *cpus_json(const Timeline *timeline)
{
    json_t *cpus = json_array();
    for (guint cpu = 0; cpu < timeline->cpus->len; cpu++)
        json_array_append_new(cpus,
                              json_pack("{so so so}", "name",
                                        text_or_null(cpu_name(model_trace(timeline->model), cpu)),
                                        "turns", track_json(timeline->cpus->pdata[cpu]), "gaps",
                                        track_json(timeline->cpu_gaps->pdata[cpu])));
    return cpus;
}

static json_t *disks_json(const Timeline *timeline)
{
    json_t *disks = json_array();
    for (guint i = 0; i < timeline->disks->len; i++) {
        const DiskLane *disk = &g_array_index(timeline->disks, DiskLane, i);
        json_array_append_new(disks,
                              json_pack("{so so sI sI}", "name", text_or_null(disk->name), "bytes",
                                        track_json(disk->bytes), "read",
                                        (json_int_t)disk->traffic->bytes[KEY_READ], "written",
                                        (json_int_t)disk->traffic->bytes[KEY_WRITE]));
    }
    return disks;
}

static json_t *interrupts_json(const Timeline *timeline)
{
    json_t *tracks = json_array();
    for (int kind = 0; kind < WAKE_KIND_COUNT; kind++)
        json_array_append_new(tracks, track_json(timeline->interrupts[kind]));
    return tracks;
}

static json_t *site_json(void *data, uint32_t id)
{
    const ResourceTable *resources = data;
    WaitSite site = wait_site_at(resources, id);
    Resource resource = resource_at(resources, site.resource);
    json_t *named = site.resource ? json_pack("{ss so}", "kind", resource_kind_name(resource.kind),
                                              "name", text_or_null(resource.name))
                                  : json_null();
    return json_pack("{ss so so}", "kind", wait_kind_name(site.kind), "call",
                     text_or_null(site.call), "resource", named);
}

static json_t *name_json(void *data, uint32_t index)
{
    return text_or_null(((const GPtrArray *)data)->pdata[index]);
}

void manifest_add(JsonChunk *manifest, const Timeline *timeline, const char *title)
{
    const Trace *trace = model_trace(timeline->model);
    Capabilities can = model_capabilities(timeline->model);
    json_t *has =
        json_pack("{sb sb sb sb}", "blockEvents", timeline->traces_disks, "stacks",
                  stack_count(trace->stacks) > 1, "iowait", can.iowait, "allTasks", !trace->scoped);
    json_chunk_add(manifest, "title", text_or_null(title));
    json_chunk_add(manifest, "span", span_json(timeline, timeline->span.start, timeline->span.end));
    json_chunk_add(manifest, "has", has);
    g_autoptr(GPtrArray) caveats = g_ptr_array_new_with_free_func(g_free);
    add_caveats(caveats, timeline->model);
    if (timeline->spans_left_out)
        g_ptr_array_add(
            caveats, g_strdup_printf("Spans that lie more than %d deep are not drawn: %" PRIu64 ".",
                                     MAX_SPAN_LANES, timeline->spans_left_out));
    json_chunk_add(manifest, "caveats", texts_json(caveats));
    json_chunk_add(manifest, "warnings", texts_json(trace->warnings));
    json_chunk_add(manifest, "kinds", kinds_json());
    json_chunk_add(manifest, "report", report_manifest_json(timeline));
    json_chunk_add(manifest, "requests", requests_manifest_json(timeline));
    json_chunk_add_list(manifest, "threads", model_thread_count(timeline->model), thread_json,
                        (void *)timeline);
    json_chunk_add_list(manifest, "processes", timeline->processes->len, process_json,
                        (void *)timeline);
    json_chunk_add(manifest, "overview", track_json(timeline->overview));
    json_chunk_add(manifest, "cpus", cpus_json(timeline));
    json_chunk_add(manifest, "allCpus", track_json(timeline->all_cpus));
    json_chunk_add(manifest, "gapsAnywhere", track_json(timeline->gaps_anywhere));
    json_chunk_add(manifest, "disks", disks_json(timeline));
    json_chunk_add(manifest, "interrupts", interrupts_json(timeline));
    json_chunk_add_list(manifest, "sources", timeline->names.names->len, name_json,
                        timeline->names.names);
    json_chunk_add_list(manifest, "sites", wait_site_count(trace->resources), site_json,
                        trace->resources);
}

static StackId without_tracer(const StackTable *stacks, StackId stack)
{
    for (int skipped = 0; skipped < MAX_TRACER_FRAMES && stack_caller(stacks, stack); skipped++) {
        Frame frame = stack_frame(stacks, stack);
        if (!frame_is_tracer(&frame))
            break;
        stack = stack_caller(stacks, stack);
    }
    return stack;
}

static const char *line_of(const Frame *frame)
{
    return frame->file && frame->line ? intern_printf("%s:%u", frame->file, frame->line)
                                      : frame->file;
}

/* Fields that do not apply are left out, since there may be a million frames. */
static json_t *frame_json(void *data, uint32_t id)
{
    const Timeline *timeline = data;
    const StackTable *stacks = model_trace(timeline->model)->stacks;
    if (!id)
        return json_pack("{ss si}", "name", "", "caller", 0);
    StackId shown = without_tracer(stacks, id);
    Frame frame = stack_frame(stacks, shown);
    const char *name = printable(frame_name(&frame, false));
    const char *shorter = short_name(name);
    StackId own = timeline->wakeups->wait_stacks[id] ? stack_own_frame(stacks, id) : 0;
    return json_pack("{ss sI so* ss* ss* so*}", "name", name, "caller",
                     (json_int_t)stack_caller(stacks, shown), "kernel",
                     frame.kernel ? json_true() : NULL, "short", shorter == name ? NULL : shorter,
                     "line", frame.file ? printable(line_of(&frame)) : NULL, "own",
                     own ? json_integer(own) : NULL);
}

GBytes *stacks_chunk(const Timeline *timeline)
{
    JsonChunk *chunk = json_chunk_new();
    json_chunk_add_list(chunk, "frames", stack_count(model_trace(timeline->model)->stacks),
                        frame_json, (void *)timeline);
    return json_chunk_finish(chunk);
}
