#include "query/task_facts.h"

typedef struct {
    int64_t since;
    TaskFact fact;
} Change;

struct TaskFacts {
    GArray *threads; /* a GArray of Change, oldest first, or NULL */
};

static void note(TaskFacts *facts, ThreadId thread, int64_t time, TaskFact fact)
{
    if (thread == NO_THREAD || fact.tid <= 0)
        return;
    if (thread >= facts->threads->len)
        g_array_set_size(facts->threads, thread + 1);
    GArray **changes = &g_array_index(facts->threads, GArray *, thread);
    if (*changes) {
        TaskFact last = g_array_index(*changes, Change, (*changes)->len - 1).fact;
        if (last.tid == fact.tid && last.priority == fact.priority)
            return;
    } else {
        *changes = g_array_new(false, false, sizeof(Change));
    }
    g_array_append_val(*changes, ((Change){time, fact}));
}

static void take_switch(void *facts, const ResolvedEvent *resolved)
{
    const Event *event = resolved->event;
    note(facts, resolved->current, resolved->time,
         (TaskFact){event->change.prev_tid, event->change.prev_prio});
    note(facts, resolved->target, resolved->time,
         (TaskFact){event->change.next_tid, event->change.next_prio});
}

static void clear_changes(void *changes)
{
    g_clear_pointer((GArray **)changes, g_array_unref);
}

TaskFacts *task_facts_new(Model *model)
{
    TaskFacts *facts = g_new(TaskFacts, 1);
    facts->threads = g_array_new(false, true, sizeof(GArray *));
    g_array_set_clear_func(facts->threads, clear_changes);
    model_observe(model, (Observer){NULL, take_switch, EVENT_BIT(EVENT_SWITCH), facts});
    return facts;
}

void task_facts_free(TaskFacts *facts)
{
    g_array_unref(facts->threads);
    g_free(facts);
}

TaskFact task_fact_at(const TaskFacts *facts, const Thread *thread, int64_t time)
{
    const GArray *changes = thread->id < facts->threads->len
                                ? g_array_index(facts->threads, GArray *, thread->id)
                                : NULL;
    if (!changes)
        return (TaskFact){thread->tid, DEFAULT_PRIORITY};
    guint low = 0;
    for (guint left = changes->len; left > 1; left -= left / 2)
        low += g_array_index(changes, Change, low + left / 2).since <= time ? left / 2 : 0;
    return g_array_index(changes, Change, low).fact;
}
