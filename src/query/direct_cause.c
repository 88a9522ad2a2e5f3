#include "query/direct_cause.h"

#include "query/wait_cause.h"

/* On a crowded CPU every thread waits through everyone's turns, so looking at them all would take
 * quadratic time. Past this many, the rest of the wait is sampled at as many points. */
enum { MAX_TURNS = 32 };

typedef struct {
    ThreadId thread; /* NO_THREAD for time between turns */
    int64_t ns;
} Share;

typedef struct {
    Share shares[2 * MAX_TURNS + 1];
    int count;
} Holders;

static void credit(Holders *holders, ThreadId thread, int64_t ns)
{
    int i = 0;
    while (i < holders->count && holders->shares[i].thread != thread)
        i++;
    if (i == holders->count)
        holders->shares[holders->count++] = (Share){thread, 0};
    holders->shares[i].ns += ns;
}

static void sample_holders(Holders *holders, const History *history, uint32_t cpu, Span span)
{
    int64_t step = (span.end - span.start) / MAX_TURNS;
    for (int i = 0; i < MAX_TURNS; i++) {
        int64_t time = span.start + i * step + step / 2;
        credit(holders, cpu_holder_at(history, cpu, time).thread, step);
    }
}

Turn cpu_holder_at(const History *history, uint32_t cpu, int64_t time)
{
    uint32_t index = history_find_turn(history, cpu, time);
    if (index < history_turn_count(history, cpu)) {
        Turn turn = history_turn(history, cpu, index);
        if (turn.start <= time)
            return turn;
    }
    return (Turn){.thread = NO_THREAD};
}

static ThreadId longest_holder(const History *history, const Interval *queued)
{
    Holders holders;
    holders.count = 0;
    uint32_t count = history_turn_count(history, queued->cpu);
    uint32_t first = history_find_turn(history, queued->cpu, queued->start);
    int64_t now = queued->start;
    for (uint32_t i = first; i < count && now < queued->end; i++) {
        if (i - first == MAX_TURNS) {
            sample_holders(&holders, history, queued->cpu, (Span){now, queued->end});
            now = queued->end;
            break;
        }
        Turn turn = history_turn(history, queued->cpu, i);
        if (turn.start >= queued->end)
            break;
        int64_t start = MAX(turn.start, now);
        credit(&holders, NO_THREAD, start - now);
        now = MIN(turn.end, queued->end);
        credit(&holders, turn.thread, now - start);
    }
    credit(&holders, NO_THREAD, queued->end - now);
    const Share *longest = holders.shares;
    for (int i = 1; i < holders.count; i++)
        longest = holders.shares[i].ns > longest->ns ? &holders.shares[i] : longest;
    return longest->thread;
}

static const char *name_at(const Model *model, ThreadId thread, int64_t time)
{
    return thread_name_at(model_thread(model, thread), time);
}

static const char *holder_name(const Model *model, const History *history, const Interval *queued)
{
    if (queued->cpu == NO_CPU)
        return "<unnamed>";
    ThreadId holder = longest_holder(history, queued);
    if (holder != NO_THREAD)
        return name_at(model, holder, queued->end);
    return name_between_turns(model_trace(model));
}

DirectCause direct_cause(const Model *model, const History *history, const Interval *interval)
{
    if (interval->state == STATE_RUNNING)
        return (DirectCause){cause_kind_name(CAUSE_CPU),
                             name_at(model, interval->thread, interval->end)};
    if (state_wants_cpu(interval->state))
        return (DirectCause){cause_kind_name(CAUSE_RUNQUEUE),
                             holder_name(model, history, interval)};
    if (state_is_wait(interval->state) && interval->wake == WAKE_THREAD &&
        interval->other != NO_THREAD)
        return (DirectCause){"thread", name_at(model, interval->other, interval->end)};
    CauseName cause = wait_cause(model, interval);
    return (DirectCause){cause_kind_name(cause.kind), cause.name};
}
