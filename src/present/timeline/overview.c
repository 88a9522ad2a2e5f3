#include "present/timeline/overview.h"

enum { MAX_CPU_STRIPS = 16 };

typedef struct {
    const Timeline *timeline;
    uint32_t box_count;
    Overview *overview;
} Builder;

/* The result is good until the next strip is added. */
static Strip *add_strip(const Builder *builder, StripKind kind, char *name)
{
    uint32_t keys = MAX((int)STATE_KEY_COUNT, (int)CAUSE_KIND_COUNT);
    Strip strip = {kind, name, grid_new(builder->timeline->span, builder->box_count, keys), 1};
    GArray *strips = builder->overview->strips;
    g_array_append_val(strips, strip);
    return &g_array_index(strips, Strip, strips->len - 1);
}

typedef struct {
    const CausePath *path;
    const GPtrArray *causes; /* by id */
    Grid *grid;
} KindSum;

static void add_by_kind(void *data, Span span, Share share)
{
    const KindSum *sum = data;
    uint32_t id = cause_path_key(sum->path, share.key).cause;
    const BlamedCause *cause = sum->causes->pdata[id];
    grid_add(sum->grid, span, (Share){share.amount, cause->kind});
}

static void add_causes(const Builder *builder)
{
    const Timeline *timeline = builder->timeline;
    const GPtrArray *causes = timeline->report->blame->causes_by_id;
    Grid *grid = add_strip(builder, STRIP_CAUSES, g_strdup("Causes"))->grid;
    int64_t box_length = (timeline->span.end - timeline->span.start) / builder->box_count;
    track_visit(timeline->path_track, box_length, add_by_kind,
                &(KindSum){timeline->path, causes, grid});
    grid_finish(grid);
}

static void add_cpus(const Builder *builder, char *name, guint first, guint count)
{
    const Timeline *timeline = builder->timeline;
    Strip *strip = add_strip(builder, STRIP_CPU, name);
    strip->full = count;
    for (guint cpu = first; cpu < first + count; cpu++) {
        grid_add_track(strip->grid, timeline->cpus->pdata[cpu], ALL_KEYS);
        if (timeline->cpu_gaps->pdata[cpu])
            grid_add_track(strip->grid, timeline->cpu_gaps->pdata[cpu], ALL_KEYS);
    }
    if (timeline->gaps_anywhere)
        grid_add_track(strip->grid, timeline->gaps_anywhere, ALL_KEYS);
    grid_finish(strip->grid);
}

static void add_disk(const Builder *builder, const DiskLane *disk)
{
    Strip *strip = add_strip(builder, STRIP_DISK, g_strconcat("Disk ", disk->name, NULL));
    strip->disk = disk->traffic;
    grid_add_track(strip->grid, disk->bytes, ALL_KEYS);
    grid_finish(strip->grid);
    strip->full = 0;
    for (uint32_t box = 0; box < grid_box_count(strip->grid); box++) {
        for (uint32_t key = 0; key < DISK_KEY_COUNT; key++)
            strip->full = MAX(strip->full, grid_rate(strip->grid, box, key));
    }
}

static int64_t add_capped(int64_t sum, int64_t ns)
{
    return sum + MIN(ns, MAX_TIME - sum);
}

static Strip *add_bar(const Builder *builder, char *name, ThreadRow *const *rows, guint count)
{
    Strip *strip = add_strip(builder, STRIP_BAR, name);
    strip->thread = rows[0]->thread;
    strip->life = (Span){MAX_TIME, 0};
    for (guint i = 0; i < count; i++) {
        const Thread *thread = rows[i]->thread;
        grid_add_track(strip->grid, rows[i]->states, count == 1 ? ALL_KEYS : DRAWN_STATE_KEYS);
        strip->life =
            (Span){MIN(strip->life.start, thread->start), MAX(strip->life.end, thread->end)};
        strip->in_focus |= rows[i]->in_focus;
        strip->running_ns = add_capped(strip->running_ns, thread->ns[STATE_RUNNING]);
        strip->scheduler_ns = add_capped(strip->scheduler_ns,
                                         thread->ns[STATE_RUNNABLE] + thread->ns[STATE_PREEMPTED]);
        strip->blocked_ns = add_capped(strip->blocked_ns, thread->ns[STATE_BLOCKED]);
    }
    grid_finish(strip->grid);
    return strip;
}

static char *thread_title(const ThreadRow *row, int32_t number)
{
    return g_strdup_printf("%s %d", row->thread->name, number);
}

static void add_process(const Builder *builder, const Process *process)
{
    ThreadRow *const *rows = (ThreadRow *const *)process->threads->pdata;
    char *name = process->vm ? g_strdup(process->vm) : thread_title(rows[0], process->pid);
    Strip *whole = add_bar(builder, name, rows, process->threads->len);
    whole->depth = process->depth;
    if (process->vm)
        whole->thread = NULL;
    for (guint i = 0; process->open && i < process->threads->len; i++) {
        if (!rows[i]->idle)
            add_bar(builder, thread_title(rows[i], rows[i]->thread->tid), &rows[i], 1)->depth =
                process->depth + 1;
    }
}

/* Time on the path of causes outweighs any other. */
static double importance(const Process *process)
{
    double sum = 0;
    for (guint i = 0; i < process->threads->len; i++) {
        const ThreadRow *row = process->threads->pdata[i];
        sum += (double)thread_active_ns(row->thread) + 1000 * (double)row->path_ns;
    }
    return sum;
}

static int most_important_first(const void *a, const void *b)
{
    double left = importance(*(Process *const *)a);
    double right = importance(*(Process *const *)b);
    return (left < right) - (left > right);
}

static void add_processes(const Builder *builder, uint32_t limit)
{
    const GPtrArray *all = builder->timeline->processes;
    g_autoptr(GPtrArray) ranked = g_ptr_array_new();
    for (guint i = 0; i < all->len; i++) {
        if (!((Process *)all->pdata[i])->idle)
            g_ptr_array_add(ranked, all->pdata[i]);
    }
    g_ptr_array_sort(ranked, most_important_first);
    g_autoptr(GHashTable) chosen = g_hash_table_new(NULL, NULL);
    for (guint i = 0; i < MIN(ranked->len, limit); i++)
        g_hash_table_add(chosen, ranked->pdata[i]);
    for (guint i = 0; i < all->len; i++) {
        if (g_hash_table_contains(chosen, all->pdata[i]))
            add_process(builder, all->pdata[i]);
    }
    builder->overview->idle = all->len - ranked->len;
    builder->overview->least_busy = ranked->len - g_hash_table_size(chosen);
}

static void strip_clear(void *data)
{
    Strip *strip = data;
    g_free(strip->name);
    grid_free(strip->grid);
}

Overview *overview_new(const Timeline *timeline, uint32_t box_count, uint32_t max_processes)
{
    Overview *overview = g_new0(Overview, 1);
    overview->strips = g_array_new(false, false, sizeof(Strip));
    g_array_set_clear_func(overview->strips, strip_clear);
    Builder builder = {timeline, box_count, overview};
    if (timeline->report)
        add_causes(&builder);
    guint cpus = timeline->cpus->len;
    if (cpus > MAX_CPU_STRIPS)
        add_cpus(&builder, g_strdup_printf("All %u CPUs", cpus), 0, cpus);
    for (guint cpu = 0; cpus <= MAX_CPU_STRIPS && cpu < cpus; cpu++)
        add_cpus(&builder, g_strdup_printf("CPU %u", cpu), cpu, 1);
    for (guint i = 0; i < timeline->disks->len; i++)
        add_disk(&builder, &g_array_index(timeline->disks, DiskLane, i));
    add_processes(&builder, max_processes);
    return overview;
}

void overview_free(Overview *overview)
{
    g_array_unref(overview->strips);
    g_free(overview);
}
