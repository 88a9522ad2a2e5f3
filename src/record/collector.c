#include "record/collector.h"

#include "base/units.h"

#include <bpf/libbpf.h>
#include <errno.h>
#include <stdatomic.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <sys/resource.h>
#include <unistd.h>

enum {
    FIRST_POLL_MS = 8,
    POLL_MS = 50,
    MAX_QUEUED_BYTES = 24 << 20, /* beyond this the rings are left to overflow, which is counted */
    BACKLOG_BYTES = 4 << 20,
    URGENT = -15,
};
/* How long after its time a record may reach its buffer. */
#define KERNEL_DELAY (20 * MILLISECOND)
#define EXTRA_DELAY (150 * MILLISECOND)

struct Collector {
    const Probes *probes;
    CpuEvents *cpu_events;
    ExtraSource extra;
    struct ring_buffer *rings;
    RawBatch *batch; /* being filled */
    GAsyncQueue *batches, *pool;
    atomic_size_t queued_bytes;
    int ready, stop; /* eventfds */
    int wake_ups;    /* an epoll of the rings and `stop` */
    GThread *thread;
    id_t taker; /* the thread that takes the batches */
    int takers_priority;
    bool taker_is_urgent;
};

static int take_record(void *data, void *record, size_t size)
{
    raw_batch_add(((Collector *)data)->batch, record, size);
    return 0;
}

static void take_extra(void *data, const Event *events, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        RawExtra extra = {{.time = (uint64_t)events[i].time, .kind = RAW_EXTRA}, events[i]};
        raw_batch_add(((Collector *)data)->batch, &extra.event, sizeof extra);
    }
}

static void collect(Collector *collector, int64_t complete_until)
{
    /* In this order, what describes an event is never in a later batch than the event. */
    cpu_buffers_collect(probes_cpu_buffers(collector->probes), collector->batch);
    ring_buffer__consume(collector->rings);
    if (collector->cpu_events)
        cpu_events_collect(collector->cpu_events, collector->batch);
    if (collector->extra.source) {
        int64_t reached = collector->extra.source->poll(collector->extra.state,
                                                        (EventSink){take_extra, collector});
        complete_until = MIN(complete_until, reached);
    }
    collector->batch->complete_until = complete_until;
    collector->queued_bytes += raw_batch_bytes(collector->batch);
    g_async_queue_push(collector->batches, collector->batch);
    collector->batch = raw_batch_new(collector->pool);
    eventfd_write(collector->ready, 1);
}

/* Beside a hundred compilers it would get a hundredth of a CPU, and their stacks would be cut. */
static void hurry_taker(Collector *collector)
{
    bool urgent = collector->queued_bytes > (collector->taker_is_urgent ? 0 : BACKLOG_BYTES);
    if (urgent != collector->taker_is_urgent)
        setpriority(PRIO_PROCESS, collector->taker,
                    urgent ? MIN(URGENT, collector->takers_priority) : collector->takers_priority);
    collector->taker_is_urgent = urgent;
}

/* The rings are readable whenever they hold anything, so only their wake-ups are waited for. */
static void *keep_collecting(void *data)
{
    Collector *collector = data;
    setpriority(PRIO_PROCESS, (id_t)gettid(), URGENT);
    int64_t delay = collector->extra.source ? EXTRA_DELAY : KERNEL_DELAY;
    struct epoll_event woken = {0};
    /* A JVM's code can be named only while it lives, and a short one lives 50 ms. */
    for (int ms = FIRST_POLL_MS;
         epoll_wait(collector->wake_ups, &woken, 1, ms) <= 0 || !woken.data.u32;
         ms = MIN(ms + 1, POLL_MS)) {
        hurry_taker(collector);
        if (collector->queued_bytes < MAX_QUEUED_BYTES)
            collect(collector, probes_now(collector->probes) - delay);
    }
    return NULL;
}

static bool watch(const Collector *collector, int fd, bool is_stop)
{
    struct epoll_event event = {EPOLLIN | EPOLLET, {.u32 = is_stop}};
    return epoll_ctl(collector->wake_ups, EPOLL_CTL_ADD, fd, &event) == 0;
}

static bool open_rings(Collector *collector)
{
    const GArray *rings = probes_rings(collector->probes);
    for (guint i = 0; i < rings->len; i++) {
        int ring = g_array_index(rings, int, i);
        if (i == 0)
            collector->rings = ring_buffer__new(ring, take_record, collector, NULL);
        else if (ring_buffer__add(collector->rings, ring, take_record, collector) != 0)
            return false;
        if (!collector->rings || !watch(collector, ring, false))
            return false;
    }
    return true;
}

Collector *collector_start(const Probes *probes, CpuEvents *cpu_events, ExtraSource extra,
                           GError **error)
{
    g_autoptr(Collector) collector = g_new(Collector, 1);
    *collector = (Collector){.probes = probes,
                             .cpu_events = cpu_events,
                             .extra = extra,
                             .taker = (id_t)gettid(),
                             .takers_priority = getpriority(PRIO_PROCESS, 0),
                             .pool = raw_batch_pool_new(),
                             .batches = g_async_queue_new_full((GDestroyNotify)raw_batch_free),
                             .ready = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK),
                             .stop = eventfd(0, EFD_CLOEXEC),
                             .wake_ups = epoll_create1(EPOLL_CLOEXEC)};
    collector->batch = raw_batch_new(collector->pool);
    if (collector->ready < 0 || !watch(collector, collector->stop, true) ||
        !open_rings(collector)) {
        g_set_error(error, WHYWAIT_ERROR, ERROR_FAILED, "cannot read the ring buffers: %s",
                    g_strerror(errno));
        return NULL;
    }
    collector->thread = g_thread_try_new("whywait-collect", keep_collecting, collector, error);
    return collector->thread ? g_steal_pointer(&collector) : NULL;
}

void collector_stop(Collector *collector, Trace *trace)
{
    eventfd_write(collector->stop, 1);
    g_thread_join(g_steal_pointer(&collector->thread));
    setpriority(PRIO_PROCESS, collector->taker, collector->takers_priority);
    const EventSource *source = g_steal_pointer(&collector->extra.source);
    if (source)
        source->stop(collector->extra.state, (EventSink){take_extra, collector}, trace);
    collect(collector, MAX_TIME);
}

void collector_count_losses(const Collector *collector, Quality *quality)
{
    if (collector->extra.source)
        collector->extra.source->count_losses(collector->extra.state, quality);
}

void collector_free(Collector *collector)
{
    ring_buffer__free(collector->rings);
    raw_batch_free(collector->batch);
    g_async_queue_unref(collector->batches);
    g_async_queue_unref(collector->pool);
    close(collector->ready);
    close(collector->stop);
    close(collector->wake_ups);
    g_free(collector);
}

int collector_fd(const Collector *collector)
{
    return collector->ready;
}

RawBatch *collector_take(Collector *collector)
{
    eventfd_read(collector->ready, &(eventfd_t){0});
    RawBatch *batch = g_async_queue_try_pop(collector->batches);
    if (batch)
        collector->queued_bytes -= raw_batch_bytes(batch);
    return batch;
}
