/* The names of processes and threads, and the slices on their tracks. */
#include "formats/perfetto/reader.h"

enum { MAX_TRACK_DEPTH = 16, MAX_COMMAND = 4096 };

typedef struct {
    uint64_t parent;
    int32_t number;     /* its place among all tracks, from 1 */
    int32_t pid, tid;   /* 0 if it does not say; a tid is NO_TID if it cannot be told */
    int32_t writer_pid; /* as in Packet */
    bool sandboxed;     /* Chrome says that its tid is that of a pid namespace */
    Event info;         /* the name of its thread or process */
} Track;

static Event info_event(const Packet *packet, uint64_t tid, uint64_t pid)
{
    return (Event){.time = MAX(packet->time, 0),
                   .kind = EVENT_THREAD_INFO,
                   .tid = tid_from(tid),
                   .tgid = tid_from(pid),
                   .cpu = NO_CPU};
}

/* A program that rewrites its command line leaves it as one argument, with spaces. */
static void name_process(Event *info, Cursor process, uint32_t arguments, const char *name)
{
    g_autoptr(GString) command = g_string_new(NULL);
    size_t first_length = 0;
    int count = 0;
    for (WireField word; command->len < MAX_COMMAND && wire_find(&process, arguments, &word);
         count++) {
        g_string_append(command, count ? " " : "");
        if (cursor_left(&word.bytes))
            g_string_append_len(command, (const char *)word.bytes.at,
                                (gssize)MIN(cursor_left(&word.bytes), MAX_COMMAND));
        first_length = count ? first_length : command->len;
    }
    if (count == 1 && command->str[0] == '/')
        first_length = strcspn(command->str, " ");
    if (!name && first_length)
        name = intern(command->str, first_length);
    info->info.process_name = name;
    if (command->len > first_length)
        info->info.command = intern_string(command->str);
    if (name && !info->info.name)
        info->info.name = name[0] == '/' ? intern_string(strrchr(name, '/') + 1) : name;
}

static void *inner_key(int32_t pid, int32_t inner_tid)
{
    return GSIZE_TO_POINTER((uint64_t)pid << 32 | (uint32_t)inner_tid);
}

/* The list has a tid for each nested pid namespace, and a thread knows itself by the last. */
static void note_inner_tid(Reader *reader, const Event *info, WireList tids)
{
    uint64_t inner = 0;
    for (uint64_t tid; wire_list_next(&tids, &tid);)
        inner = tid;
    if (inner)
        g_hash_table_insert(reader->outer_tids, inner_key(info->tgid, tid_from(inner)),
                            GINT_TO_POINTER(info->tid));
}

void take_process_tree(Reader *reader, const Packet *packet)
{
    Cursor tree = packet->content;
    for (WireField entry; wire_next(&tree, &entry);) {
        Event info;
        if (entry.number == TREE_PROCESS) {
            uint64_t pid = wire_number(entry.bytes, PROCESS_PID);
            info = info_event(packet, pid, pid);
            name_process(&info, entry.bytes, PROCESS_COMMAND, NULL);
            note_inner_tid(reader, &info, (WireList){entry.bytes, PROCESS_INNER_PIDS});
        } else if (entry.number == TREE_THREAD) {
            info = info_event(packet, wire_number(entry.bytes, THREAD_TID),
                              wire_number(entry.bytes, THREAD_PID));
            info.info.name = wire_string(entry.bytes, THREAD_NAME);
            note_inner_tid(reader, &info, (WireList){entry.bytes, THREAD_INNER_TIDS});
        } else {
            continue;
        }
        g_array_append_val(reader->events, info);
    }
}

static Track *track_of(const Reader *reader, uint64_t uuid)
{
    return uuid ? g_hash_table_lookup(reader->tracks_by_uuid, GSIZE_TO_POINTER(uuid)) : NULL;
}

/* A track is described again and again, not always with its name. */
void take_track_descriptor(Reader *reader, const Packet *packet)
{
    uint64_t uuid = wire_number(packet->content, TRACK_UUID);
    Track *track = track_of(reader, uuid);
    if (!track) {
        track = g_new0(Track, 1);
        g_ptr_array_add(reader->tracks, track);
        track->number = (int32_t)reader->tracks->len;
        g_hash_table_insert(reader->tracks_by_uuid, GSIZE_TO_POINTER(uuid), track);
    }
    track->parent = wire_number(packet->content, TRACK_PARENT);
    track->writer_pid = packet->writer_pid;
    track->sandboxed |=
        wire_number(wire_bytes(packet->content, TRACK_CHROME_THREAD), CHROME_TID_IS_SANDBOXED) != 0;
    WireField thread = wire_field(packet->content, TRACK_THREAD);
    WireField process = wire_field(packet->content, TRACK_PROCESS);
    Event info = {0};
    if (thread.number) {
        info = info_event(packet, wire_number(thread.bytes, DESCRIBED_TID),
                          wire_number(thread.bytes, DESCRIBED_PID));
        info.info.name = wire_string(thread.bytes, DESCRIBED_THREAD_NAME);
        track->tid = info.tid;
    } else if (process.number) {
        uint64_t pid = wire_number(process.bytes, DESCRIBED_PID);
        info = info_event(packet, pid, pid);
        name_process(&info, process.bytes, DESCRIBED_COMMAND,
                     wire_string(process.bytes, DESCRIBED_PROCESS_NAME));
        track->pid = info.tid;
    }
    if (info.info.name || !track->info.info.name)
        track->info = info;
}

static int32_t outer_tid(const Reader *reader, int32_t pid, int32_t inner_tid)
{
    return GPOINTER_TO_INT(g_hash_table_lookup(reader->outer_tids, inner_key(pid, inner_tid)));
}

/* A program in a pid namespace, such as a sandbox, describes itself by ids that are another task's
 * in the kernel's events. False if it did so and no process tree gives the true one. */
static bool leave_namespace(const Reader *reader, Track *track)
{
    Event *info = &track->info;
    int32_t pid = track->writer_pid ? track->writer_pid : info->tgid;
    bool inner_pid = info->tgid != pid && outer_tid(reader, pid, info->tgid) == pid;
    int32_t outer = outer_tid(reader, pid, info->tid);
    if (!outer && !inner_pid && !track->sandboxed)
        return true;
    info->tgid = pid;
    info->tid = *(track->tid ? &track->tid : &track->pid) = outer ? outer : NO_TID;
    return outer != 0;
}

void settle_tracks(Reader *reader)
{
    guint unplaced = 0;
    for (guint i = 0; i < reader->tracks->len; i++) {
        Track *track = reader->tracks->pdata[i];
        if (track->info.kind != EVENT_THREAD_INFO)
            continue;
        if (leave_namespace(reader, track))
            g_array_append_val(reader->events, track->info);
        else
            unplaced++;
    }
    if (unplaced && reader->bundles->len)
        trace_warn(reader->trace,
                   "the spans of %u thread%s in a sandbox are left out: record linux.process_stats "
                   "too, which gives their true tids",
                   unplaced, unplaced == 1 ? "" : "s");
}

/* Until resolve_track(), a slice has its track's uuid, and as its tid the number of its writer's
 * own track, or 0. */
static Event slice_event(const Reader *reader, const Sequence *sequence, int64_t time,
                         uint64_t track)
{
    const Track *own = track_of(reader, sequence->track);
    return (Event){.time = time,
                   .kind = EVENT_MARKER,
                   .tid = own ? own->number : 0,
                   .cpu = NO_CPU,
                   .marker.track = track};
}

/* Of our own export's slices only the losses tell the model anything. A loss reaches back to the
 * last event of its CPU, so one that does nothing marks its start. */
static void take_exported_slice(Reader *reader, int64_t time, uint64_t track, bool begins)
{
    uint64_t cpu = track - EXPORTED_LOSS_TRACK;
    Event event = {.time = begins ? time : MAX(time - 1, 0),
                   .kind = begins ? EVENT_MARKER : EVENT_LOST,
                   .tid = NO_TID,
                   .cpu = cpu};
    if (cpu < MAX_CPUS || cpu == NO_CPU)
        g_array_append_val(reader->events, event);
}

void take_track_event(Reader *reader, const Packet *packet)
{
    const Sequence *sequence = packet->sequence;
    Event event = slice_event(reader, sequence, packet->time, sequence->track);
    uint64_t type = 0;
    Cursor content = packet->content;
    for (WireField field; wire_next(&content, &field);) {
        if (field.number == SLICE_TYPE)
            type = field.value;
        else if (field.number == SLICE_TRACK)
            event.marker.track = field.value;
        else if (field.number == SLICE_NAME)
            event.marker.name = wire_intern(field.bytes);
        else if (field.number == SLICE_NAME_ID)
            event.marker.name = interned_in(sequence, IDS_EVENT_NAMES, field.value);
    }
    reader->track_events++;
    if ((type != SLICE_BEGIN && type != SLICE_END) || packet->time == NO_TIME)
        return;
    if (reader->exported) {
        take_exported_slice(reader, packet->time, event.marker.track, type == SLICE_BEGIN);
        return;
    }
    event.marker.begins = type == SLICE_BEGIN;
    if (!event.marker.name && event.marker.begins)
        event.marker.name = intern_string("<unnamed>");
    g_array_append_val(reader->events, event);
}

void abandon_slices(Reader *reader, const Sequence *sequence)
{
    Event event = slice_event(reader, sequence, sequence->latest, sequence->track);
    event.marker.abandons = true;
    if (sequence->track)
        g_array_append_val(reader->events, event);
}

/* A slice on a process's track, or on one of no process, goes to the thread that wrote it. */
bool resolve_track(const Reader *reader, Event *event)
{
    const Track *track = track_of(reader, event->marker.track);
    event->tid = event->tid > 0 ? ((const Track *)reader->tracks->pdata[event->tid - 1])->tid : 0;
    if (track && track->tid)
        event->marker.track = 0;
    else
        event->marker.asynchronous = true;
    for (int depth = 0; track && depth < MAX_TRACK_DEPTH; depth++) {
        if (track->tid || (track->pid > 0 && event->tid == 0))
            event->tid = track->tid ? track->tid : track->pid;
        track = track->tid ? NULL : track_of(reader, track->parent);
    }
    return event->tid > 0;
}
