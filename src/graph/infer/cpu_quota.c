/* Only a quota takes a thread off a CPU that nobody else wants. Our own recorder sees the kernel's
 * throttled flag; in other traces this is what gives cpu.max away. */
#include "graph/builder.h"

#include "graph/infer/thresholds.h"

static bool left_cpu_idle(const WaitGraph *graph, const Interval *queue)
{
    if (queue->state != STATE_PREEMPTED || queue->site || queue->other == NO_THREAD ||
        (queue->end - queue->start) / THROTTLE_LATENCIES <= graph->wakeup_latency ||
        !thread_is_idle(model_thread(graph->model, queue->other)))
        return false;
    Span held;
    int64_t middle = queue->start + (queue->end - queue->start) / 2;
    return graph_cpu_holder(graph, queue->cpu, middle, &held, NULL).thread == NO_THREAD;
}

void infer_cpu_quotas(WaitGraph *graph)
{
    g_autoptr(GArray) throttles = g_array_new(false, false, sizeof(uint32_t));
    for (ThreadId id = 0; id < graph->threads->len; id++) {
        const Thread *thread = model_thread(graph->model, id);
        int64_t least = thread->ns[STATE_RUNNING] / THROTTLED_PART;
        if (!(graph_thread(graph, id)->has & HAS_PREEMPTION) || thread->ns[STATE_PREEMPTED] < least)
            continue;
        int64_t throttled = 0;
        g_array_set_size(throttles, 0);
        for (uint32_t index = 0; index < history_count(graph->history, id); index++) {
            Interval queue = history_interval(graph->history, id, index);
            if (left_cpu_idle(graph, &queue)) {
                g_array_append_val(throttles, index);
                throttled += queue.end - queue.start;
            }
        }
        if (throttles->len < MIN_THROTTLES || throttled < least)
            continue;
        for (guint i = 0; i < throttles->len; i++)
            graph_add_tags(graph, id, g_array_index(throttles, uint32_t, i), TAG_THROTTLED);
    }
}
