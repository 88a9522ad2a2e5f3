#include "query/replay/cast.h"

#include "base/merge_heap.h"

enum {
    LONG_QUEUE = 1000000, /* longer than a wake-up takes, or a waker that is about to sleep */
    EXIT_WORK = 2000000,  /* the most that a thread computes after its exit has woken its parent */
    EXIT_INTERVALS = 12,
    COLLISION_PART = 50,
};

/* A thread outside the focus is needed from `since`, when `requester` began to wait, to `until`. */
typedef struct {
    ThreadId thread, requester;
    int64_t since, until;
} Request;

typedef struct {
    Cast *cast;
    GArray *requests; /* a heap of Request *, the latest `until` first */
} Casting;

static void role_free(void *data)
{
    Role *role = data;
    g_array_unref(role->scenes);
    g_clear_pointer(&role->cues, g_array_unref);
    g_clear_pointer(&role->vigils, g_array_unref);
    g_clear_pointer(&role->collisions, g_array_unref);
    g_free(role);
}

static Role *role_for(Cast *cast, ThreadId id)
{
    if (!cast->role_of[id]) {
        Role *role = cast->role_of[id] = g_new(Role, 1);
        *role = (Role){.thread = model_thread(cast->model, id),
                       .scenes = g_array_new(false, false, sizeof(Scene)),
                       .cues = g_array_new(false, false, sizeof(Cue)),
                       .last_waker = NO_THREAD,
                       .last_supplier = NO_THREAD,
                       .reaped_at = -1};
        g_ptr_array_add(cast->roles, role);
    }
    return cast->role_of[id];
}

static bool was_there(const Cast *cast, ThreadId id, int64_t time)
{
    if (id == NO_THREAD || time <= cast->focus->start)
        return false;
    const Thread *thread =
        cast->role_of[id] ? cast->role_of[id]->thread : model_thread(cast->model, id);
    return thread->observed && !thread_is_idle(thread) && thread->start <= time &&
           (time <= thread->end || thread->exited);
}

bool cast_follows(const Cast *cast, const Interval *wait)
{
    return wait->wake == WAKE_THREAD && wait->other != wait->thread &&
           !(wait->flags & INTERVAL_GAP) && was_there(cast, wait->other, wait->end);
}

bool cast_is_reaping(const Cast *cast, const Interval *wait)
{
    const Role *waker = cast->role_of[wait->other];
    return waker && waker->reaped_at == wait->end && waker->thread->parent == wait->thread;
}

bool cast_is_exiting(const Cast *cast, const Thread *thread, int64_t time)
{
    uint32_t count = history_count(cast->history, thread->id);
    int64_t work = 0;
    for (uint32_t back = 1; back <= MIN(count, EXIT_INTERVALS); back++) {
        Interval interval = history_interval(cast->history, thread->id, count - back);
        if (interval.state == STATE_RUNNING)
            work += interval.end - MAX(interval.start, time);
        if (work > EXIT_WORK || interval.state == STATE_SLEEP)
            return false;
        if (interval.start <= time)
            return true;
    }
    return false;
}

/* `sleeper` needs what `thread` did during `wait`. */
static void request(Casting *casting, ThreadId thread, const Role *sleeper, const Scene *scene,
                    Span wait)
{
    if (role_for(casting->cast, thread)->in_focus)
        return;
    Request *made = g_new(Request, 1);
    *made = (Request){thread, sleeper->thread->id, wait.start, wait.end};
    if (!sleeper->in_focus && scene->requested > wait.start) {
        made->requester = scene->requester;
        made->since = MIN(scene->requested, wait.end);
    }
    merge_heap_add(casting->requests, (MergeHead){-wait.end, thread, made});
}

static void note_exchange(Role *role, ThreadId other)
{
    role->exchanges++;
    if (role->partner_votes == 0)
        role->partner = other;
    role->partner_votes += role->partner == other ? 1 : -1;
}

/* A thread that has long been on its own and then waits for a moment has met a lock. Had it come at
 * another time it would have met another holder, or none: it does not depend on this one. */
static bool note_collision(Cast *cast, Role *role, const Scene *scene, const Interval *wait,
                           uint32_t index)
{
    role->collided += wait->end - wait->start;
    int64_t alone = wait->start - MAX(role->independent_since, scene->start);
    if (!role->in_focus || role->collided >= alone / COLLISION_PART || wait->source) {
        role->independent_since = wait->end;
        role->collided = 0;
        return false;
    }
    if (!role->collisions)
        role->collisions = g_array_new(false, false, sizeof(uint32_t));
    g_array_append_val(role->collisions, index);
    cast_tie(cast, cast->role_of[wait->other], wait->end, role, wait->end, IN_TIGHT);
    return true;
}

static void note_wakeup(Casting *casting, Role *role, const Scene *scene, const Interval *wait,
                        uint32_t index)
{
    Cast *cast = casting->cast;
    request(casting, wait->other, role, scene, (Span){wait->start, wait->end});
    Role *waker = cast->role_of[wait->other];
    if (waker->thread->parent == wait->thread) {
        if (waker->in_focus && role->in_focus && role_exits(waker) && waker->reaped_at < 0 &&
            cast_is_exiting(cast, waker->thread, wait->end))
            waker->reaped_at = wait->end;
        if (cast_is_reaping(cast, wait))
            return;
    }
    if (note_collision(cast, role, scene, wait, index))
        return;
    if (waker->thread->parent != wait->thread && wait->other != role->thread->parent) {
        role->last_supplier = wait->other;
        role->last_supplied = wait->end;
    }
    note_exchange(role, wait->other);
    note_exchange(waker, wait->thread);
    Cue cue = {wait->end,
               {STEP_SIGNAL, 0, cast_wakeup_channel(cast, wait->other, role)},
               .slept = MIN(wait->end - wait->start, MAX_SLEPT),
               .is_wakeup = true,
               .is_reply = wait->source != NULL};
    g_array_append_val(waker->cues, cue);
}

static void note_queue(Role *role, const Interval *queue, uint32_t index)
{
    int64_t length = queue->end - queue->start;
    role->queued += length;
    if (length < LONG_QUEUE)
        return;
    /* Reservoir sampling, with a hash for its random numbers. */
    uint32_t seen = role->long_queues++;
    uint32_t slot = seen < QUEUE_SAMPLES ? seen : (seen * 2654435761U >> 8) % (seen + 1);
    if (slot < QUEUE_SAMPLES)
        role->queue_samples[slot] = index;
}

static void read_scene(Casting *casting, Role *role, const Scene *scene)
{
    Cast *cast = casting->cast;
    for (uint32_t index = scene->first; index <= scene->last; index++) {
        Interval interval = scene_interval(cast, role, scene, index);
        if (interval.state == STATE_RUNNING)
            role->running += interval.end - interval.start;
        else if (state_wants_cpu(interval.state))
            note_queue(role, &interval, index);
        else if (cast_follows(cast, &interval))
            note_wakeup(casting, role, scene, &interval, index);
        else
            role->outside_waits++;
    }
    const Thread *thread = role->thread;
    if (thread->born && scene->first == 0 && was_there(cast, thread->parent, thread->start)) {
        request(casting, thread->parent, role, scene, (Span){cast->focus->start, thread->start});
        role->forked = true;
        cast_tie(cast, cast->role_of[thread->parent], thread->start, role, thread->start, IN_ALL);
    }
}

/* A stage that always found its input ready still cannot end before its producer has. */
static void tie_to_supplier(Casting *casting, Role *role, const Scene *scene)
{
    if (role->last_supplier == NO_THREAD || !role_exits(role))
        return;
    Role *supplier = casting->cast->role_of[role->last_supplier];
    int64_t end = supplier->thread->end;
    if (!supplier->thread->exited || end > role_last_moment(role))
        return;
    request(casting, role->last_supplier, role, scene, (Span){role->last_supplied, end});
    cast_tie(casting->cast, supplier, end, role, role_last_moment(role), IN_LIKELY | IN_TIGHT);
}

static bool is_rest(const Interval *interval)
{
    return interval->state == STATE_SLEEP || interval->state == STATE_UNKNOWN;
}

/* Whether the thread went from the interval `index` to the scene without a wait, and the scene
 * begins with a wait that is its own: for a thread or a timer, but not for another's I/O. */
static bool leads_into(const Cast *cast, ThreadId thread, uint32_t index, const Scene *scene)
{
    while (++index < scene->first) {
        Interval between = history_interval(cast->history, thread, index);
        if (interval_is_off_queue(&between))
            return false;
    }
    uint8_t wake = history_interval(cast->history, thread, scene->first).wake;
    return wake == WAKE_THREAD || wake == WAKE_TIMER;
}

/* Takes in the thread's history back to the rest that it was in, or had left, when it was asked.
 * Its other business is left out: an unrelated timer would tie the replay to the clock. */
static void grant(Casting *casting, const Request *asked)
{
    Cast *cast = casting->cast;
    Role *role = cast->role_of[asked->thread];
    GArray *scenes = role->scenes;
    Scene *later = scenes->len ? &g_array_index(scenes, Scene, scenes->len - 1) : NULL;
    bool overlaps = later && later->start <= asked->until;
    if (overlaps && (later->start <= asked->since || later->first == 0))
        return;
    Scene added = {.end = overlaps ? later->start : asked->until,
                   .last = overlaps ? later->first - 1
                                    : history_find(cast->history, asked->thread, asked->until),
                   .requester = asked->requester,
                   .requested = asked->since};
    bool joins = overlaps || (later && leads_into(cast, asked->thread, added.last, later));
    if (joins) {
        added.last = later->first - 1;
        added.end = later->start;
    }
    for (added.first = added.last;; added.first--) {
        Interval interval = history_interval(cast->history, asked->thread, added.first);
        added.start = MAX(interval.start, cast->focus->start);
        if (added.first == 0 || interval.start <= cast->focus->start ||
            (is_rest(&interval) && interval.start <= asked->since && interval.end <= added.end))
            break;
    }
    read_scene(casting, role, &added);
    if (joins) {
        added.last = later->last;
        added.end = later->end;
        *later = added;
    } else {
        g_array_append_val(scenes, added);
    }
}

/* A helper that an interrupt woke, such as a kworker, waits from when it was asked. */
static void tie_to_requesters(Cast *cast, Role *role)
{
    for (uint32_t i = 0; i < role->scenes->len; i++) {
        const Scene *scene = &g_array_index(role->scenes, Scene, i);
        Interval first = scene_interval(cast, role, scene, scene->first);
        if (is_rest(&first) && !cast_follows(cast, &first)) {
            cast_tie(cast, cast->role_of[scene->requester], scene->requested, role,
                     scene->requested, IN_ALL);
        }
    }
}

static void cast_focus(Cast *cast)
{
    const Focus *focus = cast->focus;
    for (uint32_t i = 0; i < focus->threads->len; i++) {
        const Thread *thread =
            model_thread(cast->model, g_array_index(focus->threads, ThreadId, i));
        Scene scene = {MAX(thread->start, focus->start), MIN(thread->end, focus->end)};
        if (!thread->observed || scene.start > scene.end)
            continue;
        scene.first =
            scene.start > thread->start ? history_find(cast->history, thread->id, scene.start) : 0;
        scene.last = history_find(cast->history, thread->id, scene.end);
        Role *role = role_for(cast, thread->id);
        role->in_focus = true;
        g_array_append_val(role->scenes, scene);
    }
}

Cast *cast_new(const Model *model, const History *history, const Focus *focus)
{
    Cast *cast = g_new(Cast, 1);
    *cast = (Cast){model, history, focus, g_ptr_array_new_with_free_func(role_free),
                   g_new0(Role *, model_thread_count(model))};
    record_set_init(&cast->channels, 2 * sizeof(ThreadId));
    g_autoptr(GArray) requests = merge_heap_new();
    Casting casting = {cast, requests};

    cast_focus(cast);
    uint32_t focused = cast->roles->len;
    for (uint32_t i = 0; i < focused; i++) {
        Role *role = cast->roles->pdata[i];
        read_scene(&casting, role, (Scene *)role->scenes->data);
    }
    for (uint32_t i = 0; i < focused; i++) {
        Role *role = cast->roles->pdata[i];
        tie_to_supplier(&casting, role, (Scene *)role->scenes->data);
    }
    /* A request only makes earlier ones, so each thread's scenes grow backwards. */
    while (requests->len) {
        g_autofree Request *asked = merge_heap_first(requests)->source;
        merge_heap_remove_first(requests);
        grant(&casting, asked);
    }
    for (uint32_t i = focused; i < cast->roles->len; i++)
        tie_to_requesters(cast, cast->roles->pdata[i]);
    return cast;
}

void cast_free(Cast *cast)
{
    g_ptr_array_unref(cast->roles);
    g_free(cast->role_of);
    record_set_clear(&cast->channels);
    g_free(cast);
}
