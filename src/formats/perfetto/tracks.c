/* The names of processes and threads, and the slices on their tracks. */
#include "formats/perfetto/reader.h"

enum { MAX_TRACK_DEPTH = 16, MAX_COMMAND = 4096 };

typedef struct {
    uint64_t parent;
    int32_t pid, tid; /* 0 if it does not say */
} Track;

static Event *add_info(Reader *reader, const Packet *packet, uint64_t tid, uint64_t pid)
{
    Event info = {.time = MAX(packet->time, 0),
                  .kind = EVENT_THREAD_INFO,
                  .tid = tid_from(tid),
                  .tgid = tid_from(pid),
                  .cpu = NO_CPU};
    g_array_append_val(reader->events, info);
    return &g_array_index(reader->events, Event, reader->events->len - 1);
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

void take_process_tree(Reader *reader, const Packet *packet)
{
    Cursor tree = packet->content;
    for (WireField entry; wire_next(&tree, &entry);) {
        if (entry.number == TREE_PROCESS) {
            uint64_t pid = wire_number(entry.bytes, PROCESS_PID);
            name_process(add_info(reader, packet, pid, pid), entry.bytes, PROCESS_COMMAND, NULL);
        } else if (entry.number == TREE_THREAD) {
            add_info(reader, packet, wire_number(entry.bytes, THREAD_TID),
                     wire_number(entry.bytes, THREAD_PID))
                ->info.name = wire_string(entry.bytes, THREAD_NAME);
        }
    }
}

void take_track_descriptor(Reader *reader, const Packet *packet)
{
    WireField thread = wire_field(packet->content, TRACK_THREAD);
    WireField process = wire_field(packet->content, TRACK_PROCESS);
    Track track = {wire_number(packet->content, TRACK_PARENT)};
    if (thread.number) {
        Event *info = add_info(reader, packet, wire_number(thread.bytes, DESCRIBED_TID),
                               wire_number(thread.bytes, DESCRIBED_PID));
        info->info.name = wire_string(thread.bytes, DESCRIBED_THREAD_NAME);
        track.tid = info->tid;
    } else if (process.number) {
        uint64_t pid = wire_number(process.bytes, DESCRIBED_PID);
        name_process(add_info(reader, packet, pid, pid), process.bytes, DESCRIBED_COMMAND,
                     wire_string(process.bytes, DESCRIBED_PROCESS_NAME));
        track.pid = tid_from(pid);
    }
    g_hash_table_insert(reader->tracks, GSIZE_TO_POINTER(wire_number(packet->content, TRACK_UUID)),
                        g_memdup2(&track, sizeof track));
}

static const Track *track_of(const Reader *reader, uint64_t uuid)
{
    return uuid ? g_hash_table_lookup(reader->tracks, GSIZE_TO_POINTER(uuid)) : NULL;
}

/* Until resolve_track(), a slice has its track's uuid, and the tid of its writer or 0. */
static Event slice_event(const Reader *reader, const Sequence *sequence, int64_t time,
                         uint64_t track)
{
    const Track *own = track_of(reader, sequence->track);
    return (Event){.time = time,
                   .kind = EVENT_MARKER,
                   .tid = own ? own->tid : 0,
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
    if (track && track->tid > 0)
        event->marker.track = 0;
    else
        event->marker.asynchronous = true;
    for (int depth = 0; track && depth < MAX_TRACK_DEPTH; depth++) {
        if (track->tid > 0 || (track->pid > 0 && event->tid <= 0))
            event->tid = track->tid > 0 ? track->tid : track->pid;
        track = track->tid > 0 ? NULL : track_of(reader, track->parent);
    }
    return event->tid > 0;
}
