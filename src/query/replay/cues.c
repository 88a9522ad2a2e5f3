#include "query/replay/cast.h"

uint32_t cast_wakeup_channel(Cast *cast, ThreadId waker, Role *sleeper)
{
    if (sleeper->last_waker != waker) {
        sleeper->last_waker = waker;
        sleeper->last_channel =
            record_set_add(&cast->channels, (ThreadId[]){waker, sleeper->thread->id});
    }
    return sleeper->last_channel;
}

uint32_t cast_new_channel(Cast *cast)
{
    return record_set_add(&cast->channels, (ThreadId[]){NO_THREAD, cast->channels.count});
}

void role_cue(Role *role, int64_t time, StepKind kind, unsigned readings, uint32_t channel)
{
    g_array_append_val(role->cues, ((Cue){time, {kind, readings, channel}}));
}

void cast_tie(Cast *cast, Role *from, int64_t from_time, Role *to, int64_t to_time,
              unsigned readings)
{
    uint32_t channel = cast_new_channel(cast);
    role_cue(from, from_time, STEP_SIGNAL, 0, channel);
    role_cue(to, to_time, STEP_AWAIT, readings, channel);
}

static int compare_cues(const void *left, const void *right)
{
    const Cue *a = left;
    const Cue *b = right;
    if (a->time != b->time)
        return a->time < b->time ? -1 : 1;
    return (int)a->action.kind - (int)b->action.kind;
}

void role_sort_cues(Role *role)
{
    Cue *cues = (Cue *)role->cues->data;
    uint32_t count = role->cues->len;
    uint32_t sorted = 1;
    while (sorted < count && compare_cues(&cues[sorted - 1], &cues[sorted]) <= 0)
        sorted++;
    if (sorted >= count)
        return;
    /* Most threads have one long run in order and a few cues after it, so only those are sorted. */
    g_autoptr(GArray) rest = g_array_new(false, false, sizeof(Cue));
    g_array_append_vals(rest, cues + sorted, count - sorted);
    g_array_sort(rest, compare_cues);
    for (uint32_t left = rest->len; left;) {
        const Cue *last = &g_array_index(rest, Cue, left - 1);
        if (sorted && compare_cues(&cues[sorted - 1], last) > 0) {
            cues[--count] = cues[--sorted];
        } else {
            cues[--count] = *last;
            left--;
        }
    }
}
