#include "record/earlier_waits.h"

#include "base/units.h"

/* The kernel brings a running thread's CPU time up to date only now and then. */
#define UNCOUNTED_CPU_TIME (2 * MILLISECOND)

static int64_t time_if_seen(uint64_t time, int64_t latest)
{
    return time ? MIN((int64_t)time, latest) : -1;
}

/* Short waits and preemptions are not kept, so the time between two waits counts as running only if
 * the thread's CPU time bears that out. */
static bool ran_throughout(const RawEarlierWait *wait, uint64_t until, uint64_t cpu_time)
{
    return 2 * (cpu_time - wait->cpu_time) + UNCOUNTED_CPU_TIME >= until - wait->resumed_at;
}

static Event event_of(const RawEarlierWait *wait, int64_t time, SiteNames *sites)
{
    Event event = {.time = time,
                   .site = site_names_find(sites, wait->site),
                   .cpu = NO_CPU,
                   .kind = EVENT_EARLIER_WAIT};
    event.earlier_wait.start = time_if_seen(wait->left_at, time);
    event.earlier_wait.woken =
        time_if_seen(wait->woken_at ? wait->woken_at : wait->resumed_at, time);
    event.earlier_wait.resumed = event.earlier_wait.ran_until =
        time_if_seen(wait->resumed_at, time);
    event.earlier_wait.state = raw_task_state(wait->state);
    event.earlier_wait.iowait = raw_iowait(wait->state);
    if (wait->origin == ORIGIN_DISK || wait->origin == ORIGIN_TIMER)
        event.earlier_wait.cause = wait->origin == ORIGIN_DISK ? WAKE_DISK : WAKE_TIMER;
    return event;
}

void add_earlier_waits(const RawEarlierWaits *raw, SiteNames *sites, ReorderBuffer *out)
{
    int64_t time = (int64_t)(raw->running_since ? raw->running_since : raw->event.time);
    for (uint32_t age = RAW_EARLIER_WAITS; age-- > 0;) {
        const RawEarlierWait *wait = &raw->waits[(raw->latest - age) % RAW_EARLIER_WAITS];
        const RawEarlierWait *next = &raw->waits[(raw->latest - age + 1) % RAW_EARLIER_WAITS];
        if (!wait->left_at || (age && !wait->resumed_at))
            continue;
        Event event = event_of(wait, time, sites);
        event.tid = raw->event.tid;
        if (age && ran_throughout(wait, next->left_at, next->cpu_time))
            event.earlier_wait.ran_until = time_if_seen(next->left_at, time);
        else if (!age && ran_throughout(wait, raw->event.time, raw->cpu_time))
            event.earlier_wait.ran_until = -1;
        if (raw->running_since)
            reorder_buffer_insert(out, &event);
        else
            reorder_buffer_add(out, &event);
    }
}
