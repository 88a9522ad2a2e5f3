/* A trace does not record affinity. A thread is taken to be confined to the CPUs that it used if it
 * kept waiting for them while another stood idle. */
#include "query/replay/cpus.h"

enum {
    NOTABLE_PART = 20, /* less than a twentieth of a thread's running time is passed over */
    MAX_CPUS_TRIED = 32,
};

typedef struct {
    ThreadId thread;
    uint32_t cpu;
} Use;

static int compare_uses(const void *left, const void *right)
{
    const Use *a = left;
    const Use *b = right;
    if (a->thread != b->thread)
        return a->thread < b->thread ? -1 : 1;
    return (int)a->cpu - (int)b->cpu;
}

/* The CPUs on which each role ran for a notable time, by thread. */
static GArray *find_uses(const Cast *cast, uint32_t cpus)
{
    GArray *uses = g_array_new(false, false, sizeof(Use));
    g_autofree int64_t *ran = g_new0(int64_t, cpus);
    for (uint32_t i = 0; i < cast->roles->len; i++) {
        const Role *role = cast->roles->pdata[i];
        const Scene *scene = (Scene *)role->scenes->data;
        if (!role_competes(role))
            continue;
        uint32_t first = uses->len;
        int64_t total = 0;
        for (uint32_t index = scene->first; index <= scene->last; index++) {
            Interval run = scene_interval(cast, role, scene, index);
            if (run.state != STATE_RUNNING || run.cpu >= cpus || run.end == run.start)
                continue;
            if (!ran[run.cpu])
                g_array_append_val(uses, ((Use){run.thread, run.cpu}));
            ran[run.cpu] += run.end - run.start;
            total += run.end - run.start;
        }
        double notable = (double)total / NOTABLE_PART / MAX(uses->len - first, 1);
        for (uint32_t at = uses->len; at-- > first;) {
            uint32_t cpu = g_array_index(uses, Use, at).cpu;
            if (ran[cpu] < notable)
                g_array_remove_index_fast(uses, at);
            ran[cpu] = 0;
        }
    }
    g_array_sort(uses, compare_uses);
    return uses;
}

static bool was_idle(const History *history, uint32_t cpu, const Interval *queue)
{
    int64_t quarter = (queue->end - queue->start) / 4;
    uint32_t next = history_find_turn(history, cpu, queue->start + quarter);
    return next == history_turn_count(history, cpu) ||
           history_turn(history, cpu, next).start >= queue->end - quarter;
}

/* Whether a CPU that is not among `uses` stood idle during the wait. */
static bool was_stranded(const Cast *cast, const Interval *queue, const Use *uses, uint32_t count)
{
    uint32_t cpus = model_trace(cast->model)->cpus;
    uint32_t stride = 1 + cpus / MAX_CPUS_TRIED;
    for (Use other = {queue->thread, 0}; other.cpu < cpus; other.cpu += stride) {
        if (!(count && bsearch(&other, uses, count, sizeof *uses, compare_uses)) &&
            was_idle(cast->history, other.cpu, queue))
            return true;
    }
    return false;
}

static bool queued_notably(const Role *role)
{
    return role->long_queues >= 2 && role->queued >= role->running / NOTABLE_PART;
}

static bool is_confined(const Cast *cast, const Role *role, const Use *uses, uint32_t count)
{
    if (!queued_notably(role))
        return false;
    uint32_t samples = MIN(role->long_queues, QUEUE_SAMPLES);
    uint32_t stranded = 0;
    for (uint32_t i = 0; i < samples; i++) {
        Interval queue = history_interval(cast->history, role->thread->id, role->queue_samples[i]);
        stranded += was_stranded(cast, &queue, uses, count);
    }
    return 2 * stranded > samples;
}

static bool any_stranded(const Cast *cast)
{
    for (uint32_t i = 0; i < cast->roles->len; i++) {
        if (is_confined(cast, cast->roles->pdata[i], NULL, 0))
            return true;
    }
    return false;
}

/* Where the uses of the thread at `first` end. */
static uint32_t thread_end(const GArray *uses, uint32_t first)
{
    const Use *all = (const Use *)uses->data;
    uint32_t end = first;
    while (end < uses->len && all[end].thread == all[first].thread)
        end++;
    return end;
}

/* Puts the CPUs of `uses` in one pool, with any that share a pool with them. */
static void unite(uint32_t *pool_of, uint32_t cpus, const Use *uses, uint32_t count, GArray *sizes)
{
    uint32_t pool = pool_of[uses->cpu];
    if (pool == SHARED_POOL) {
        pool = sizes->len;
        g_array_set_size(sizes, pool + 1);
    }
    for (uint32_t i = 0; i < count; i++) {
        uint32_t joined = pool_of[uses[i].cpu];
        for (uint32_t cpu = 0; joined != SHARED_POOL && joined != pool && cpu < cpus; cpu++)
            pool_of[cpu] = pool_of[cpu] == joined ? pool : pool_of[cpu];
        pool_of[uses[i].cpu] = pool;
    }
}

GArray *cast_find_pools(Cast *cast)
{
    uint32_t cpus = MAX(model_trace(cast->model)->cpus, 1);
    GArray *sizes = g_array_new(false, true, sizeof(uint32_t));
    g_array_append_val(sizes, cpus);
    if (!any_stranded(cast))
        return sizes;
    g_autoptr(GArray) uses = find_uses(cast, cpus);
    const Use *all = (const Use *)uses->data;
    g_autofree uint32_t *pool_of = g_new0(uint32_t, cpus);
    for (uint32_t first = 0, end; first < uses->len; first = end) {
        end = thread_end(uses, first);
        if (is_confined(cast, cast->role_of[all[first].thread], all + first, end - first))
            unite(pool_of, cpus, all + first, end - first, sizes);
    }
    for (uint32_t cpu = 0; cpu < cpus; cpu++)
        g_array_index(sizes, uint32_t, pool_of[cpu]) += pool_of[cpu] != SHARED_POOL;
    /* A thread that kept to a pool's CPUs belongs to it, even if it never had to wait. */
    for (uint32_t first = 0, end; first < uses->len; first = end) {
        end = thread_end(uses, first);
        uint32_t pool = pool_of[all[first].cpu];
        for (uint32_t i = first; i < end; i++)
            pool = pool_of[all[i].cpu] == pool ? pool : SHARED_POOL;
        cast->role_of[all[first].thread]->pool = pool;
    }
    return sizes;
}
