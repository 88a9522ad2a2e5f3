#include "graph/dependencies.h"

uint32_t deps_wakeup_channel(Dependencies *deps, const Interval *wait)
{
    ReplayThread *sleeper = deps->by_id[wait->thread];
    ChannelKey key = {wait->other, wait->thread, wait->site, wait->stack};
    if (memcmp(&sleeper->last_channel_key, &key, sizeof key) != 0) {
        sleeper->last_channel_key = key;
        sleeper->last_channel = record_set_add(&deps->channels, &key);
    }
    return sleeper->last_channel;
}

uint32_t deps_new_channel(Dependencies *deps)
{
    return record_set_add(&deps->channels, &(ChannelKey){NO_THREAD, deps->channels.count});
}

void add_sync_point(ReplayThread *replayed, int64_t time, StepKind kind, unsigned assumed,
                    uint32_t channel)
{
    g_array_append_val(replayed->points, ((SyncPoint){time, {kind, assumed, channel}}));
}

void deps_tie(Dependencies *deps, ReplayThread *from, int64_t from_time, ReplayThread *to,
              int64_t to_time, unsigned assumed)
{
    uint32_t channel = deps_new_channel(deps);
    add_sync_point(from, from_time, STEP_SIGNAL, 0, channel);
    add_sync_point(to, to_time, STEP_AWAIT, assumed, channel);
}

static int compare_points(const void *left, const void *right)
{
    const SyncPoint *a = left;
    const SyncPoint *b = right;
    if (a->time != b->time)
        return a->time < b->time ? -1 : 1;
    return (int)a->action.kind - (int)b->action.kind;
}

void sort_sync_points(ReplayThread *replayed)
{
    SyncPoint *points = (SyncPoint *)replayed->points->data;
    uint32_t count = replayed->points->len;
    uint32_t sorted = 1;
    while (sorted < count && compare_points(&points[sorted - 1], &points[sorted]) <= 0)
        sorted++;
    if (sorted >= count)
        return;
    /* Most threads have one long run in order and a few sync points after it, so only those are
     * sorted. */
    g_autoptr(GArray) rest = g_array_new(false, false, sizeof(SyncPoint));
    g_array_append_vals(rest, points + sorted, count - sorted);
    g_array_sort(rest, compare_points);
    for (uint32_t left = rest->len; left;) {
        const SyncPoint *last = &g_array_index(rest, SyncPoint, left - 1);
        if (sorted && compare_points(&points[sorted - 1], last) > 0) {
            points[--count] = points[--sorted];
        } else {
            points[--count] = *last;
            left--;
        }
    }
}
