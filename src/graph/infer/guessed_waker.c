/* Where a trace has no interrupt flags, a timer that fires on top of a thread looks like a wake-up
 * by that thread. A nearby sleep of the same length that a timer did end gives it away. Regular
 * sleeps that a busy stranger seems to end are left unknown. The same comparison tells a timeout
 * whose wake-up is missing. */
#include "graph/builder.h"

#include "base/units.h"
#include "graph/infer/thresholds.h"

static bool is_busy_stranger(const Thread *waker, const Thread *sleeper)
{
    bool related = waker->parent == sleeper->parent || waker->parent == sleeper->id ||
                   waker->id == sleeper->parent ||
                   (waker->pid == sleeper->pid && waker->pid != NO_TID);
    return !related && waker->ns[STATE_SLEEP] < (waker->end - waker->start) / BUSY_SLEEP_PART;
}

static unsigned review(const WaitGraph *graph, const Interval *wait, uint32_t index)
{
    int64_t length = wait->end - wait->start;
    bool open = wait->flags & INTERVAL_OPEN_START;
    uint32_t alike = 0;
    uint32_t end = MIN(index + NEARBY_INTERVALS, history_count(graph->history, wait->thread));
    for (uint32_t i = index - MIN(index, NEARBY_INTERVALS); i < end; i++) {
        Interval near = history_interval(graph->history, wait->thread, i);
        if (near.state != STATE_SLEEP)
            continue;
        double excess = percent_of(near.end - near.start - length, length);
        bool by_timer = near.wake == WAKE_TIMER || (near.wake == WAKE_INTERRUPT && !near.source);
        if (by_timer && open && excess > 0)
            return TAG_WAKER_UNKNOWN;
        if (by_timer && !open && ABS(excess) <= SAME_LENGTH_PERCENT)
            return near.wake == WAKE_TIMER ? TAG_WAKER_TIMER : TAG_WAKER_INTERRUPT;
        alike += ABS(excess) <= LIKE_LENGTH_PERCENT;
    }
    bool is_doubtful = wait->wake == WAKE_THREAD && alike >= REGULAR_SLEEPS &&
                       is_busy_stranger(model_thread(graph->model, wait->other),
                                        model_thread(graph->model, wait->thread));
    return is_doubtful ? TAG_WAKER_UNKNOWN : 0;
}

static bool may_be_timeout(const WaitGraph *graph, const Interval *wait)
{
    if (wait->wake == WAKE_UNKNOWN)
        return wait->flags & INTERVAL_NO_WAKEUP && graph_site(graph, wait->site).timed;
    return wait->wake == WAKE_THREAD && wait->flags & INTERVAL_GUESSED_WAKER &&
           (wait->state == STATE_SLEEP || wait->flags & INTERVAL_OPEN_START);
}

void infer_guessed_wakers(WaitGraph *graph)
{
    for (ThreadId id = 0; id < graph->threads->len; id++) {
        if (!(graph_thread(graph, id)->has & HAS_GUESSED_WAKER))
            continue;
        for (uint32_t index = 0; index < history_count(graph->history, id); index++) {
            Interval wait = history_interval(graph->history, id, index);
            if (!may_be_timeout(graph, &wait) ||
                (wait.end - wait.start) / TIMER_SLEEP_LATENCIES <= graph->wakeup_latency)
                continue;
            bool is_sleep =
                wait.wake == WAKE_UNKNOWN && graph_site(graph, wait.site).kind == WAIT_SLEEP;
            unsigned waker = is_sleep ? TAG_WAKER_TIMER : review(graph, &wait, index);
            if (waker)
                graph_add_tags(graph, id, index, waker);
        }
    }
}
