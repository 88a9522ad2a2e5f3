#include "formats/trace_dat/merge.h"

#include "base/units.h"
#include "formats/event_batch.h"
#include "formats/sink_thread.h"
#include "formats/sorter.h"
#include "formats/trace_dat/ring.h"

#include <inttypes.h>

/* One buffer, stopped at its next record that matters. */
typedef struct {
    Ring ring;
    RingRecord record;
    Tracepoint *tracepoint; /* NULL if the record is only there for its time */
    int64_t time;
    bool adjacent; /* no record was passed over on the way here */
    bool started, ended;
    uint16_t cpu;
    uint64_t instance; /* a bit */
} Stream;

/* An event that another instance may yet repeat. */
typedef struct {
    Event event;
    uint64_t instances;
    uint64_t sequence; /* its place among all events */
} Recent;

enum { RECENT_PER_CPU = 4 };

typedef struct {
    const Container *container;
    Tracepoints *tracepoints;
    bool stacks;
    int64_t end; /* of the latest record so far */
    uint64_t undescribed;
    Recent (*recent)[RECENT_PER_CPU]; /* by CPU, latest first; NULL with one instance */
    StackRecord kernel, user;
    EventSink sink;
    SinkThread *thread; /* runs `sink`, until this thread needs the trace's stacks */
    EventBatch batch;
} Merge;

static void stop_thread(Merge *merge)
{
    g_clear_pointer(&merge->thread, sink_thread_free);
    merge->batch.sink = merge->sink;
}

static Tracepoint *count_record(Merge *merge, const RingRecord *record)
{
    Cursor bytes = cursor_over(record->bytes, record->size, merge->tracepoints->swapped);
    Tracepoint *tracepoint = tracepoints_find(merge->tracepoints, cursor_u16(&bytes));
    if (tracepoint)
        tracepoint->count++;
    else
        merge->undescribed++;
    return tracepoint;
}

/* Records that make no event are only counted, which keeps them out of the heap. */
static void advance(Merge *merge, Stream *stream)
{
    for (stream->adjacent = true; ring_next(&stream->ring, &stream->record);
         stream->adjacent = false) {
        uint64_t time = clock_time(&merge->container->clock, stream->cpu, stream->record.stamp);
        if (G_UNLIKELY(time > MAX_TIME)) {
            merge->tracepoints->trace->quality.malformed++;
            continue;
        }
        stream->time = (int64_t)time;
        stream->tracepoint = count_record(merge, &stream->record);
        merge->end = MAX(merge->end, stream->time);
        if ((stream->tracepoint && stream->tracepoint->role != TRACEPOINT_COUNTED) ||
            stream->ring.gap || !stream->started)
            return;
    }
    stream->ended = true;
}

static bool take_stack(Merge *merge, Stream *stream, TracepointRole role, const Event *event,
                       StackRecord *stack)
{
    if (stream->ended || !stream->adjacent || stream->ring.gap || !stream->tracepoint ||
        stream->tracepoint->role != role)
        return false;
    bool belongs = tracepoint_decode_stack(merge->tracepoints, stream->tracepoint,
                                           stream->record.bytes, stream->record.size, stack) &&
                   stack->tid == event->tid && stack->context == event->context;
    advance(merge, stream);
    return belongs;
}

/* The kernel writes an event's kernel stack and then its user stack right after it. */
static void attach_stack(Merge *merge, Stream *stream, Event *event)
{
    CallChain chain = {merge->kernel.addresses, merge->user.addresses};
    if (take_stack(merge, stream, TRACEPOINT_KERNEL_STACK, event, &merge->kernel))
        chain.kernel_count = merge->kernel.depth;
    if (take_stack(merge, stream, TRACEPOINT_USER_STACK, event, &merge->user)) {
        chain.user_count = merge->user.depth;
        event->tgid = merge->user.tgid;
    }
    if (!merge->stacks || !(chain.kernel_count || chain.user_count))
        return;
    stop_thread(merge);
    event->stack = symbols_stack(merge->tracepoints->symbols, event->tgid, &chain);
}

static bool says_the_same(const Event *a, const Event *b)
{
    size_t payload = offsetof(Event, change);
    return a->kind == b->kind && a->tid == b->tid &&
           memcmp((const char *)a + payload, (const char *)b + payload, sizeof *a - payload) == 0;
}

/* Each instance that enables a tracepoint writes its own record, one straight after the other. The
 * first stands for all, and takes the stack of a later one if it has none. */
static bool is_repeat(Merge *merge, const Stream *stream, const Event *event)
{
    EventBatch *batch = &merge->batch;
    Recent *recent = merge->recent[stream->cpu];
    for (Recent *first = recent; first < recent + RECENT_PER_CPU; first++) {
        if ((first->instances & stream->instance) || !says_the_same(&first->event, event) ||
            event->time - first->event.time > MILLISECOND)
            continue;
        first->instances |= stream->instance;
        if (event->stack && !first->event.stack && first->sequence >= batch->delivered)
            batch->events[first->sequence - batch->delivered].stack = event->stack;
        return true;
    }
    memmove(recent + 1, recent, (RECENT_PER_CPU - 1) * sizeof *recent);
    *recent = (Recent){*event, stream->instance, batch->delivered + batch->count};
    return false;
}

static void add_mark(Merge *merge, EventKind kind, uint16_t cpu, int64_t time, uint64_t lost)
{
    batch_add(&merge->batch,
              &(Event){.time = time, .tid = NO_TID, .cpu = cpu, .kind = kind, .lost.count = lost});
}

static void take_record(Merge *merge, Stream *stream)
{
    if (G_UNLIKELY(stream->ring.gap)) {
        add_mark(merge, EVENT_LOST, stream->cpu, stream->time, stream->ring.lost_count);
        stream->ring.gap = false;
        stream->ring.lost_count = 0;
    }
    if (G_UNLIKELY(!stream->started)) {
        add_mark(merge, EVENT_OTHER, stream->cpu, stream->time, 0);
        stream->started = true;
    }
    Event *event = batch_next(&merge->batch);
    event->time = stream->time;
    event->cpu = stream->cpu;
    bool decoded =
        stream->tracepoint && tracepoint_decode(merge->tracepoints, stream->tracepoint,
                                                stream->record.bytes, stream->record.size, event);
    advance(merge, stream);
    if (!decoded)
        return;
    if (stream->tracepoint && stream->tracepoint->role > TRACEPOINT_DECODED)
        attach_stack(merge, stream, event);
    if (!merge->recent || !is_repeat(merge, stream, event))
        batch_commit(&merge->batch);
}

static int64_t take_from_stream(void *merge, void *run)
{
    Stream *stream = run;
    take_record(merge, stream);
    return stream->ended ? RUN_ENDED : stream->time;
}

static void take_in_order(Merge *merge, Stream *streams, guint count)
{
    g_autoptr(RunSorter) sorter = run_sorter_new();
    for (guint i = 0; i < count; i++) {
        advance(merge, &streams[i]);
        if (!streams[i].ended)
            run_sorter_add(sorter, &streams[i], streams[i].time, i);
    }
    run_sorter_take_before(sorter, SORTER_END, take_from_stream, merge);
}

/* What a CPU did after its data broke off is unknown, which a last loss tells the model. */
static void close_stream(Merge *merge, const Stream *stream, bool any_event)
{
    Trace *trace = merge->tracepoints->trace;
    const char *damage = page_source_damage(stream->ring.source);
    if (damage) {
        trace->quality.truncated = true;
        trace_warn(trace, "%s; using what comes before", damage);
    } else if (stream->ring.damaged_pages) {
        trace_warn(trace, "%" PRIu64 " damaged pages of CPU %u were skipped",
                   stream->ring.damaged_pages, stream->cpu);
    }
    trace->quality.malformed += stream->ring.damaged_pages;
    if (any_event && (damage || stream->ring.gap))
        add_mark(merge, EVENT_LOST, stream->cpu, merge->end, stream->ring.lost_count);
}

/* The buffers of one instance are next to each other. Returns whether there are several. */
static bool open_streams(const Container *container, PagePool *pool, Stream *streams)
{
    const CpuBuffer *buffers = (const CpuBuffer *)container->buffers->data;
    unsigned instance = 0;
    for (guint i = 0; i < container->buffers->len; i++) {
        instance += i && buffers[i].instance != buffers[i - 1].instance;
        streams[i] = (Stream){
            .ring = {page_source_new(pool, &buffers[i]), buffers[i].page_size,
                     container->tracepoints->long_size, container->big_endian},
            .cpu = buffers[i].cpu,
            .instance = UINT64_C(1) << instance % 64,
        };
    }
    return instance > 0;
}

void merge_buffers(const Container *container, const ReadOptions *options, EventSink sink)
{
    Tracepoints *tracepoints = container->tracepoints;
    Trace *trace = tracepoints->trace;
    guint count = container->buffers->len;
    g_autoptr(PagePool) pool =
        page_pool_new(container->input, tracepoints->swapped, count, options->jobs);
    g_autofree Stream *streams = g_new(Stream, count);
    bool instances = open_streams(container, pool, streams);
    g_autofree Recent *recent = instances ? g_new0(Recent, RECENT_PER_CPU * trace->cpus) : NULL;
    Merge merge = {container,    tracepoints,       options->stacks, .recent = (void *)recent,
                   .sink = sink, .batch.sink = sink};

    merge.thread = sink_thread_new(&merge.batch.sink, options->jobs);
    take_in_order(&merge, streams, count);
    stop_thread(&merge);
    bool any_event = merge.batch.count > 0;
    for (guint i = 0; i < count; i++)
        close_stream(&merge, &streams[i], any_event);
    if (any_event)
        add_mark(&merge, EVENT_OTHER, NO_CPU, merge.end, 0);
    batch_flush(&merge.batch);
    trace->quality.malformed += merge.undescribed;
    if (merge.undescribed)
        trace_warn(trace, "%" PRIu64 " records have no format description, and were skipped",
                   merge.undescribed);
}
