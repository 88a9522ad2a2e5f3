/* A semaphore, a pool of connections or a lock that is built on a condition variable looks like any
 * other wait for a signal. But its users take turns: they wait at one place in their code, and are
 * woken one at a time by others who wait there too. Idle workers are woken by a producer instead,
 * and threads at a barrier all at once. */
#include "graph/builder.h"

#include "base/intern.h"
#include "event/own_frame.h"
#include "graph/infer/thresholds.h"

#include <string.h>

typedef struct {
    int64_t time;
    ThreadId waker, sleeper;
} Wakeup;

/* A line of the program's own code that waits for a condition. */
typedef struct {
    GArray *wakeups; /* Wakeup */
    uint32_t waits, waiters;
    WaitSiteId site; /* of one of the waits */
    WaitSiteId lock; /* what they are taken for; or 0 */
} Place;

typedef struct {
    WaitGraph *graph;
    KeyedArray places;   /* a function and a line -> Place */
    KeyedArray by_stack; /* -> an index into `places`, plus one; 0 if it has no such line */
    RecordSet waiters;   /* an index into `places`, and a thread */
} Search;

static uint32_t place_number(Search *search, WaitSiteId site, StackId stack)
{
    if (!stack || graph_site(search->graph, site).kind != WAIT_CONDITION)
        return 0;
    bool is_new;
    uint32_t index = keyed_array_index(&search->by_stack, &(uint64_t){stack}, &is_new);
    uint32_t *number = keyed_array_at(&search->by_stack, uint32_t, index);
    const StackTable *stacks = model_trace(search->graph->model)->stacks;
    StackId own = is_new ? stack_own_frame(stacks, stack) : 0;
    if (own) {
        Frame frame = stack_frame(stacks, own);
        uint64_t key[] = {(uintptr_t)frame.function, frame.line};
        *number = keyed_array_index(&search->places, key, NULL) + 1;
    }
    return *number;
}

static void note_wait(Search *search, const Interval *wait)
{
    uint32_t number = place_number(search, wait->site, wait->stack);
    if (!number)
        return;
    Place *place = keyed_array_at(&search->places, Place, number - 1);
    if (!place->wakeups)
        *place = (Place){g_array_new(false, false, sizeof(Wakeup)), .site = wait->site};
    uint32_t known = search->waiters.count;
    place->waiters += record_set_add(&search->waiters, (uint32_t[]){number, wait->thread}) == known;
    place->waits++;
    if (wait->wake == WAKE_THREAD)
        g_array_append_val(place->wakeups, ((Wakeup){wait->end, wait->other, wait->thread}));
}

static int by_time(const void *left, const void *right)
{
    const Wakeup *a = left;
    const Wakeup *b = right;
    return (a->time > b->time) - (a->time < b->time);
}

static bool is_taken_in_turns(Search *search, const Place *place, uint32_t number)
{
    uint32_t count = place->wakeups->len;
    if (place->waiters < MIN_TURN_TAKERS || count < MIN_TURNS)
        return false;
    g_array_sort(place->wakeups, by_time);
    const Wakeup *all = (const Wakeup *)place->wakeups->data;
    int64_t at_once = (all[count - 1].time - all->time) / count / BROADCAST_PART;
    uint32_t waiters = search->waiters.count; /* those that the look-ups add come after them */
    uint32_t turns = 0;
    for (uint32_t i = 1; i < count; i++) {
        /* Some queues leave it to each worker to wake the next. */
        bool is_broadcast =
            all[i].time - all[i - 1].time <= at_once &&
            (all[i].waker == all[i - 1].waker || all[i].waker == all[i - 1].sleeper);
        turns += !is_broadcast &&
                 record_set_add(&search->waiters, (uint32_t[]){number, all[i].waker}) < waiters;
    }
    return turns >= place->waits - place->waits / OTHER_WAITS_PART;
}

/* It is named for its futex's symbol, if that has one. */
static WaitSiteId add_lock(const WaitGraph *graph, const Place *place, uint32_t ordinal)
{
    const char *futex = graph_resource(graph, place->site).name;
    const char *name = futex && !g_str_has_prefix(futex, "futex")
                           ? intern_printf("%.*s", (int)strcspn(futex, "+"), futex)
                       : ordinal == 1 ? intern_string("semaphore or pool")
                                      : intern_printf("semaphore or pool #%u", ordinal);
    ResourceTable *table = model_trace(graph->model)->resources;
    WaitSite site = graph_site(graph, place->site);
    site.kind = WAIT_LOCK;
    site.resource = resource_add(table, &(Resource){RESOURCE_LOCK, UINT64_MAX, name});
    return wait_site_add(table, &site);
}

static WaitSiteId revised_site(void *data, WaitSiteId site, StackId stack)
{
    Search *search = data;
    uint32_t number = place_number(search, site, stack);
    WaitSiteId lock = number ? keyed_array_at(&search->places, Place, number - 1)->lock : 0;
    return lock ? lock : site;
}

void infer_turn_taking(WaitGraph *graph)
{
    Search search = {graph};
    keyed_array_init(&search.places, sizeof(uint64_t[2]), sizeof(Place));
    keyed_array_init(&search.by_stack, sizeof(uint64_t), sizeof(uint32_t));
    record_set_init(&search.waiters, sizeof(uint32_t[2]));
    for (ThreadId id = 0; id < graph->threads->len; id++) {
        uint32_t count =
            graph_thread(graph, id)->has & HAS_SITE ? history_count(graph->history, id) : 0;
        for (uint32_t index = 0; index < count; index++) {
            Interval wait = history_interval(graph->history, id, index);
            note_wait(&search, &wait);
        }
    }
    graph->first_guessed_site = wait_site_count(model_trace(graph->model)->resources);
    uint32_t locks = 0;
    for (uint32_t i = 0; i < search.places.keys.count; i++) {
        Place *place = keyed_array_at(&search.places, Place, i);
        if (is_taken_in_turns(&search, place, i + 1))
            place->lock = add_lock(graph, place, ++locks);
        g_array_unref(place->wakeups);
    }
    if (locks)
        history_revise_sites(graph->history, revised_site, &search);
    keyed_array_clear(&search.places);
    keyed_array_clear(&search.by_stack);
    record_set_clear(&search.waiters);
}
