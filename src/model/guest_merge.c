#include "model/guest_merge.h"

#include "base/intern.h"
#include "model/task_table.h"

enum { MINOR_BITS = 20 };

typedef struct {
    const Trace *trace;
    GArray *events;
    guint next;
    Span spares; /* the tids of its threads lie in this range */
} Source;

struct GuestMerge {
    Model *model;
    const Model *host;
    GArray *sources; /* Source */
    uint32_t cpus;
    /* The model knows a guest's thread by a tid that the host does not use. */
    int32_t last_spare;
    GHashTable *disks;               /* a guest's disk's name -> its number in the joined trace */
    GHashTable *spare_of, *shown_as; /* from the id that is shown to the spare one, and back */
};

GuestMerge *guest_merge_new(Model *model, const Model *host)
{
    GuestMerge *merge = g_new(GuestMerge, 1);
    *merge = (GuestMerge){model,
                          host,
                          g_array_new(false, false, sizeof(Source)),
                          model_trace(host)->cpus,
                          MAX_TID + 1,
                          g_hash_table_new(NULL, NULL),
                          g_hash_table_new(NULL, NULL),
                          g_hash_table_new(NULL, NULL)};
    return merge;
}

void guest_merge_free(GuestMerge *merge)
{
    g_array_unref(merge->sources);
    g_hash_table_unref(merge->disks);
    g_hash_table_unref(merge->spare_of);
    g_hash_table_unref(merge->shown_as);
    g_free(merge);
}

static void move_tid(GuestMerge *merge, int32_t *tid)
{
    if (!tid_is_valid(*tid))
        return;
    void *shown = GINT_TO_POINTER((int32_t)merge->sources->len * GUEST_TID_BASE + *tid);
    if ((*tid = GPOINTER_TO_INT(g_hash_table_lookup(merge->spare_of, shown))))
        return;
    do
        *tid = --merge->last_spare;
    while (model_find_thread(merge->host, *tid) != NO_THREAD);
    g_hash_table_insert(merge->spare_of, shown, GINT_TO_POINTER(*tid));
    g_hash_table_insert(merge->shown_as, GINT_TO_POINTER(*tid), shown);
}

static void move_cpu(const Guest *guest, uint16_t *cpu)
{
    *cpu = *cpu < guest->vcpu_tids->len ? *cpu + guest->first_cpu : NO_CPU;
}

/* Tracepoints give only a disk's number. virtio-blk takes a dynamic major and 16 minors a disk. */
static const char *disk_name(const Trace *trace, uint32_t device)
{
    enum { FIRST_DYNAMIC = 234, LAST_DYNAMIC = 254, MINORS = 16, LETTERS = 26 };
    const char *name = trace_device_name(trace, device);
    uint32_t major = device >> MINOR_BITS, minor = device & ((1U << MINOR_BITS) - 1);
    if (g_hash_table_contains(trace->device_names, GUINT_TO_POINTER(device)) ||
        major < FIRST_DYNAMIC || major > LAST_DYNAMIC || minor % MINORS ||
        minor / MINORS >= LETTERS)
        return name;
    return intern_printf("%s (probably vd%c)", name, 'a' + minor / MINORS);
}

/* A guest's first disk often has the same number as one of its host's. */
static void move_disk(GuestMerge *merge, const Guest *guest, const Trace *trace, uint32_t *device)
{
    void *name = (void *)name_in_guest(guest, disk_name(trace, *device));
    if ((*device = GPOINTER_TO_UINT(g_hash_table_lookup(merge->disks, name))))
        return;
    *device = (uint32_t)GUEST_DISK_MAJOR << MINOR_BITS | g_hash_table_size(merge->disks);
    g_hash_table_insert(merge->disks, name, GUINT_TO_POINTER(*device));
    g_hash_table_insert(model_trace(merge->model)->device_names, GUINT_TO_POINTER(*device), name);
}

/* False for an event that says nothing of the guest's own threads' waits. */
static bool move_event(GuestMerge *merge, const Guest *guest, const Trace *trace, Event *event)
{
    move_cpu(guest, &event->cpu);
    move_tid(merge, &event->tid);
    move_tid(merge, &event->tgid);
    switch (event->kind) {
    case EVENT_SWITCH:
        move_tid(merge, &event->change.prev_tid);
        move_tid(merge, &event->change.next_tid);
        return true;
    case EVENT_WAKING:
    case EVENT_WAKEUP:
    case EVENT_WAKEUP_NEW:
    case EVENT_MIGRATE:
        move_tid(merge, &event->wake.tid);
        move_cpu(guest, &event->wake.target_cpu);
        if (event->wake.cause == WAKE_DISK && event->wake.source)
            event->wake.source = name_in_guest(guest, event->wake.source);
        return true;
    case EVENT_BLOCK_ISSUE:
    case EVENT_BLOCK_COMPLETE:
        move_disk(merge, guest, trace, &event->block.device);
        return true;
    case EVENT_FORK:
        move_tid(merge, &event->fork.tid);
        return true;
    case EVENT_EXEC:
        move_tid(merge, &event->exec.tid);
        move_tid(merge, &event->exec.old_tid);
        return true;
    case EVENT_EXIT:
        move_tid(merge, &event->task.tid);
        return true;
    case EVENT_RENAME:
        move_tid(merge, &event->rename.tid);
        return true;
    case EVENT_THREAD_INFO:
        event->info.target = false;
        event->info.affinity = NULL;
        return true;
    case EVENT_SWITCH_OUT:
    case EVENT_SWITCH_IN:
    case EVENT_ASLEEP:
    case EVENT_IRQ_ENTRY:
    case EVENT_IRQ_EXIT:
    case EVENT_SAMPLE:
    case EVENT_LOST:
    case EVENT_WAIT_SITE:
        return true;
    default:
        return false;
    }
}

bool guest_merge_add(GuestMerge *merge, Guest guest, const Trace *trace, GArray *events)
{
    guest.first_cpu = (uint16_t)MIN(merge->cpus, MAX_CPUS);
    merge->cpus += guest.vcpu_tids->len;
    g_array_append_val(model_trace(merge->model)->guests, guest);
    g_array_append_val(merge->sources, ((Source){trace, events, .spares.end = merge->last_spare}));
    /* What came before the host's trace still tells the state in which that finds the guest. */
    int64_t time = model_trace_span(merge->host).start;
    guint kept = 0;
    for (guint i = 0; i < events->len; i++) {
        Event event = g_array_index(events, Event, i);
        if (event.kind == EVENT_SAMPLE && event.time < time)
            continue;
        event.time = time = event.kind == EVENT_THREAD_INFO ? time : MAX(time, event.time);
        if (move_event(merge, &guest, trace, &event))
            g_array_index(events, Event, kept++) = event;
    }
    g_array_set_size(events, kept);
    g_array_index(merge->sources, Source, merge->sources->len - 1).spares.start = merge->last_spare;
    return merge->cpus <= MAX_CPUS && merge->last_spare > 0;
}

/* The source whose next event comes first, if that is before `time`. */
static Source *source_before(const GuestMerge *merge, int64_t time)
{
    Source *first = NULL;
    for (guint i = 0; i < merge->sources->len; i++) {
        Source *source = &g_array_index(merge->sources, Source, i);
        if (source->next < source->events->len &&
            g_array_index(source->events, Event, source->next).time < time) {
            first = source;
            time = g_array_index(source->events, Event, source->next).time;
        }
    }
    return first;
}

/* Nothing is known of a guest's threads once its trace has ended. */
static void end_threads(const GuestMerge *merge, const Source *source)
{
    for (int64_t tid = source->spares.start; tid < source->spares.end; tid++) {
        if (g_hash_table_contains(merge->shown_as, GINT_TO_POINTER(tid)))
            model_stop_following(merge->model, (int32_t)tid);
    }
}

static void take(void *data, const Event *events, size_t count)
{
    const GuestMerge *merge = data;
    EventSink sink = model_sink(merge->model);
    for (const Event *event = events; event < events + count; event++) {
        Source *source;
        while (event->kind != EVENT_THREAD_INFO && (source = source_before(merge, event->time))) {
            Event next = g_array_index(source->events, Event, source->next++);
            if (next.kind == EVENT_SAMPLE)
                next.sample.source = trace_sample_source(
                    model_trace(merge->model),
                    g_array_index(source->trace->sample_sources, SampleSource, next.sample.source));
            sink.take(sink.data, &next, 1);
            if (source->next == source->events->len)
                end_threads(merge, source);
        }
        sink.take(sink.data, event, 1);
    }
}

EventSink guest_merge_sink(GuestMerge *merge)
{
    return (EventSink){take, merge};
}

static int32_t shown_id(const GuestMerge *merge, int32_t id)
{
    void *shown = g_hash_table_lookup(merge->shown_as, GINT_TO_POINTER(id));
    return shown ? GPOINTER_TO_INT(shown) : id;
}

void guest_merge_finish(GuestMerge *merge)
{
    for (ThreadId id = 0; id < model_thread_count(merge->model); id++) {
        Thread *thread = (Thread *)model_thread(merge->model, id);
        thread->tid = shown_id(merge, thread->tid);
        thread->pid = shown_id(merge, thread->pid);
        const Guest *guest = trace_guest_of(model_trace(merge->model), thread->tid);
        if (guest && (thread->pid == NO_TID || thread->pid == thread->tid))
            thread->process_name = name_in_guest(guest, thread->name);
    }
}
