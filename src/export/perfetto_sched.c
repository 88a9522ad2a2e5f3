/* Perfetto sorts events by time alone, and ignores a waking unless the thread is asleep by then. So
 * where two of a thread's changes share a timestamp, one is moved by a nanosecond. */
#include "export/perfetto_sched.h"

#include "base/intern.h"
#include "export/perfetto_bundle.h"

/* prev_state as of Linux 4.14. */
enum {
    LEFT_RUNNABLE = 0,
    LEFT_SLEEPING = 0x1,
    LEFT_BLOCKED = 0x2,
    LEFT_DEAD = 0x10,
    LEFT_PREEMPTED = 0x100,
};

typedef struct {
    const Model *model;
    const WaitGraph *graph;
    const History *history;
    const TaskFacts *facts;
    Packets *packets;
    Span span;
    GPtrArray *bundles; /* by CPU */
    GPtrArray *filled;  /* those that hold events of the current thread */
    GHashTable *by_tid; /* the last Thread that had it */
} Sched;

static Runner runner_of(const Sched *sched, ThreadId id, int64_t time)
{
    const Thread *thread = model_thread(sched->model, id);
    TaskFact fact = task_fact_at(sched->facts, thread, time);
    return (Runner){fact.tid, thread_name_at(thread, time), fact.priority};
}

static int32_t tid_at(const Sched *sched, ThreadId id, int64_t time)
{
    return task_fact_at(sched->facts, model_thread(sched->model, id), time).tid;
}

static uint32_t state_after(const Sched *sched, const Turn *turn)
{
    static const uint32_t states[STATE_COUNT] = {
        [STATE_PREEMPTED] = LEFT_PREEMPTED,
        [STATE_SLEEP] = LEFT_SLEEPING,
        [STATE_BLOCKED] = LEFT_BLOCKED,
        [STATE_UNKNOWN] = EXPORTED_STATE_UNKNOWN,
    };
    if (turn->index + 1 < history_count(sched->history, turn->thread))
        return states[history_interval(sched->history, turn->thread, turn->index + 1).state];
    bool cut = turn->end == sched->span.end && turn->end < model_trace_span(sched->model).end;
    return model_thread(sched->model, turn->thread)->exited && !cut ? LEFT_DEAD : LEFT_RUNNABLE;
}

/* Whether the thread left another CPU at the very time that it took this one. */
static bool arrives_at_once(const Sched *sched, const Turn *turn, uint32_t cpu)
{
    for (uint32_t index = turn->index; index--;) {
        Interval before = history_interval(sched->history, turn->thread, index);
        if (before.state == STATE_RUNNING)
            return before.cpu != cpu;
        if (before.start < turn->start)
            break;
    }
    return false;
}

static void write_switches(const Sched *sched, uint32_t cpu)
{
    Bundle *bundle = sched->bundles->pdata[cpu];
    Runner idle = {0, intern_string("swapper"), DEFAULT_PRIORITY};
    /* Perfetto only learns from a CPU's first compact switch who runs there. */
    bundle_switch(bundle, sched->span.start, LEFT_RUNNABLE, idle);
    int64_t free_since = -1; /* the end of a turn that no switch has closed yet */
    uint32_t state = LEFT_RUNNABLE;
    uint32_t count = history_turn_count(sched->history, cpu);
    for (uint32_t i = 0; i < count && !sched->packets->failed; i++) {
        Turn turn = history_turn(sched->history, cpu, i);
        int64_t start = turn.start + (turn.end > turn.start && arrives_at_once(sched, &turn, cpu));
        if (free_since >= 0 && free_since < start) {
            bundle_switch(bundle, free_since, state, idle);
            state = LEFT_RUNNABLE;
        }
        Runner runner = runner_of(sched, turn.thread, turn.start);
        bundle_switch(bundle, start, state, runner);
        free_since = turn.end;
        bool took_leaders_tid = tid_at(sched, turn.thread, turn.end) != runner.tid;
        state = took_leaders_tid ? LEFT_DEAD : state_after(sched, &turn);
    }
    if (free_since >= 0)
        bundle_switch(bundle, free_since, state, idle);
    bundle_flush(bundle);
}

static uint32_t known_cpu(const Sched *sched, uint32_t cpu)
{
    return cpu < sched->bundles->len ? cpu : 0;
}

static Bundle *bundle_for_thread(const Sched *sched, uint32_t cpu)
{
    Bundle *bundle = sched->bundles->pdata[known_cpu(sched, cpu)];
    if (bundle_is_empty(bundle))
        g_ptr_array_add(sched->filled, bundle);
    return bundle;
}

/* Whether the CPU's switches leave no doubt that the waker is the one on it. */
static bool holds_cpu(const Sched *sched, const Interval *wait, int64_t time)
{
    Span held;
    return graph_cpu_holder(sched->graph, wait->cpu, time, &held, NULL).thread == wait->other &&
           held.start + 1 < time;
}

static void write_waking(const Sched *sched, const Interval *wait, const Interval *queued)
{
    int64_t time = queued->start;
    if (wait->start == time && queued->end - time < 2)
        return;
    if (wait->start == time)
        time++;
    else if (queued->end == time && time - wait->start > 1)
        time--;
    Bundle *bundle = bundle_for_thread(sched, wait->cpu);
    Runner woken = runner_of(sched, queued->thread, time);
    uint32_t target = known_cpu(sched, queued->cpu);
    bool by_thread = wait->wake == WAKE_THREAD && wait->other != NO_THREAD;
    bool by_interrupt = wait->wake != WAKE_THREAD && wait->wake != WAKE_UNKNOWN;
    if (by_interrupt ? wait->cpu != NO_CPU && time > sched->span.start
                     : by_thread && holds_cpu(sched, wait, time))
        bundle_waking(bundle, time, woken, target, by_interrupt);
    else
        bundle_waking_by(bundle, time, woken, target,
                         by_thread ? tid_at(sched, wait->other, time) : 0);
}

static void write_wakings(const Sched *sched, const Thread *thread)
{
    /* A new thread is woken by its parent. */
    bool is_new = thread->born && thread->start > sched->span.start;
    Interval before = {.start = -1,
                       .other = thread->parent,
                       .cpu = NO_CPU,
                       .state = STATE_UNKNOWN,
                       .wake = is_new ? WAKE_THREAD : WAKE_UNKNOWN};
    uint32_t count = history_count(sched->history, thread->id);
    for (uint32_t i = 0; i < count && !sched->packets->failed; i++) {
        Interval interval = graph_interval(sched->graph, thread->id, i);
        if (state_wants_cpu(interval.state) && before.state != STATE_RUNNING)
            write_waking(sched, &before, &interval);
        if (interval.flags & INTERVAL_IOWAIT && interval.end - interval.start > 1)
            bundle_iowait(bundle_for_thread(sched, before.cpu), interval.start + 1,
                          tid_at(sched, thread->id, interval.start));
        before = interval;
    }
}

static void write_thread(const Sched *sched, const Thread *thread)
{
    int32_t tid = tid_at(sched, thread->id, thread->start);
    const Thread *earlier = g_hash_table_lookup(sched->by_tid, GINT_TO_POINTER(tid));
    g_hash_table_insert(sched->by_tid, GINT_TO_POINTER(tid), (void *)thread);
    /* This is also how our own reader tells a new thread from one that was waiting. */
    if (earlier ? earlier->end <= thread->start && earlier->start < thread->start
                : thread->born && thread->start > sched->span.start)
        bundle_free_tid(bundle_for_thread(sched, 0), thread->start - 1, tid);
    write_wakings(sched, thread);
    for (guint i = 0; i < sched->filled->len; i++)
        bundle_flush(sched->filled->pdata[i]);
    g_ptr_array_set_size(sched->filled, 0);
}

void write_perfetto_sched(Packets *packets, const Session *session, const TaskFacts *facts)
{
    const Model *model = session->model;
    g_autoptr(GPtrArray) bundles = g_ptr_array_new_with_free_func((GDestroyNotify)bundle_free);
    g_autoptr(GPtrArray) filled = g_ptr_array_new();
    g_autoptr(GHashTable) by_tid = g_hash_table_new(NULL, NULL);
    Sched sched = {model,   session->graph, session->history,
                   facts,   packets,        model_span(model),
                   bundles, filled,         by_tid};
    for (uint32_t cpu = 0; cpu < model_trace(model)->cpus; cpu++) {
        g_ptr_array_add(bundles, bundle_new(packets, cpu));
        write_switches(&sched, cpu);
    }
    for (ThreadId id = 0; id < model_thread_count(model); id++) {
        if (history_count(session->history, id))
            write_thread(&sched, model_thread(model, id));
    }
    const GArray *gaps = history_gaps(session->history);
    for (guint i = 0; i < gaps->len; i++)
        bundle_note_loss(bundles->pdata[known_cpu(&sched, g_array_index(gaps, Gap, i).cpu)]);
}
