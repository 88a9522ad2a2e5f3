#include "present/timeline/overview.h"

#include "present/timeline/guest_rows.h"

enum { MAX_CPU_STRIPS = 16 };

typedef struct {
    const Timeline *timeline;
    uint32_t box_count;
    Overview *overview;
    GHashTable *process_causes, *thread_causes; /* by ThreadId: the Strip.causes that it adds to */
} Builder;

/* The result is good until the next strip is added. */
static Strip *add_strip(const Builder *builder, StripKind kind, char *name)
{
    uint32_t keys = MAX((int)STATE_KEY_COUNT, (int)CAUSE_KIND_COUNT);
    Strip strip = {kind, name, NULL, grid_new(builder->timeline->span, builder->box_count, keys),
                   1};
    GArray *strips = builder->overview->strips;
    g_array_append_val(strips, strip);
    return &g_array_index(strips, Strip, strips->len - 1);
}

static void add_by_kind(void *data, Span span, Share share)
{
    const Builder *builder = data;
    const Timeline *timeline = builder->timeline;
    PathKey key = cause_path_key(timeline->path, share.key);
    const BlamedCause *cause = timeline->report->blame->causes_by_id->pdata[key.cause];
    Grid *grids[] = {g_array_index(builder->overview->strips, Strip, 0).grid,
                     g_hash_table_lookup(builder->process_causes, GUINT_TO_POINTER(key.thread)),
                     g_hash_table_lookup(builder->thread_causes, GUINT_TO_POINTER(key.thread))};
    for (size_t i = 0; i < G_N_ELEMENTS(grids); i++) {
        if (grids[i])
            grid_add(grids[i], span, (Share){share.amount, cause->kind});
    }
}

/* Into the first strip, and the bars that the path goes through. */
static void add_path(Builder *builder)
{
    const Timeline *timeline = builder->timeline;
    int64_t box_length = (timeline->span.end - timeline->span.start) / builder->box_count;
    timeline_visit_path(timeline, box_length, add_by_kind, builder);
    const GArray *strips = builder->overview->strips;
    grid_finish(g_array_index(strips, Strip, 0).grid);
    for (guint i = 0; i < strips->len; i++) {
        if (g_array_index(strips, Strip, i).causes)
            grid_finish(g_array_index(strips, Strip, i).causes);
    }
}

typedef struct {
    Overview *overview;
    const Timeline *timeline;
    int64_t *sums; /* this and the next are by thread */
    Span *longest;
} LeadSearch;

static void weigh_step(void *data, Span span, Share share)
{
    const LeadSearch *search = data;
    Overview *overview = search->overview;
    PathKey key = cause_path_key(search->timeline->path, share.key);
    if (key.cause != search->timeline->report->lead.cause->id || key.thread == NO_THREAD)
        return;
    Span *longest = &search->longest[key.thread];
    search->sums[key.thread] += share.amount;
    if (span.end - span.start > longest->end - longest->start)
        *longest = span;
    if (overview->lead_thread == NO_THREAD ||
        search->sums[key.thread] >= search->sums[overview->lead_thread]) {
        overview->lead_thread = key.thread;
        overview->longest_lead = *longest;
    }
}

static void find_lead(Overview *overview, const Timeline *timeline)
{
    g_autofree int64_t *sums = g_new0(int64_t, model_thread_count(timeline->model));
    g_autofree Span *longest = g_new0(Span, model_thread_count(timeline->model));
    if (timeline->report->lead.cause)
        timeline_visit_path(timeline, 0, weigh_step,
                            &(LeadSearch){overview, timeline, sums, longest});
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

static Strip *add_bar(const Builder *builder, char *name, ThreadRow *const *rows, guint count,
                      GHashTable *causes)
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
        strip->sleep_ns = add_capped(strip->sleep_ns, thread->ns[STATE_SLEEP]);
        if (!rows[i]->path_ns)
            continue;
        if (!strip->causes)
            strip->causes = grid_new(builder->timeline->span, builder->box_count, CAUSE_KIND_COUNT);
        g_hash_table_insert(causes, GUINT_TO_POINTER(thread->id), strip->causes);
    }
    strip->has_lead = count == 1 && rows[0]->thread->id == builder->overview->lead_thread;
    grid_finish(strip->grid);
    return strip;
}

static void add_process(const Builder *builder, const Process *process)
{
    ThreadRow *const *rows = (ThreadRow *const *)process->threads->pdata;
    guint count = process->threads->len;
    const char *hint = process->vm ? NULL : process->hint;
    char *name = g_strconcat(process->name, hint ? " " : NULL, hint, NULL);
    Strip *whole = add_bar(builder, name, rows, count, builder->process_causes);
    whole->depth = process->depth;
    if (count > 1)
        whole->aside = g_strdup_printf("(%s%u threads)", process->vm ? "VM, " : "", count);
    else
        whole->aside = process->vm ? g_strdup("(VM)") : g_strdup_printf("%d", process->pid);
    if (process->vm)
        whole->thread = NULL;
    for (guint i = 0; count > 1 && i < count; i++) {
        const Thread *thread = rows[i]->thread;
        if (thread->id != builder->overview->lead_thread && (!process->open || rows[i]->idle))
            continue;
        Strip *strip =
            add_bar(builder, g_strdup(thread->name), &rows[i], 1, builder->thread_causes);
        strip->depth = process->depth + 1;
        strip->aside = g_strdup_printf("%d", thread->tid);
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
    g_free(strip->aside);
    g_clear_pointer(&strip->causes, grid_free);
    grid_free(strip->grid);
}

Overview *overview_new(const Timeline *timeline, uint32_t box_count, uint32_t max_processes)
{
    Overview *overview = g_new0(Overview, 1);
    overview->strips = g_array_new(false, false, sizeof(Strip));
    g_array_set_clear_func(overview->strips, strip_clear);
    overview->lead_thread = NO_THREAD;
    g_autoptr(GHashTable) process_causes = g_hash_table_new(NULL, NULL);
    g_autoptr(GHashTable) thread_causes = g_hash_table_new(NULL, NULL);
    Builder builder = {timeline, box_count, overview, process_causes, thread_causes};
    if (timeline->report) {
        add_strip(&builder, STRIP_CAUSES, g_strdup("Causes"));
        find_lead(overview, timeline);
    }
    guint cpus = timeline->cpus->len;
    if (cpus > MAX_CPU_STRIPS)
        add_cpus(&builder, g_strdup_printf("All %u CPUs", cpus), 0, cpus);
    for (guint cpu = 0; cpus <= MAX_CPU_STRIPS && cpu < cpus; cpu++)
        add_cpus(&builder, g_strdup(cpu_name(model_trace(timeline->model), cpu)), cpu, 1);
    for (guint i = 0; i < timeline->disks->len; i++)
        add_disk(&builder, &g_array_index(timeline->disks, DiskLane, i));
    add_processes(&builder, max_processes);
    if (timeline->report)
        add_path(&builder);
    return overview;
}

void overview_free(Overview *overview)
{
    g_array_unref(overview->strips);
    g_free(overview);
}
