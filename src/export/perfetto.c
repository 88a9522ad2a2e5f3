#include "export/perfetto.h"

#include "export/perfetto_sched.h"
#include "present/escape.h"
#include "present/name_words.h"

#include <string.h>

enum { PERFETTO_MAX_CPUS = 1024 };
enum { CAUSES_TRACK = 1, FIRST_SLICE_TRACK = EXPORTED_LOSS_TRACK + NO_CPU + 1 };

/* Perfetto reads prev_state by the kernel's release, and we write it as Linux does since 4.14. */
static void write_system_info(Packets *packets, const Trace *trace)
{
    const char *kernel = trace->kernel ? printable(trace->kernel) : "";
    bool is_recent = g_ascii_isdigit(*kernel) && strverscmp(kernel, "4.15") >= 0;
    GString *out = packet_begin(packets, PACKET_SYSTEM_INFO, -1);
    size_t utsname = proto_begin(out, INFO_UTSNAME);
    proto_string(out, UTSNAME_SYSNAME, "Linux");
    proto_string(out, UTSNAME_VERSION, EXPORTED_BY WHYWAIT_VERSION);
    proto_string(out, UTSNAME_RELEASE, is_recent ? kernel : EXPORTED_RELEASE);
    proto_end(out, utsname);
    packet_end(packets);
}

static void write_nameless_symbol(Packets *packets)
{
    GString *out = packet_begin(packets, PACKET_INTERNED_DATA, -1);
    size_t symbol = proto_begin(out, INTERNED_KERNEL_SYMBOL);
    proto_varint(out, INTERNED_ID, NAMELESS_SYMBOL);
    proto_string(out, INTERNED_TEXT, "");
    proto_end(out, symbol);
    packet_end(packets);
}

static void put_clock(GString *out, int id, uint64_t time)
{
    size_t clock = proto_begin(out, SNAPSHOT_CLOCK);
    proto_varint(out, CLOCK_ID, (uint64_t)id);
    proto_varint(out, CLOCK_TIMESTAMP, time);
    proto_end(out, clock);
}

static void write_wall_clock(Packets *packets, const Trace *trace, int64_t time)
{
    GString *out = packet_begin(packets, PACKET_CLOCK_SNAPSHOT, -1);
    put_clock(out, BOOT_CLOCK, (uint64_t)time);
    put_clock(out, WALL_CLOCK, (uint64_t)time + (uint64_t)trace->wall_clock_offset);
    packet_end(packets);
}

static void write_membership(Packets *packets, const Model *model, const Thread *thread,
                             int32_t tid)
{
    const char *name = printable(thread->name);
    GString *out = packet_begin(packets, PACKET_PROCESS_TREE, thread->start);
    if (tid == thread->pid) {
        int32_t parent = thread->parent == NO_THREAD ? 0 : model_thread(model, thread->parent)->pid;
        size_t process = proto_begin(out, TREE_PROCESS);
        proto_varint(out, PROCESS_PID, (uint64_t)thread->pid);
        proto_varint(out, PROCESS_PARENT, (uint64_t)MAX(parent, 0));
        proto_string(out, PROCESS_COMMAND,
                     thread->process_name ? printable(thread->process_name) : name);
        proto_end(out, process);
    }
    size_t member = proto_begin(out, TREE_THREAD);
    proto_varint(out, THREAD_TID, (uint64_t)tid);
    proto_string(out, THREAD_NAME, name);
    proto_varint(out, THREAD_PID, (uint64_t)thread->pid);
    proto_end(out, member);
    packet_end(packets);
}

static void write_track(Packets *packets, uint64_t track, const char *name)
{
    GString *out = packet_begin(packets, PACKET_TRACK_DESCRIPTOR, -1);
    proto_varint(out, TRACK_UUID, track);
    proto_string(out, TRACK_NAME, name);
    packet_end(packets);
}

static GString *begin_track_event(Packets *packets, uint64_t track, int64_t time, int type)
{
    GString *out = packet_begin(packets, PACKET_TRACK_EVENT, time);
    proto_varint(out, SLICE_TYPE, (uint64_t)type);
    proto_varint(out, SLICE_TRACK, track);
    return out;
}

static void write_slice(Packets *packets, uint64_t track, Span span, const char *name, int32_t tid)
{
    GString *out = begin_track_event(packets, track, span.start, SLICE_BEGIN);
    proto_string(out, SLICE_NAME, name);
    if (tid != NO_TID) {
        size_t argument = proto_begin(out, SLICE_ARGUMENT);
        proto_string(out, ARGUMENT_NAME, "tid");
        proto_varint(out, ARGUMENT_INT, (uint64_t)tid);
        proto_end(out, argument);
    }
    packet_end(packets);
    begin_track_event(packets, track, span.end, SLICE_END);
    packet_end(packets);
}

static void write_causes(Packets *packets, const Session *session, const Focus *focus)
{
    const Model *model = session->model;
    g_autoptr(Blame) blame = session_blame(session, focus, WITH_STEPS);
    g_autofree char *title = g_strdup_printf("whywait: causes of %s", printable(focus->name));
    write_track(packets, CAUSES_TRACK, title);
    g_autoptr(GPtrArray) names = g_ptr_array_new_with_free_func(g_free);
    for (guint id = 0; id < blame->causes_by_id->len; id++) {
        const BlamedCause *cause = blame->causes_by_id->pdata[id];
        g_ptr_array_add(
            names, g_strdup_printf("%s: %s", cause_kind_name(cause->kind), printable(cause->name)));
    }
    bool has_sites = g_hash_table_contains(model_trace(model)->facts, FACT_WAIT_SITES);
    g_autofree const char **sites =
        g_new0(const char *, MAX(wait_site_count(model_trace(model)->resources), 1));
    for (guint i = 0; i < blame->steps->len && !packets->failed; i++) {
        const BlameStep *step = &g_array_index(blame->steps, BlameStep, i);
        if (has_sites && step->site && !sites[step->site])
            sites[step->site] = site_in_words(blame->graph, step->site);
        const char *site = sites[step->site];
        g_autofree char *name =
            site ? g_strdup_printf("%s, %s %s", (char *)names->pdata[step->cause],
                                   step->passed_through ? "behind" : "for", printable(site))
                 : NULL;
        write_slice(packets, CAUSES_TRACK, (Span){step->start, step->end},
                    name ? name : names->pdata[step->cause],
                    step->thread == NO_THREAD ? NO_TID : model_thread(model, step->thread)->tid);
    }
}

/* Perfetto draws a thread's last state on through a loss, so the losses get tracks of their own. */
static void write_losses(Packets *packets, const Session *session)
{
    g_autoptr(GHashTable) cpus = g_hash_table_new(NULL, NULL);
    const GArray *gaps = history_gaps(session->history);
    Span span = model_span(session->model);
    for (guint i = 0; i < gaps->len; i++) {
        const Gap *gap = &g_array_index(gaps, Gap, i);
        uint64_t track = EXPORTED_LOSS_TRACK + gap->cpu;
        if (g_hash_table_add(cpus, GUINT_TO_POINTER(track))) {
            g_autofree char *name = g_strdup_printf("whywait: lost events on CPU %u", gap->cpu);
            write_track(packets, track, gap->cpu == NO_CPU ? "whywait: lost events" : name);
        }
        write_slice(packets, track, (Span){CLAMP(gap->start, span.start, gap->end), gap->end},
                    "lost events", NO_TID);
    }
}

static void write_slice_tracks(Packets *packets, const GPtrArray *tracks)
{
    for (guint i = 0; i < tracks->len; i++) {
        const SliceTrack *track = tracks->pdata[i];
        g_autofree char *title = g_strconcat("whywait: ", printable(track->name), NULL);
        if (track->slices->len)
            write_track(packets, FIRST_SLICE_TRACK + i, title);
        for (guint j = 0; j < track->slices->len && !packets->failed; j++) {
            const TrackSlice *slice = &g_array_index(track->slices, TrackSlice, j);
            write_slice(packets, FIRST_SLICE_TRACK + i, slice->span, printable(slice->name),
                        NO_TID);
        }
    }
}

bool write_perfetto(FILE *out, const Session *session, const TaskFacts *facts, SliceTracks *tracks,
                    const Focus *focus, GError **error)
{
    const Model *model = session->model;
    const Trace *trace = model_trace(model);
    if (trace->cpus == 0)
        return fail(error, "the trace does not say on which CPU anything ran, and Perfetto needs "
                           "that: record with 'perf record --sample-cpu', or export csv");
    if (trace->cpus > PERFETTO_MAX_CPUS)
        return fail(error, "the trace has %u CPUs, and Perfetto takes at most %d", trace->cpus,
                    PERFETTO_MAX_CPUS);
    g_autoptr(GString) buffer = g_string_new(NULL);
    Packets packets = {out, buffer};
    write_system_info(&packets, trace);
    write_nameless_symbol(&packets);
    if (trace->has_wall_clock)
        write_wall_clock(&packets, trace, model_span(model).start);
    for (ThreadId id = 0; id < model_thread_count(model); id++) {
        const Thread *thread = model_thread(model, id);
        if (history_count(session->history, id) && thread->pid > 0)
            write_membership(&packets, model, thread,
                             task_fact_at(facts, thread, thread->start).tid);
    }
    write_perfetto_sched(&packets, session, facts);
    if (focus)
        write_causes(&packets, session, focus);
    write_losses(&packets, session);
    write_slice_tracks(&packets, slice_tracks_finish(tracks));
    packets_flush(&packets);
    return true;
}
