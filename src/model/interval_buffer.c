#include "model/interval_buffer.h"

/* Never leaves this file. */
enum { INTERVAL_IN_DOUBT = 128 };

void interval_buffer_init(IntervalBuffer *buffer, const GPtrArray *threads)
{
    *buffer = (IntervalBuffer){
        .window = {0, INT64_MAX},
        .threads = threads,
        .observers = g_array_new(false, false, sizeof(Observer)),
    };
}

void interval_buffer_clear(IntervalBuffer *buffer)
{
    g_free(buffer->held);
    g_free(buffer->known_until);
    g_array_unref(buffer->observers);
}

void interval_buffer_make_room(IntervalBuffer *buffer)
{
    if (buffer->capacity == INTERVAL_BUFFER_SIZE) {
        interval_buffer_deliver_block(buffer);
        return;
    }
    buffer->capacity = MAX(2 * buffer->capacity, INTERVAL_BUFFER_BLOCK);
    buffer->held = g_renew(Interval, buffer->held, buffer->capacity);
}

bool interval_buffer_doubt(IntervalBuffer *buffer, uint64_t ticket, int64_t since)
{
    if (!buffer->known_until)
        buffer->known_until = g_new(int64_t, INTERVAL_BUFFER_SIZE);
    for (uint64_t i = MAX(ticket, buffer->delivered); i < buffer->added; i++) {
        Interval *interval = &buffer->held[i % INTERVAL_BUFFER_SIZE];
        int64_t *known_until = &buffer->known_until[i % INTERVAL_BUFFER_SIZE];
        if (interval->state == STATE_RUNNING || interval->end <= MAX(since, interval->start))
            continue;
        *known_until = interval->flags & INTERVAL_IN_DOUBT ? MIN(*known_until, since) : since;
        /* It is runnable only for want of a later wake-up, which may be among the lost. */
        if (interval->state == STATE_RUNNABLE && (interval->flags & INTERVAL_GUESSED_WAKER))
            *known_until = interval->start;
        interval->flags |= INTERVAL_IN_DOUBT;
    }
    return ticket >= buffer->delivered;
}

/* Writes the one or two intervals that `interval` turns out to be. */
static size_t split_at_gap(Interval interval, int64_t known_until, Interval *out)
{
    size_t count = 0;
    interval.flags &= ~INTERVAL_IN_DOUBT;
    if (known_until > interval.start) {
        Interval *known = &out[count++];
        *known = interval;
        known->end = known_until;
        known->flags = (interval.flags & (INTERVAL_OPEN_START | INTERVAL_IOWAIT | INTERVAL_GAP)) |
                       INTERVAL_OPEN_END;
        if (!state_wants_cpu(interval.state)) {
            known->wake = WAKE_UNKNOWN;
            known->other = NO_THREAD;
            known->source = NULL;
            known->waker_stack = 0;
        }
    }
    out[count++] = (Interval){.start = MAX(known_until, interval.start),
                              .end = interval.end,
                              .thread = interval.thread,
                              .other = NO_THREAD,
                              .cpu = NO_CPU,
                              .state = STATE_UNKNOWN,
                              .flags = INTERVAL_GAP};
    return count;
}

static size_t clip(Interval *intervals, size_t count, Span window)
{
    size_t kept = 0;
    for (size_t i = 0; i < count; i++) {
        Interval interval = intervals[i];
        if (interval.start < window.start || interval.end > window.end) {
            interval.start = MAX(interval.start, window.start);
            interval.end = MIN(interval.end, window.end);
            interval.flags |= INTERVAL_CUT;
            if (interval.start >= interval.end)
                continue;
        }
        intervals[kept++] = interval;
    }
    return kept;
}

static void add_to_totals(Thread *thread, const Interval *interval)
{
    int64_t length = interval->end - interval->start;
    if (G_UNLIKELY(!thread->observed)) {
        thread->observed = true;
        thread->start = interval->start;
    }
    thread->end = interval->end;
    thread->ns[interval->state] += length;
    thread->iowait_ns += interval->flags & INTERVAL_IOWAIT ? length : 0;
    thread->switch_ins +=
        interval->state == STATE_RUNNING && !(interval->flags & INTERVAL_OPEN_START);
}

void interval_buffer_deliver_block(IntervalBuffer *buffer)
{
    Interval revised[2 * INTERVAL_BUFFER_BLOCK];
    size_t first = buffer->delivered % INTERVAL_BUFFER_SIZE;
    size_t count = MIN(buffer->added - buffer->delivered, INTERVAL_BUFFER_BLOCK);
    Interval *block = &buffer->held[first];
    buffer->delivered += count;
    if (buffer->known_until) {
        size_t revised_count = 0;
        for (size_t i = 0; i < count; i++) {
            if (block[i].flags & INTERVAL_IN_DOUBT)
                revised_count +=
                    split_at_gap(block[i], buffer->known_until[first + i], &revised[revised_count]);
            else
                revised[revised_count++] = block[i];
        }
        block = revised;
        count = revised_count;
    }
    if (buffer->window.start > 0 || buffer->window.end < INT64_MAX)
        count = clip(block, count, buffer->window);
    for (size_t i = 0; i < count; i++)
        add_to_totals(buffer->threads->pdata[block[i].thread], &block[i]);
    for (guint i = 0; count && i < buffer->observers->len; i++) {
        const Observer *observer = &g_array_index(buffer->observers, Observer, i);
        observer->intervals(observer->data, block, count);
    }
}
