/* Which CPUs each thread may use. Our own recorder keeps the affinity. In other traces a thread is
 * taken to be confined to the CPUs that it used if it kept waiting for them while another stood
 * idle. */
#include "graph/dependencies.h"

#include "graph/infer/thresholds.h"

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

static bool is_pinned(const Thread *thread, uint32_t cpus)
{
    return thread->affinity && strspn(thread->affinity, "1") < cpus;
}

/* By thread, the CPUs that it is pinned to, or else ran on for a notable time. */
static GArray *find_uses(const Dependencies *deps, uint32_t cpus)
{
    GArray *uses = g_array_new(false, false, sizeof(Use));
    g_autofree int64_t *ran = g_new0(int64_t, cpus);
    for (uint32_t i = 0; i < deps->threads->len; i++) {
        const ReplayThread *replayed = deps->threads->pdata[i];
        const HistorySlice *slice = (HistorySlice *)replayed->slices->data;
        if (!replay_competes(replayed))
            continue;
        for (uint32_t cpu = 0; is_pinned(replayed->thread, cpus) && cpu < cpus; cpu++) {
            if (thread_may_run_on(replayed->thread, cpu))
                g_array_append_val(uses, ((Use){replayed->thread->id, cpu}));
        }
        if (replayed->thread->affinity)
            continue;
        uint32_t first = uses->len;
        int64_t total = 0;
        for (uint32_t index = slice->first; index <= slice->last; index++) {
            Interval run = slice_interval(deps, replayed, slice, index);
            if (run.state != STATE_RUNNING || run.cpu >= cpus || run.end == run.start)
                continue;
            if (!ran[run.cpu])
                g_array_append_val(uses, ((Use){run.thread, run.cpu}));
            ran[run.cpu] += run.end - run.start;
            total += run.end - run.start;
        }
        double notable = (double)total / NOTABLE_USE_PART / MAX(uses->len - first, 1);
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
static bool was_stranded(const Dependencies *deps, const Interval *queue, const Use *uses,
                         uint32_t count)
{
    uint32_t cpus = model_trace(deps->model)->cpus;
    uint32_t stride = 1 + cpus / MAX_CPUS_TRIED;
    for (Use other = {queue->thread, 0}; other.cpu < cpus; other.cpu += stride) {
        if (!(count && bsearch(&other, uses, count, sizeof *uses, compare_uses)) &&
            was_idle(deps->history, other.cpu, queue))
            return true;
    }
    return false;
}

static bool is_long_queue(const Dependencies *deps, const Interval *interval)
{
    return state_wants_cpu(interval->state) &&
           (interval->end - interval->start) / LONG_QUEUE_LATENCIES >
               graph_wakeup_latency(deps->graph);
}

static bool is_confined(const Dependencies *deps, const ReplayThread *replayed, const Use *uses,
                        uint32_t count)
{
    if (replayed->thread->affinity)
        return is_pinned(replayed->thread, model_trace(deps->model)->cpus);
    if (replayed->queued < replayed->running / NOTABLE_USE_PART)
        return false;
    const HistorySlice *slice = (HistorySlice *)replayed->slices->data;
    uint32_t samples[QUEUE_SAMPLES];
    uint32_t seen = 0;
    for (uint32_t index = slice->first; index <= slice->last; index++) {
        Interval queue = history_interval(deps->history, replayed->thread->id, index);
        if (!is_long_queue(deps, &queue))
            continue;
        /* Reservoir sampling, with a hash for its random numbers. */
        uint32_t slot = seen < QUEUE_SAMPLES ? seen : (seen * 2654435761U >> 8) % (seen + 1);
        if (slot < QUEUE_SAMPLES)
            samples[slot] = index;
        seen++;
    }
    uint32_t stranded = 0;
    for (uint32_t i = 0; i < MIN(seen, QUEUE_SAMPLES); i++) {
        Interval queue = history_interval(deps->history, replayed->thread->id, samples[i]);
        stranded += was_stranded(deps, &queue, uses, count);
    }
    return seen >= 2 && 2 * stranded > MIN(seen, QUEUE_SAMPLES);
}

static bool any_stranded(const Dependencies *deps)
{
    for (uint32_t i = 0; i < deps->threads->len; i++) {
        if (is_confined(deps, deps->threads->pdata[i], NULL, 0))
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

/* Puts the CPUs of `uses` in one set, with any that share a set with them. */
static void unite(uint32_t *set_of, uint32_t cpus, const Use *uses, uint32_t count, GArray *sizes)
{
    uint32_t cpu_set = set_of[uses->cpu];
    if (cpu_set == ALL_CPUS) {
        cpu_set = sizes->len;
        g_array_set_size(sizes, cpu_set + 1);
    }
    for (uint32_t i = 0; i < count; i++) {
        uint32_t joined = set_of[uses[i].cpu];
        for (uint32_t cpu = 0; joined != ALL_CPUS && joined != cpu_set && cpu < cpus; cpu++)
            set_of[cpu] = set_of[cpu] == joined ? cpu_set : set_of[cpu];
        set_of[uses[i].cpu] = cpu_set;
    }
}

void infer_affinity(Dependencies *deps)
{
    uint32_t cpus = MAX(model_trace(deps->model)->cpus, 1);
    GArray *sizes = deps->cpu_set_sizes = g_array_new(false, true, sizeof(uint32_t));
    g_array_append_val(sizes, cpus);
    if (!any_stranded(deps))
        return;
    g_autoptr(GArray) uses = find_uses(deps, cpus);
    const Use *all = (const Use *)uses->data;
    g_autofree uint32_t *set_of = g_new0(uint32_t, cpus);
    for (uint32_t first = 0, end; first < uses->len; first = end) {
        end = thread_end(uses, first);
        const ReplayThread *replayed = deps->by_id[all[first].thread];
        if (!is_confined(deps, replayed, all + first, end - first))
            continue;
        unite(set_of, cpus, all + first, end - first, sizes);
        deps->rule_ns[RULE_AFFINITY] += replayed->thread->affinity ? 0 : replayed->queued;
    }
    for (uint32_t cpu = 0; cpu < cpus; cpu++)
        g_array_index(sizes, uint32_t, set_of[cpu]) += set_of[cpu] != ALL_CPUS;
    /* A thread that kept to a set's CPUs belongs to it, even if it never had to wait. */
    for (uint32_t first = 0, end; first < uses->len; first = end) {
        end = thread_end(uses, first);
        uint32_t cpu_set = set_of[all[first].cpu];
        for (uint32_t i = first; i < end; i++)
            cpu_set = set_of[all[i].cpu] == cpu_set ? cpu_set : ALL_CPUS;
        deps->by_id[all[first].thread]->cpu_set = cpu_set;
    }
}
