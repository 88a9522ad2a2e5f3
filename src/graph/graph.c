#include "graph/builder.h"

#include "base/search.h"
#include "graph/infer/thresholds.h"
#include "graph/vm/vm_causes.h"

enum { DOUBTFUL_WAKE = INTERVAL_GUESSED_WAKER | INTERVAL_NO_WAKEUP };

static bool is_preempted_by_idle(const Model *model, const Interval *interval)
{
    return interval->state == STATE_PREEMPTED && interval->other != NO_THREAD &&
           thread_is_idle(model_thread(model, interval->other));
}

static void take_intervals(void *data, const Interval *intervals, size_t count)
{
    WaitGraph *graph = data;
    g_array_set_size(graph->threads, model_thread_count(graph->model));
    for (const Interval *interval = intervals; interval < intervals + count; interval++) {
        if (interval->state == STATE_RUNNING)
            continue;
        graph_thread(graph, interval->thread)->has |=
            (interval->flags & DOUBTFUL_WAKE ? HAS_GUESSED_WAKER : 0) |
            (interval->wake == WAKE_TIMER ? HAS_TIMER_WAKE : 0) |
            (interval->wake == WAKE_THREAD ? HAS_THREAD_WAKE : 0) |
            (is_preempted_by_idle(graph->model, interval) ? HAS_PREEMPTION : 0) |
            (interval->site ? HAS_SITE : 0);
        if (interval->state == STATE_RUNNABLE && graph->wakeups.count < LATENCY_SAMPLES)
            histogram_add(&graph->wakeups, interval->end - interval->start);
    }
}

static void *find_vm_waits(void *data)
{
    WaitGraph *graph = data;
    return vm_waits_new(graph->history, graph->kvm_log, graph->vm_finder);
}

static void build(void *data)
{
    WaitGraph *graph = data;
    g_array_set_size(graph->threads, model_thread_count(graph->model));
    graph->wakeup_latency = histogram_quantile(&graph->wakeups, LATENCY_QUANTILE);
    infer_turn_taking(graph);
    /* The VMs' rules read only the history, which is now final, so they run beside others. */
    GThread *vm_rules = g_thread_new("vm rules", find_vm_waits, graph);
    infer_guessed_wakers(graph);
    infer_timed_waits(graph);
    infer_exits(graph);
    infer_chance_waits(graph);
    infer_cpu_quotas(graph);
    graph->vms = g_thread_join(vm_rules);
    infer_vcpu_waits(graph);
    infer_guest_waits(graph);
    find_contended_locks(graph);
    infer_lock_holders(graph);
    infer_polled_children(graph);
    infer_event_loops(graph);
}

static void clear_thread(void *data)
{
    GraphThread *thread = data;
    g_free(thread->tags);
    g_clear_pointer(&thread->repetitions, g_array_unref);
    g_clear_pointer(&thread->locked_sleeps, g_array_unref);
    g_clear_pointer(&thread->inferred, g_array_unref);
}

WaitGraph *graph_new(Model *model, const char *vcpu_pattern)
{
    WaitGraph *graph = g_new(WaitGraph, 1);
    *graph = (WaitGraph){.model = model,
                         .history = history_new(model),
                         .samples = sample_log_new(model),
                         .interrupts = interrupt_log_new(model),
                         .threads = g_array_new(false, true, sizeof(GraphThread)),
                         .locks = g_array_new(false, true, sizeof(LockContention)),
                         .lock_numbers = g_hash_table_new(NULL, NULL)};
    graph->vm_finder = vm_finder_new(model, vcpu_pattern);
    graph->kvm_log = kvm_log_new(model);
    keyed_array_init(&graph->guest_waits, sizeof(ThreadId[2]), sizeof(GuestWait));
    g_array_set_clear_func(graph->threads, clear_thread);
    model_observe(model, (Observer){.intervals = take_intervals, .finish = build, .data = graph});
    return graph;
}

void graph_free(WaitGraph *graph)
{
    g_clear_pointer(&graph->vms, vm_waits_free);
    vm_finder_free(graph->vm_finder);
    kvm_log_free(graph->kvm_log);
    keyed_array_clear(&graph->guest_waits);
    history_free(graph->history);
    sample_log_free(graph->samples);
    interrupt_log_free(graph->interrupts);
    g_array_unref(graph->threads);
    g_array_unref(graph->locks);
    g_hash_table_unref(graph->lock_numbers);
    histogram_clear(&graph->wakeups);
    g_free(graph);
}

const Model *graph_model(const WaitGraph *graph)
{
    return graph->model;
}

const History *graph_history(const WaitGraph *graph)
{
    return graph->history;
}

const SampleLog *graph_samples(const WaitGraph *graph)
{
    return graph->samples;
}

WaitSite graph_site(const WaitGraph *graph, WaitSiteId site)
{
    return site ? wait_site_at(model_trace(graph->model)->resources, site) : (WaitSite){0};
}

Resource graph_resource(const WaitGraph *graph, WaitSiteId site)
{
    return resource_at(model_trace(graph->model)->resources, graph_site(graph, site).resource);
}

int64_t graph_wakeup_latency(const WaitGraph *graph)
{
    return graph->wakeup_latency;
}

bool graph_was_killed(const WaitGraph *graph, ThreadId thread)
{
    return graph_thread(graph, thread)->killed;
}

unsigned graph_tags(const WaitGraph *graph, ThreadId thread, uint32_t index)
{
    const uint8_t *tags = graph_thread(graph, thread)->tags;
    return tags ? tags[index] : 0;
}

void graph_add_tags(WaitGraph *graph, ThreadId thread, uint32_t index, unsigned tags)
{
    GraphThread *tagged = graph_thread(graph, thread);
    if (!tagged->tags)
        tagged->tags = g_new0(uint8_t, history_count(graph->history, thread));
    tagged->tags[index] |= tags;
}

void graph_add_inferred(WaitGraph *graph, ThreadId thread, InferredSpan span)
{
    GArray **spans = &graph_thread(graph, thread)->inferred;
    if (!*spans)
        *spans = g_array_new(false, false, sizeof(InferredSpan));
    const InferredSpan *known = (const InferredSpan *)(*spans)->data;
    uint32_t next = PARTITION_POINT(i, (*spans)->len, known[i].span.end <= span.span.start);
    if (next == (*spans)->len || span.span.end <= known[next].span.start)
        g_array_insert_val(*spans, next, span);
}

Interval graph_interval(const WaitGraph *graph, ThreadId thread, uint32_t index)
{
    Interval interval = history_interval(graph->history, thread, index);
    unsigned waker =
        interval.flags & DOUBTFUL_WAKE ? graph_tags(graph, thread, index) & TAG_WAKER_MASK : 0;
    if (waker) {
        interval.wake = waker == TAG_WAKER_TIMER       ? WAKE_TIMER
                        : waker == TAG_WAKER_INTERRUPT ? WAKE_INTERRUPT
                                                       : WAKE_UNKNOWN;
        interval.source = NULL;
    }
    return interval;
}
