#include "harness.h"

#include "model/history.h"

static void check_tiling(const History *history, const Thread *thread)
{
    int64_t ns[STATE_COUNT] = {0};
    int64_t at = thread->start;
    for (uint32_t i = 0; i < history_count(history, thread->id); i++) {
        Interval interval = history_interval(history, thread->id, i);
        g_assert(interval.start == at && interval.end >= at);
        ns[interval.state] += interval.end - interval.start;
        at = interval.end;
    }
    g_assert(at == thread->end);
    g_assert(memcmp(ns, thread->ns, sizeof ns) == 0);
}

void fuzz_format(const Format *format, const uint8_t *data, size_t size)
{
    g_autoptr(Input) input = input_open_memory(data, size, NULL);
    if (!input)
        return;
    size_t head_size;
    const uint8_t *head = input_head(input, &head_size);
    if (head_size == 0 || !format->recognises(head, head_size))
        return;
    g_autoptr(Model) model = model_new(WHOLE_TRACE);
    g_autoptr(History) history = history_new(model);
    /* A folder with no programs in it, so that no path in the input opens a file. */
    ReadOptions options = {.jobs = 1, .stacks = true, .symfs = "/proc/self/fdinfo"};
    g_autoptr(GError) error = NULL;
    if (!format->read(input, &options, model_trace(model), model_sink(model), &error)) {
        g_assert(error);
        return;
    }
    model_finish(model);
    for (ThreadId id = 0; id < model_thread_count(model); id++)
        check_tiling(history, model_thread(model, id));
}
