#include "graph/dependencies.h"

#include "base/merge_heap.h"
#include "graph/infer/event_loop.h"
#include "graph/infer/thresholds.h"

/* A thread outside the query is needed from `since`, when `requester` began to wait, to `until`. */
typedef struct {
    ThreadId thread, requester;
    int64_t since, until;
    bool in_kernel; /* the wait was uninterruptible */
} Request;

typedef struct {
    Dependencies *deps;
    GArray *requests; /* a heap of Request *, the latest `until` first */
} Search;

static void replay_thread_free(void *data)
{
    ReplayThread *replayed = data;
    g_array_unref(replayed->slices);
    g_array_unref(replayed->points);
    g_clear_pointer(&replayed->poll_loops, g_array_unref);
    g_free(replayed);
}

static ReplayThread *replay_thread_for(Dependencies *deps, ThreadId id)
{
    if (!deps->by_id[id]) {
        ReplayThread *replayed = deps->by_id[id] = g_new(ReplayThread, 1);
        *replayed = (ReplayThread){.thread = model_thread(deps->model, id),
                                   .slices = g_array_new(false, false, sizeof(HistorySlice)),
                                   .points = g_array_new(false, false, sizeof(SyncPoint)),
                                   .last_channel_key.waker = NO_THREAD,
                                   .last_supplier = NO_THREAD,
                                   .reaped_at = -1};
        g_ptr_array_add(deps->threads, replayed);
    }
    return deps->by_id[id];
}

static bool was_there(const Dependencies *deps, ThreadId id, int64_t time)
{
    if (id == NO_THREAD || time <= deps->query.span.start)
        return false;
    const Thread *thread =
        deps->by_id[id] ? deps->by_id[id]->thread : model_thread(deps->model, id);
    return thread->observed && !thread_is_idle(thread) && thread->start <= time &&
           (time <= thread->end || thread->exited);
}

bool deps_follows(const Dependencies *deps, const Interval *wait)
{
    return wait->wake == WAKE_THREAD && wait->other != wait->thread &&
           !(wait->flags & INTERVAL_GAP) && was_there(deps, wait->other, wait->end);
}

bool deps_is_join(const Dependencies *deps, const Interval *wait, uint32_t index)
{
    const ReplayThread *child = deps->by_id[wait->other];
    return graph_tags(deps->graph, wait->thread, index) & TAG_EXIT && child->in_query &&
           deps->by_id[wait->thread]->in_query && replay_exits(child);
}

bool deps_is_chance(const Dependencies *deps, const Interval *wait, uint32_t index)
{
    return graph_tags(deps->graph, wait->thread, index) & TAG_CHANCE &&
           deps->by_id[wait->thread]->in_query;
}

Interval slice_interval(const Dependencies *deps, const ReplayThread *replayed,
                        const HistorySlice *slice, uint32_t index)
{
    ThreadId id = replayed->thread->id;
    Interval interval = graph_wait(deps->graph, id, index);
    if (graph_tags(deps->graph, id, index) & TAG_REPEATED && index < slice->last &&
        history_span(deps->history, id, index).end < interval.end)
        interval = (Interval){interval.start, interval.start, .thread = id, .cpu = NO_CPU};
    if (interval.end > slice->end) {
        interval.flags |= INTERVAL_OPEN_END;
        interval.wake = WAKE_UNKNOWN;
    }
    interval.start = CLAMP(interval.start, slice->start, slice->end);
    interval.end = CLAMP(interval.end, slice->start, slice->end);
    return interval;
}

/* `sleeper` needs what `thread` did during `wait`. */
static void request(Search *search, ThreadId thread, const ReplayThread *sleeper,
                    const HistorySlice *slice, Span wait, bool in_kernel)
{
    if (replay_thread_for(search->deps, thread)->in_query)
        return;
    Request *made = g_new(Request, 1);
    *made = (Request){thread, sleeper->thread->id, wait.start, wait.end, in_kernel};
    if (!sleeper->in_query && slice->requested > wait.start) {
        made->requester = slice->requester;
        made->since = MIN(slice->requested, wait.end);
    }
    merge_heap_add(search->requests, (MergeHead){-wait.end, thread, made});
}

static void note_exchange(ReplayThread *replayed, ThreadId other)
{
    replayed->exchanges++;
    if (replayed->partner_votes == 0)
        replayed->partner = other;
    replayed->partner_votes += replayed->partner == other ? 1 : -1;
}

/* Whoever held a lock, or answered over a socket, need not end for the sleeper to end. */
static bool is_supply(const Dependencies *deps, const Interval *wait)
{
    return graph_site(deps->graph, wait->site).kind != WAIT_LOCK && wait->state != STATE_BLOCKED &&
           (!wait->source || deps->by_id[wait->other]->in_query);
}

static void note_wakeup(Search *search, ReplayThread *replayed, const HistorySlice *slice,
                        const Interval *wait, uint32_t index)
{
    Dependencies *deps = search->deps;
    Span needed = {wait->start, wait->end};
    needed.start = graph_queued_since(deps->graph, wait->thread, needed, wait->site, wait->other);
    request(search, wait->other, replayed, slice, needed, wait->state == STATE_BLOCKED);
    ReplayThread *waker = deps->by_id[wait->other];
    if (deps_is_join(deps, wait, index)) {
        waker->reaped_at = wait->end;
        return;
    }
    if (deps_is_chance(deps, wait, index)) {
        if (graph_site(deps->graph, wait->site).kind != WAIT_LOCK)
            deps_tie(deps, waker, wait->end, replayed, wait->end, IN_MOST);
        return;
    }
    if (waker->thread->parent != wait->thread && wait->other != replayed->thread->parent &&
        is_supply(deps, wait)) {
        replayed->last_supplier = wait->other;
        replayed->last_supplied = wait->end;
    }
    note_exchange(replayed, wait->other);
    note_exchange(waker, wait->thread);
    SyncPoint point = {wait->end,
                       {STEP_SIGNAL, 0, deps_wakeup_channel(deps, wait)},
                       .slept = MIN(wait->end - wait->start, MAX_SLEPT),
                       .is_wakeup = true,
                       .is_reply = wait->source != NULL};
    g_array_append_val(waker->points, point);
}

static void read_slice(Search *search, ReplayThread *replayed, const HistorySlice *slice)
{
    Dependencies *deps = search->deps;
    for (uint32_t index = slice->first; index <= slice->last; index++) {
        Interval interval = slice_interval(deps, replayed, slice, index);
        if (interval.state == STATE_RUNNING)
            replayed->running += interval.end - interval.start;
        else if (state_wants_cpu(interval.state))
            replayed->queued += interval.end - interval.start;
        else if (deps_follows(deps, &interval))
            note_wakeup(search, replayed, slice, &interval, index);
        else
            replayed->outside_waits++;
    }
    const Thread *thread = replayed->thread;
    if (thread->born && slice->first == 0 && was_there(deps, thread->parent, thread->start)) {
        request(search, thread->parent, replayed, slice,
                (Span){deps->query.span.start, thread->start}, false);
        replayed->forked = true;
        deps_tie(deps, deps->by_id[thread->parent], thread->start, replayed, thread->start, IN_ALL);
    }
}

/* A stage that always found its input ready still cannot end before its producer has. */
static void tie_to_supplier(Search *search, ReplayThread *replayed, const HistorySlice *slice)
{
    if (replayed->last_supplier == NO_THREAD || !replay_exits(replayed))
        return;
    ReplayThread *supplier = search->deps->by_id[replayed->last_supplier];
    int64_t end = supplier->thread->end;
    if (!supplier->thread->exited || end > replay_last_moment(replayed))
        return;
    request(search, replayed->last_supplier, replayed, slice, (Span){replayed->last_supplied, end},
            false);
    deps_tie(search->deps, supplier, end, replayed, replay_last_moment(replayed),
             IN_LIKELY | IN_MOST);
}

static bool is_asleep(const Interval *interval)
{
    return interval->state == STATE_SLEEP || interval->state == STATE_UNKNOWN;
}

/* Whether the thread went from the interval `index` to the slice without a wait, and the slice
 * begins with a wait that is its own: for a thread, or for a timer while it was wanted, but not for
 * another's I/O. */
static bool leads_into(const Dependencies *deps, ThreadId thread, uint32_t index,
                       const HistorySlice *slice)
{
    while (++index < slice->first) {
        Interval between = history_interval(deps->history, thread, index);
        if (interval_is_off_queue(&between))
            return false;
    }
    Interval first = history_interval(deps->history, thread, slice->first);
    return first.wake == WAKE_THREAD || (first.wake == WAKE_TIMER && first.end > slice->requested);
}

/* Whether a thread that was at work when another blocked on it had been asked for nothing. It then
 * held one of the kernel's locks, and what it did before is no part of the wait. */
static bool was_met_at_work(const Dependencies *deps, const Request *asked, uint32_t *index)
{
    *index = history_find(deps->history, asked->thread, asked->since);
    for (uint32_t back = 0; back <= MIN(*index, ASKED_INTERVALS); back++) {
        Interval interval = history_interval(deps->history, asked->thread, *index - back);
        if (is_asleep(&interval))
            return back && interval.wake != WAKE_THREAD;
    }
    return *index > ASKED_INTERVALS;
}

/* Adds the thread's history from the sleep that it was in when it was asked, or from its last sleep
 * before that. Its other work is left out: an unrelated timer would tie the replay to the clock. */
static void add_requested_slice(Search *search, const Request *asked)
{
    Dependencies *deps = search->deps;
    ReplayThread *replayed = deps->by_id[asked->thread];
    GArray *slices = replayed->slices;
    HistorySlice *later =
        slices->len ? &g_array_index(slices, HistorySlice, slices->len - 1) : NULL;
    bool overlaps = later && later->start <= asked->until;
    if (overlaps && (later->start <= asked->since || later->first == 0))
        return;
    HistorySlice added = {.end = overlaps ? later->start : asked->until,
                          .last = overlaps
                                      ? later->first - 1
                                      : history_find(deps->history, asked->thread, asked->until),
                          .requester = asked->requester,
                          .requested = asked->since};
    bool joins = overlaps || (later && leads_into(deps, asked->thread, added.last, later));
    if (joins) {
        added.last = later->first - 1;
        added.end = later->start;
    }
    uint32_t met_in = 0;
    bool was_met = asked->in_kernel && was_met_at_work(deps, asked, &met_in);
    for (added.first = added.last;; added.first--) {
        Interval interval = history_interval(deps->history, asked->thread, added.first);
        added.start = MAX(interval.start, deps->query.span.start);
        if (was_met && added.first <= met_in) {
            added.start = CLAMP(asked->since, added.start, added.end);
            break;
        }
        if (added.first == 0 || interval.start <= deps->query.span.start ||
            (is_asleep(&interval) && interval.start <= asked->since && interval.end <= added.end))
            break;
    }
    read_slice(search, replayed, &added);
    if (joins) {
        added.last = later->last;
        added.end = later->end;
        *later = added;
    } else {
        g_array_append_val(slices, added);
    }
}

/* A helper that an interrupt woke, such as a kworker, waits from when it was asked. One that
 * appears from nowhere, such as a server's thread for one request, does so because it was asked. */
static void tie_to_requesters(Dependencies *deps, ReplayThread *replayed)
{
    for (uint32_t i = 0; i < replayed->slices->len; i++) {
        const HistorySlice *slice = &g_array_index(replayed->slices, HistorySlice, i);
        Interval first = slice_interval(deps, replayed, slice, slice->first);
        if (deps_follows(deps, &first) || (slice->first == 0 && replayed->forked))
            continue;
        /* A sleep that was over by then is the helper's own affair, and holds nobody up. */
        int64_t awake = is_asleep(&first) ? MAX(first.start, first.end - 1) : slice->start;
        int64_t asked = MIN(slice->requested, awake);
        deps_tie(deps, deps->by_id[slice->requester], asked, replayed, asked, IN_ALL);
    }
}

static void add_queried_threads(Dependencies *deps)
{
    Span span = deps->query.span;
    for (uint32_t i = 0; i < deps->query.count; i++) {
        const Thread *thread = model_thread(deps->model, deps->query.threads[i]);
        HistorySlice slice = {MAX(thread->start, span.start), MIN(thread->end, span.end)};
        if (!thread->observed || slice.start > slice.end)
            continue;
        slice.first =
            slice.start > thread->start ? history_find(deps->history, thread->id, slice.start) : 0;
        slice.last = history_find(deps->history, thread->id, slice.end);
        ReplayThread *replayed = replay_thread_for(deps, thread->id);
        replayed->in_query = true;
        g_array_append_val(replayed->slices, slice);
    }
}

Dependencies *deps_new(const WaitGraph *graph, const Query *query)
{
    const Model *model = graph_model(graph);
    Dependencies *deps = g_new(Dependencies, 1);
    *deps = (Dependencies){graph,
                           model,
                           graph_history(graph),
                           *query,
                           g_ptr_array_new_with_free_func(replay_thread_free),
                           g_new0(ReplayThread *, model_thread_count(model))};
    record_set_init(&deps->channels, sizeof(ChannelKey));
    g_autoptr(GArray) requests = merge_heap_new();
    Search search = {deps, requests};

    add_queried_threads(deps);
    uint32_t queried = deps->threads->len;
    for (uint32_t i = 0; i < queried; i++) {
        ReplayThread *replayed = deps->threads->pdata[i];
        read_slice(&search, replayed, (HistorySlice *)replayed->slices->data);
    }
    for (uint32_t i = 0; i < queried; i++) {
        ReplayThread *replayed = deps->threads->pdata[i];
        tie_to_supplier(&search, replayed, (HistorySlice *)replayed->slices->data);
    }
    /* A request only makes earlier ones, so each thread's slices grow backwards. */
    while (requests->len) {
        g_autofree Request *asked = merge_heap_first(requests)->source;
        merge_heap_remove_first(requests);
        add_requested_slice(&search, asked);
    }
    for (uint32_t i = queried; i < deps->threads->len; i++)
        tie_to_requesters(deps, deps->threads->pdata[i]);

    infer_fork_joins(deps);
    infer_poll_loops(deps);
    infer_periodic_waits(deps);
    infer_worker_pools(deps);
    infer_affinity(deps);
    for (uint32_t i = 0; i < deps->threads->len; i++)
        sort_sync_points(deps->threads->pdata[i]);
    return deps;
}

void deps_free(Dependencies *deps)
{
    g_ptr_array_unref(deps->threads);
    g_free(deps->by_id);
    record_set_clear(&deps->channels);
    g_array_unref(deps->cpu_set_sizes);
    g_free(deps);
}
