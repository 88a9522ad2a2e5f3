#include "formats/sink_thread.h"

/* Few enough to stay in the cache, and enough that a thread seldom has to be woken. */
enum { BLOCK_EVENTS = 4096, BLOCKS = 6 };

typedef struct {
    size_t count; /* 0 ends the thread */
    Event events[BLOCK_EVENTS];
} Block;

struct SinkThread {
    EventSink sink;
    GThread *thread;
    GAsyncQueue *full, *empty;
    Block *filling;
};

static void *drain(void *data)
{
    SinkThread *thread = data;
    for (bool more = true; more;) {
        Block *block = g_async_queue_pop(thread->full);
        more = block->count > 0;
        if (more)
            thread->sink.take(thread->sink.data, block->events, block->count);
        block->count = 0;
        g_async_queue_push(thread->empty, block);
    }
    return NULL;
}

static void hand_over(SinkThread *thread)
{
    g_async_queue_push(thread->full, thread->filling);
    thread->filling = g_async_queue_pop(thread->empty);
}

static void queue_events(void *data, const Event *events, size_t count)
{
    SinkThread *thread = data;
    while (count) {
        Block *block = thread->filling;
        size_t taken = MIN(count, BLOCK_EVENTS - block->count);
        memcpy(block->events + block->count, events, taken * sizeof *events);
        block->count += taken;
        events += taken;
        count -= taken;
        if (block->count == BLOCK_EVENTS)
            hand_over(thread);
    }
}

SinkThread *sink_thread_new(EventSink *sink, int jobs)
{
    if (jobs < 2)
        return NULL;
    SinkThread *thread = g_new(SinkThread, 1);
    *thread = (SinkThread){*sink, NULL, g_async_queue_new(), g_async_queue_new_full(g_free),
                           g_new0(Block, 1)};
    for (int i = 1; i < BLOCKS; i++)
        g_async_queue_push(thread->empty, g_new0(Block, 1));
    thread->thread = g_thread_try_new("model", drain, thread, NULL);
    if (thread->thread)
        *sink = (EventSink){queue_events, thread};
    return thread;
}

void sink_thread_free(SinkThread *thread)
{
    if (thread->thread) {
        if (thread->filling->count)
            hand_over(thread);
        hand_over(thread);
        g_thread_join(thread->thread);
    }
    g_free(thread->filling);
    g_async_queue_unref(thread->full);
    g_async_queue_unref(thread->empty);
    g_free(thread);
}
