#include "model/model.h"

#include "model/apply.h"
#include "model/identity.h"

#include <inttypes.h>

struct Model {
    SchedState sched;
    Trace *trace;
    Window window;
    bool observes_whole_trace;
    bool begun;
    GArray *event_observers;
    uint64_t observed_kinds;
    uint64_t counts[EVENT_KIND_COUNT];
    bool seen_context, seen_stack;
};

Model *model_new(Window window)
{
    Model *model = g_new0(Model, 1);
    model->trace = trace_new();
    model->window = window;
    model->event_observers = g_array_new(false, false, sizeof(Observer));
    sched_init(&model->sched, model->trace);
    return model;
}

void model_free(Model *model)
{
    sched_clear(&model->sched);
    g_array_unref(model->event_observers);
    trace_free(model->trace);
    g_free(model);
}

void model_observe(Model *model, Observer observer)
{
    if (observer.intervals)
        g_array_append_val(model->sched.closed.observers, observer);
    if (observer.event || observer.finish) {
        g_array_append_val(model->event_observers, observer);
        model->observed_kinds |= observer.event_kinds;
        model->observes_whole_trace |= observer.whole_trace;
    }
}

static void begin(Model *model, int64_t time)
{
    SchedState *sched = &model->sched;
    model->begun = true;
    sched->start = sched->now = time;
    if (model->window.from > 0)
        sched->closed.window.start = time + model->window.from;
    if (model->window.to < MAX_TIME)
        sched->closed.window.end = time + model->window.to;
}

static inline void advance(Model *model, int64_t time)
{
    time = CLAMP(time, 0, MAX_TIME);
    if (G_UNLIKELY(!model->begun))
        begin(model, time);
    if (G_LIKELY(time >= model->sched.now))
        model->sched.now = time;
    else
        model->trace->quality.out_of_order++;
}

static void tell_observers(Model *model, const Event *event, const Cpu *cpu, EventTasks tasks,
                           int64_t cpu_last_event)
{
    const SchedState *sched = &model->sched;
    bool timeless = event->kind == EVENT_THREAD_INFO || event->kind == EVENT_LOST;
    bool in_window = timeless || (sched->now >= sched->closed.window.start &&
                                  sched->now <= sched->closed.window.end);
    if (!in_window && !model->observes_whole_trace)
        return;
    ResolvedEvent resolved = {
        .event = event,
        .time = sched->now,
        .cpu_last_event = MAX(cpu_last_event, sched->start),
        .current = tasks.current ? tasks.current->thread.id : NO_THREAD,
        .target = tasks.target ? tasks.target->thread.id : NO_THREAD,
        .in_interrupt = cpu ? interrupts_active(&cpu->interrupts, &model->sched.interrupt_events,
                                                event->context)
                            : event->context > CONTEXT_TASK,
    };
    for (guint i = 0; i < model->event_observers->len; i++) {
        const Observer *observer = &g_array_index(model->event_observers, Observer, i);
        if (observer->event_kinds & EVENT_BIT(event->kind) && (in_window || observer->whole_trace))
            observer->event(observer->data, &resolved);
    }
}

static void take_info(Model *model, const Event *event)
{
    const Task *alias = alias_of(&model->sched, event->tid);
    if (tid_is_valid(event->tid))
        task_table_inform(&model->sched.tasks, alias ? alias->thread.tid : event->tid, event,
                          model->sched.now);
}

/* A kernel that shifts its states gives itself away only when an idle task leaves a CPU. */
static void look_ahead_for_shifted_states(Model *model, const Event *events, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        if (events[i].kind == EVENT_SWITCH && events[i].change.prev_tid == 0)
            weigh_idle_state(&model->sched, events[i].change.prev_state);
    }
}

static void take(void *data, const Event *events, size_t count)
{
    Model *model = data;
    SchedState *sched = &model->sched;
    if (!model->counts[EVENT_SWITCH])
        look_ahead_for_shifted_states(model, events, count);
    for (const Event *event = events; event < events + count; event++) {
        EventTasks tasks = {0};
        Cpu *cpu = NULL;
        int64_t cpu_last_event = 0;
        if (G_UNLIKELY(event->kind == EVENT_THREAD_INFO)) {
            take_info(model, event);
        } else {
            advance(model, event->time);
            cpu = sched_cpu(sched, event->cpu);
            cpu_last_event = cpu ? cpu->last_event : 0;
        }
        if (G_LIKELY(event->kind != EVENT_THREAD_INFO && event->kind != EVENT_OTHER)) {
            tasks = apply_event(sched, event, cpu);
            if (cpu) {
                cpu->last_event = sched->now;
                cpu->last_ticket = sched->closed.added;
            }
            model->seen_context |= event->context != CONTEXT_UNKNOWN;
            model->seen_stack |= event->stack != 0;
        }
        model->counts[event->kind]++;
        if (model->observed_kinds & EVENT_BIT(event->kind))
            tell_observers(model, event, cpu, tasks, cpu_last_event);
    }
}

static void warn_of_quality(Trace *trace)
{
    const Quality *quality = &trace->quality;
    const char *advice =
        "time that they may hide is counted as unknown. Record with a larger buffer";
    const char *places = quality->gaps == 1 ? "place" : "places";
    if (quality->lost_events)
        trace_warn(trace, "at least %" PRIu64 " events were lost, in %" PRIu64 " %s; %s",
                   quality->lost_events, quality->gaps, places, advice);
    else if (quality->gaps)
        trace_warn(trace, "events were lost in %" PRIu64 " %s; %s", quality->gaps, places, advice);
    if (quality->out_of_order)
        trace_warn(trace,
                   "time runs backwards at %" PRIu64
                   " events, which are given the time before them",
                   quality->out_of_order);
    if (quality->shifted_states)
        trace_warn(trace, "this kernel records each task state one too high (a fault of Linux 4.14 "
                          "to 4.19); corrected, but idle cannot be told from preempted");
    trace_warn_of_quality(trace);
}

void model_finish(Model *model)
{
    sched_finish(&model->sched);
    warn_of_quality(model->trace);
    for (guint i = 0; i < model->event_observers->len; i++) {
        const Observer *observer = &g_array_index(model->event_observers, Observer, i);
        if (observer->finish)
            observer->finish(observer->data);
    }
}

Trace *model_trace(const Model *model)
{
    return model->trace;
}

EventSink model_sink(Model *model)
{
    return (EventSink){take, model};
}

uint32_t model_thread_count(const Model *model)
{
    return model->sched.tasks.tasks->len;
}

const Thread *model_thread(const Model *model, ThreadId id)
{
    return &((const Task *)model->sched.tasks.tasks->pdata[id])->thread;
}

void model_stop_following(Model *model, int32_t tid)
{
    Task *task = task_table_find(&model->sched.tasks, tid);
    if (task)
        sched_finish_task(&model->sched, task);
}

ThreadId model_find_thread(const Model *model, int32_t tid)
{
    const Task *task = task_table_find(&model->sched.tasks, tid);
    return task ? task->thread.id : NO_THREAD;
}

Span model_trace_span(const Model *model)
{
    return (Span){model->sched.start, model->sched.now};
}

Span model_span(const Model *model)
{
    Span trace = model_trace_span(model);
    Span window = model->sched.closed.window;
    return (Span){CLAMP(window.start, trace.start, trace.end),
                  CLAMP(window.end, trace.start, trace.end)};
}

uint64_t model_event_count(const Model *model, EventKind kind)
{
    return model->counts[kind];
}

Capabilities model_capabilities(const Model *model)
{
    const uint64_t *counts = model->counts;
    unsigned entries = model->sched.interrupt_events.entries;
    bool given = model->trace->has_wake_causes && !model->trace->summary;
    bool block_io = counts[EVENT_BLOCK_ISSUE] || counts[EVENT_BLOCK_COMPLETE];
    bool kvm_exits = counts[EVENT_KVM_ENTRY] && counts[EVENT_KVM_EXIT];
    return (Capabilities){
        .switches = counts[EVENT_SWITCH] || counts[EVENT_SWITCH_OUT] || counts[EVENT_SWITCH_IN] ||
                    counts[EVENT_ASLEEP],
        .wakeups = given || counts[EVENT_WAKING] || counts[EVENT_WAKEUP],
        .wakers = given || counts[EVENT_WAKING],
        .irq_context = given || model->seen_context,
        .irq_events = given || entries & (1U << IRQ_DEVICE | 1U << IRQ_SOFT),
        .timer_events = given || entries & (1U << IRQ_HRTIMER | 1U << IRQ_TIMER),
        .forks = given || counts[EVENT_FORK] || counts[EVENT_WAKEUP_NEW],
        .block_io = block_io,
        .iowait = model->sched.seen_iowait || model->sched.seen_iowait_stat ||
                  counts[EVENT_BLOCK_COMPLETE] || stack_clues_any_kernel(&model->sched.clues),
        .kvm = counts[EVENT_KVM_ENTRY] || counts[EVENT_KVM_EXIT] || counts[EVENT_KVM_VCPU_WAKEUP] ||
               counts[EVENT_KVM_INJECT],
        .kvm_exits = kvm_exits,
        .samples = counts[EVENT_SAMPLE],
        .stacks = model->seen_stack,
        .tlb = counts[EVENT_TLB],
    };
}
