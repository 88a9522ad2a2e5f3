#include "model/thread.h"

const char *state_name(State state)
{
    static const char *const names[STATE_COUNT] = {"running", "runnable", "preempted",
                                                   "sleep",   "blocked",  "unknown"};
    return names[state];
}

Naming thread_naming_at(const Thread *thread, int64_t time)
{
    const Naming *names = (const Naming *)thread->names->data;
    guint low = 0;
    guint high = thread->names->len;
    if (high == 0)
        return (Naming){0, thread->name};
    while (high - low > 1) {
        guint middle = low + (high - low) / 2;
        if (names[middle].since <= time)
            low = middle;
        else
            high = middle;
    }
    return (Naming){low ? names[low].since : 0, names[low].name};
}

bool thread_may_run_on(const Thread *thread, uint32_t cpu)
{
    const char *affinity = thread->affinity;
    return !affinity || (strnlen(affinity, cpu + 1) > cpu && affinity[cpu] == '1');
}

uint32_t thread_allowed_cpus(const Thread *thread, uint32_t cpus)
{
    uint32_t allowed = 0;
    for (uint32_t cpu = 0; cpu < cpus; cpu++)
        allowed += thread_may_run_on(thread, cpu);
    return allowed;
}
