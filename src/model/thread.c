#include "model/thread.h"

const char *state_name(State state)
{
    static const char *const names[STATE_COUNT] = {"running", "runnable", "preempted",
                                                   "sleep",   "blocked",  "unknown"};
    return names[state];
}

const char *thread_name_at(const Thread *thread, int64_t time)
{
    const Naming *names = (const Naming *)thread->names->data;
    guint low = 0;
    guint high = thread->names->len;
    if (high == 0 || names[high - 1].since <= time)
        return thread->name;
    while (high - low > 1) {
        guint middle = low + (high - low) / 2;
        if (names[middle].since <= time)
            low = middle;
        else
            high = middle;
    }
    return names[low].name;
}
