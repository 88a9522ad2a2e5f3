#include "formats/wild_times.h"

#include "base/units.h"

/* Neighbours that disagree by less than this are only a little out of order. */
#define SUSPECT_STEP MILLISECOND
/* The first and the last event have neighbours on one side only, and traces do have long pauses. */
#define IMPOSSIBLE_PAUSE (SECOND * 3600 * 24 * 7)

enum { LATER_TIMES = 5, MAX_LOOK_AHEAD = 64, NO_TIME = -1 };

struct WildTimes {
    Trace *trace;
    EventSink out;
    int64_t previous;  /* the time of the last event that was judged */
    int64_t last_wild; /* one line may yield several events */
    GArray *held;      /* Event: a suspect, and too few after it to last_sane_time by */
};

WildTimes *wild_times_new(Trace *trace, EventSink out)
{
    WildTimes *filter = g_new(WildTimes, 1);
    *filter = (WildTimes){trace, out, NO_TIME, NO_TIME, g_array_new(false, false, sizeof(Event))};
    return filter;
}

void wild_times_free(WildTimes *filter)
{
    g_array_unref(filter->held);
    g_free(filter);
}

static inline int64_t time_of(const Event *event)
{
    return event->kind == EVENT_THREAD_INFO ? NO_TIME : CLAMP(event->time, 0, MAX_TIME);
}

static size_t find_later_times(const Event *from, const Event *end, int64_t times[LATER_TIMES])
{
    size_t count = 0;
    for (end = from + MIN(end - from, MAX_LOOK_AHEAD); from < end && count < LATER_TIMES; from++) {
        if (time_of(from) != NO_TIME)
            times[count++] = time_of(from);
    }
    return count;
}

/* The time that the event should have. It is wild if most of those after it go on from the one
 * before it, as though it were not there. */
static int64_t last_sane_time(int64_t previous, int64_t time, const int64_t *later_times,
                              size_t count)
{
    if (count == 0)
        return previous != NO_TIME && time - previous > IMPOSSIBLE_PAUSE ? previous : time;
    size_t earlier = 0, far_later = 0;
    int64_t earliest = MAX_TIME;
    for (size_t i = 0; i < count; i++) {
        earlier +=
            later_times[i] < time - SUSPECT_STEP && later_times[i] >= previous - SUSPECT_STEP;
        far_later += later_times[i] - time > IMPOSSIBLE_PAUSE;
        earliest = later_times[i] == time ? earliest : MIN(earliest, later_times[i]);
    }
    if (previous != NO_TIME)
        return 2 * earlier > count ? previous : time;
    return count > 1 && 2 * MAX(earlier, far_later) > count ? earliest : time;
}

static void pass_on(const WildTimes *filter, const Event *from, const Event *end)
{
    if (from < end)
        filter->out.take(filter->out.data, from, (size_t)(end - from));
}

/* Gives how many events were passed on. The rest must wait for more, unless they are the last. */
static size_t sift(WildTimes *filter, const Event *events, size_t count, bool last)
{
    const Event *end = events + count, *unsent = events, *event = events;
    int64_t previous = filter->previous;
    for (; event < end; event++) {
        int64_t time = time_of(event);
        if (G_LIKELY(time - previous < SUSPECT_STEP)) {
            previous = MAX(previous, time);
            continue;
        }
        int64_t later_times[LATER_TIMES];
        size_t found = find_later_times(event + 1, end, later_times);
        if (found < LATER_TIMES && !last && end - event <= MAX_LOOK_AHEAD)
            break;
        previous = last_sane_time(previous, time, later_times, found);
        if (previous == time)
            continue;
        filter->trace->quality.wild_timestamps += time != filter->last_wild;
        filter->last_wild = time;
        Event mended = *event;
        mended.time = previous;
        pass_on(filter, unsent, event);
        pass_on(filter, &mended, &mended + 1);
        unsent = event + 1;
    }
    filter->previous = previous;
    pass_on(filter, unsent, event);
    return (size_t)(event - events);
}

static void take(void *data, const Event *events, size_t count)
{
    WildTimes *filter = data;
    GArray *held = filter->held;
    if (held->len == 0) {
        size_t done = sift(filter, events, count, false);
        g_array_append_vals(held, events + done, (guint)(count - done));
        return;
    }
    g_array_append_vals(held, events, (guint)count);
    g_array_remove_range(held, 0, (guint)sift(filter, (const Event *)held->data, held->len, false));
}

EventSink wild_times_sink(WildTimes *filter)
{
    return (EventSink){take, filter};
}

void wild_times_finish(WildTimes *filter)
{
    if (filter->held->len)
        sift(filter, (const Event *)filter->held->data, filter->held->len, true);
}
