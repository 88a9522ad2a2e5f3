#include "query/profile/tally.h"

void tally_init(Tally *tally, int64_t min_wait, bool wakers)
{
    *tally = (Tally){.amounts = g_array_new(false, true, sizeof(Amount)), min_wait, wakers};
    tally->recent = g_new0(RecentKey, 1 << RECENT_KEY_BITS);
    record_set_init(&tally->keys, sizeof(TallyKey));
}

void tally_clear(Tally *tally)
{
    record_set_clear(&tally->keys);
    g_array_unref(tally->amounts);
    g_free(tally->recent);
}

static uint32_t add(Tally *tally, const TallyKey *key, Amount amount)
{
    uint32_t index = record_set_add(&tally->keys, key);
    if (index == tally->amounts->len)
        g_array_set_size(tally->amounts, index + 1);
    amount_add(&g_array_index(tally->amounts, Amount, index), amount);
    return index;
}

static void add_plain(Tally *tally, ThreadId thread, StackId stack, WaitSiteId site,
                      Activity activity, Amount amount)
{
    uint64_t hash =
        ((uint64_t)(stack + site) << 32 | (uint64_t)thread << 3 | activity) * 0x9e3779b97f4a7c15U;
    RecentKey *recent = &tally->recent[hash >> (64 - RECENT_KEY_BITS)];
    if (recent->index && recent->thread == thread && recent->stack == stack &&
        recent->site == site && recent->activity == activity) {
        amount_add(&g_array_index(tally->amounts, Amount, recent->index - 1), amount);
        return;
    }
    TallyKey key = {.thread = thread, .stack = stack, .site = site, .activity = activity};
    *recent = (RecentKey){thread, stack, site, activity, add(tally, &key, amount) + 1};
}

static Activity activity_of(const Interval *interval)
{
    static const Activity by_state[STATE_COUNT] = {
        [STATE_RUNNING] = ACTIVITY_RUNNING,     [STATE_RUNNABLE] = ACTIVITY_RUNNABLE,
        [STATE_PREEMPTED] = ACTIVITY_PREEMPTED, [STATE_SLEEP] = ACTIVITY_SLEEP,
        [STATE_BLOCKED] = ACTIVITY_BLOCKED,     [STATE_UNKNOWN] = ACTIVITY_UNKNOWN};
    return interval->flags & INTERVAL_IOWAIT ? ACTIVITY_IOWAIT : by_state[interval->state];
}

static bool is_early_wait(const Interval *interval)
{
    return interval->state == STATE_UNKNOWN &&
           (interval->flags & (INTERVAL_OPEN_START | INTERVAL_GAP)) == INTERVAL_OPEN_START;
}

void tally_interval(Tally *tally, const Interval *interval, Span span, const char *cause)
{
    int64_t ns = MIN(interval->end, span.end) - MAX(interval->start, span.start);
    bool running = interval->state == STATE_RUNNING;
    if (ns <= 0 || (!running && interval->end - interval->start < tally->min_wait))
        return;
    bool early = is_early_wait(interval);
    bool with_waker = tally->wakers && (early || state_is_wait(interval->state));
    StackId stack = running || interval->state == STATE_UNKNOWN ? 0 : interval->stack;
    Amount amount = {ns, !running && interval->end <= span.end};
    if (!cause && !early && !with_waker) {
        add_plain(tally, interval->thread, stack, interval->site, activity_of(interval), amount);
        return;
    }
    TallyKey key = {.cause = cause,
                    .thread = interval->thread,
                    .stack = stack,
                    .site = interval->site,
                    .kind = early ? TALLY_EARLY_WAIT : TALLY_TIME,
                    .activity = activity_of(interval)};
    if (with_waker) {
        key.wake = interval->wake;
        key.name = interval->source;
        key.waker = interval->wake == WAKE_THREAD ? interval->other : NO_THREAD;
        key.waker_stack = interval->waker_stack;
    }
    add(tally, &key, amount);
}

void tally_sample(Tally *tally, ThreadId thread, const char *name, StackId stack, uint32_t source,
                  uint64_t period)
{
    TallyKey key = {.name = name,
                    .thread = thread,
                    .stack = stack,
                    .source = source,
                    .kind = period ? TALLY_PERIODS : TALLY_SAMPLES};
    add(tally, &key, (Amount){(int64_t)CLAMP(period, 1, INT64_MAX), 1});
}

void tally_overhang(Tally *tally, ThreadId thread, const Event *event, int64_t elapsed)
{
    int64_t delay = event->wait_stat.delay;
    if (!event->wait_stat.sleeper_stack || delay <= elapsed || delay < tally->min_wait)
        return;
    TallyKey key = {.thread = thread,
                    .stack = event->stack,
                    .kind = TALLY_OVERHANG,
                    .activity =
                        event->wait_stat.state == TASK_BLOCKED ? ACTIVITY_BLOCKED : ACTIVITY_SLEEP};
    add(tally, &key, (Amount){delay - elapsed, elapsed == 0});
}

static Activity activity_of_total(const Event *event)
{
    switch (event->wait_total.state) {
    case TASK_STATE_UNKNOWN:
        return ACTIVITY_UNKNOWN;
    case TASK_RUNNABLE:
        return ACTIVITY_RUNNABLE;
    case TASK_PREEMPTED:
        return ACTIVITY_PREEMPTED;
    case TASK_BLOCKED:
        return event->wait_total.iowait == ANSWER_YES ? ACTIVITY_IOWAIT : ACTIVITY_BLOCKED;
    default:
        return ACTIVITY_SLEEP;
    }
}

void tally_wait_total(Tally *tally, ThreadId thread, const Event *event)
{
    TallyKey key = {.thread = thread, .stack = event->stack, .activity = activity_of_total(event)};
    if (event->wait_total.ns > 0)
        add(tally, &key, (Amount){event->wait_total.ns, event->wait_total.count});
}
