/* Takes a path's steps. blame_totals.c sums them up. */
#include "query/blame_builder.h"

static int32_t pid_of(const Blame *blame, ThreadId thread)
{
    return thread == NO_THREAD ? NO_TID : model_thread(graph_model(blame->graph), thread)->pid;
}

PartKey part_key(const Blame *blame, const BlameEntry *entry)
{
    const Cause *cause = &entry->cause;
    PartKey key = {.cause = entry->total->id, .pid = pid_of(blame, cause->thread)};
    if (cause->kind == CAUSE_RUNQUEUE)
        return key;
    Code code = code_of(blame->builder->codes, cause->stack);
    key.resource = graph_resource(blame->graph, cause->site).name;
    key.function = code.function;
    key.line = cause->kind == CAUSE_CPU ? 0 : code.line;
    key.wait_kind = key.resource ? graph_site(blame->graph, cause->site).kind : 0;
    return key;
}

uint32_t wait_index(Blame *blame, WaitSiteId site, StackId stack)
{
    struct BlameBuilder *builder = blame->builder;
    WaitKind kind = graph_site(blame->graph, site).kind;
    const char *name = graph_resource(blame->graph, site).name;
    uint64_t key[] = {name ? kind == WAIT_LOCK : kind + 2U,
                      (uintptr_t)(name ? name : code_of(builder->codes, stack).function)};
    bool is_new;
    uint32_t index = keyed_array_index(&builder->waits, key, &is_new);
    if (is_new) {
        BlamedWait fresh = {site, .waiter = NO_THREAD, .holder = NO_THREAD};
        g_ptr_array_add(blame->waits, g_memdup2(&fresh, sizeof fresh));
        keyed_array_at(&builder->waits, WaitTally, index)->wait = blame->waits->pdata[index];
    }
    return index;
}

void add_wait_share(Blame *blame, uint32_t wait, ShareKind kind, uint32_t who, int64_t ns)
{
    who = kind >= SHARE_CODE ? own_frame_of(blame->builder->codes, who) : who;
    *keyed_array_get(&blame->builder->wait_shares, int64_t, (&(ShareKey){wait, kind, who})) += ns;
}

static void take_wait(void *data, const FollowedWait *followed, int64_t ns)
{
    Blame *blame = data;
    if (!followed->site && !own_frame_of(blame->builder->codes, followed->stack))
        return;
    uint32_t index = wait_index(blame, followed->site, followed->stack);
    WaitTally *tally = keyed_array_at(&blame->builder->waits, WaitTally, index);
    tally->wait->ns += ns;
    histogram_add(&tally->lengths, ns);
    add_wait_share(blame, index, SHARE_WAITER, followed->waiter, ns);
    add_wait_share(blame, index, SHARE_HOLDER, followed->waker, ns);
    bool is_lock = graph_site(blame->graph, followed->site).kind == WAIT_LOCK;
    add_wait_share(
        blame, index, SHARE_CODE,
        is_lock ? caller_of_lock(blame->builder->codes, followed->stack) : followed->stack, ns);
    add_wait_share(blame, index, SHARE_RELEASE, followed->waker_stack, ns);
}

static BlamedCause *total_for(Blame *blame, const Cause *cause)
{
    uint32_t id =
        record_set_add(&blame->builder->causes, (uint64_t[]){(uintptr_t)cause->name, cause->kind});
    if (id == blame->causes_by_id->len) {
        BlamedCause fresh = {cause->kind, cause->name, .id = id, .chain = g_ptr_array_new(),
                             .parts = g_ptr_array_new_with_free_func(g_free)};
        g_ptr_array_add(blame->causes_by_id, g_memdup2(&fresh, sizeof fresh));
    }
    return blame->causes_by_id->pdata[id];
}

static uint32_t tally_for(Blame *blame, const PathStep *step)
{
    struct BlameBuilder *builder = blame->builder;
    const Cause *cause = &step->cause;
    const Thread *thread = model_thread(graph_model(blame->graph), step->thread);
    TallyKey key = {.name = cause->name,
                    .thread_name = thread_name_at(thread, step->span.end - 1),
                    .thread = step->thread,
                    .pid =
                        cause->thread == step->thread ? thread->pid : pid_of(blame, cause->thread),
                    .site = cause->site,
                    .via_site = step->via ? step->via->site : 0,
                    .stack = cause->stack,
                    .via_stack = step->via ? step->via->stack : 0,
                    .kind = cause->kind,
                    .rule = cause->rule};
    bool is_new;
    uint32_t index = keyed_array_index(&builder->tallies, &key, &is_new);
    if (!is_new)
        return index;
    StepTally *tally = keyed_array_at(&builder->tallies, StepTally, index);
    tally->entry = (BlameEntry){*cause, step->thread, .total = total_for(blame, cause),
                                .via_site = key.via_site, .via_stack = key.via_stack};
    PartKey part = part_key(blame, &tally->entry);
    tally->series = keyed_array_index(&builder->series, &part, NULL);
    tally->chain = (Chain){1, {key.thread_name}};
    return index;
}

static void close_occurrence(struct BlameBuilder *builder)
{
    if (builder->open.end > builder->open.start)
        histogram_add(keyed_array_at(&builder->series, Histogram, builder->open_series),
                      builder->open.end - builder->open.start);
    builder->open = (Span){-1, -1};
}

static void close_named_occurrence(struct BlameBuilder *builder, StepTally *tally)
{
    if (tally->occurrence_ns)
        histogram_add(keyed_array_at(&builder->series, Histogram, tally->series),
                      tally->occurrence_ns);
    tally->occurrence_ns = 0;
}

void close_occurrences(struct BlameBuilder *builder)
{
    close_occurrence(builder);
    for (guint i = 0; i < builder->tallies.values->len; i++)
        close_named_occurrence(builder, keyed_array_at(&builder->tallies, StepTally, i));
}

static bool join_spans(int64_t *start, int64_t *end, Span span)
{
    if (*start != span.end && *end != span.start)
        return false;
    *start = MIN(*start, span.start);
    *end = MAX(*end, span.end);
    return true;
}

static void count_occurrence(struct BlameBuilder *builder, StepTally *tally, const PathStep *step)
{
    if (step->occurrence) {
        if (step->occurrence != tally->occurrence) {
            close_named_occurrence(builder, tally);
            tally->occurrence = step->occurrence;
            tally->entry.count++;
        }
        tally->occurrence_ns += step->span.end - step->span.start;
        return;
    }
    if (builder->open_series == tally->series && builder->open_thread == step->thread &&
        join_spans(&builder->open.start, &builder->open.end, step->span))
        return;
    close_occurrence(builder);
    builder->open = step->span;
    builder->open_series = tally->series;
    builder->open_thread = step->thread;
    tally->entry.count++;
}

static void count_samples(Blame *blame, uint32_t tally, const PathStep *step)
{
    struct BlameBuilder *builder = blame->builder;
    uint32_t count;
    const CpuSample *samples =
        samples_within(graph_samples(blame->graph), step->cause.thread, step->span, &count);
    for (uint32_t i = 0; i < count; i++)
        ++*keyed_array_get(&builder->samples, uint32_t,
                           (&(SampleKey){tally, samples[i].stack, samples[i].site}));
    keyed_array_at(&builder->tallies, StepTally, tally)->samples += count;
}

static void keep_step(GArray *steps, const PathStep *step, uint32_t cause)
{
    BlameStep *last = steps->len ? &g_array_index(steps, BlameStep, steps->len - 1) : NULL;
    StepSite site = path_step_site(step);
    bool continues = last && last->cause == cause && last->thread == step->thread &&
                     last->site == site.id && last->passed_through == site.passed_through &&
                     last->is_set_aside == step->is_set_aside &&
                     step->sharing == (last->sharing ? LATER_SHARE : NOT_SHARED);
    if (!continues || !join_spans(&last->start, &last->end, step->span))
        g_array_append_val(
            steps, ((BlameStep){step->span.start, step->span.end, step->thread, cause, site.id,
                                site.passed_through, step->sharing, step->is_set_aside}));
}

void blame_add_step(Blame *blame, const PathStep *step)
{
    int64_t ns = step->span.end - step->span.start;
    if (ns <= 0)
        return;
    uint32_t index = tally_for(blame, step);
    StepTally *tally = keyed_array_at(&blame->builder->tallies, StepTally, index);
    tally->entry.ns += ns;
    blame->elapsed += ns;
    if (ns > tally->longest && step->walker)
        path_chain(step, &tally->chain);
    tally->longest = MAX(tally->longest, ns);
    count_occurrence(blame->builder, tally, step);
    if (step->cause.kind == CAUSE_CPU)
        count_samples(blame, index, step);
    if (blame->steps)
        keep_step(blame->steps, step, tally->entry.total->id);
}

static void take_step(void *blame, const PathStep *step)
{
    blame_add_step(blame, step);
}

PathVisitor blame_visitor(Blame *blame)
{
    return (PathVisitor){take_step, take_wait, blame};
}

Blame *blame_query(const WaitGraph *graph, const Query *query, BlameDetail detail)
{
    Blame *blame = blame_new(graph, detail);
    g_autoptr(PathWalker) walker = path_walker_new(graph);
    path_walk(walker, query, blame_visitor(blame));
    blame->stand_in = path_stand_in(walker, &blame->stand_in_ns);
    blame_finish(blame);
    return blame;
}

int64_t blame_kind_ns(const Blame *blame, CauseKind kind)
{
    int64_t ns = 0;
    for (guint i = 0; i < blame->causes->len; i++) {
        const BlamedCause *cause = blame->causes->pdata[i];
        ns += cause->kind == kind ? cause->ns : 0;
    }
    return ns;
}

static void free_cause(void *data)
{
    BlamedCause *cause = data;
    g_ptr_array_unref(cause->chain);
    g_ptr_array_unref(cause->parts);
    g_free(cause);
}

static void clear_series(void *histogram)
{
    histogram_clear(histogram);
}

static void clear_wait_tally(void *tally)
{
    histogram_clear(&((WaitTally *)tally)->lengths);
}

Blame *blame_new(const WaitGraph *graph, BlameDetail detail)
{
    struct BlameBuilder *builder = g_new0(struct BlameBuilder, 1);
    builder->codes = code_finder_new(model_trace(graph_model(graph))->stacks);
    builder->open = (Span){-1, -1};
    record_set_init(&builder->causes, sizeof(uint64_t[2]));
    keyed_array_init(&builder->tallies, sizeof(TallyKey), sizeof(StepTally));
    keyed_array_init(&builder->samples, sizeof(SampleKey), sizeof(uint32_t));
    keyed_array_init(&builder->series, sizeof(PartKey), sizeof(Histogram));
    keyed_array_init(&builder->waits, sizeof(uint64_t[2]), sizeof(WaitTally));
    keyed_array_init(&builder->wait_shares, sizeof(ShareKey), sizeof(int64_t));
    g_array_set_clear_func(builder->series.values, clear_series);
    g_array_set_clear_func(builder->waits.values, clear_wait_tally);
    Blame *blame = g_new(Blame, 1);
    *blame =
        (Blame){.graph = graph,
                .notes = g_ptr_array_new_with_free_func(g_free),
                .causes = g_ptr_array_new(),
                .causes_by_id = g_ptr_array_new_with_free_func(free_cause),
                .waits = g_ptr_array_new_with_free_func(g_free),
                .entries = g_array_new(false, false, sizeof(BlameEntry)),
                .steps = detail == WITH_STEPS ? g_array_new(false, false, sizeof(BlameStep)) : NULL,
                .stand_in = NO_THREAD,
                .builder = builder};
    return blame;
}

void blame_builder_free(struct BlameBuilder *builder)
{
    code_finder_free(builder->codes);
    record_set_clear(&builder->causes);
    keyed_array_clear(&builder->tallies);
    keyed_array_clear(&builder->samples);
    keyed_array_clear(&builder->series);
    keyed_array_clear(&builder->waits);
    keyed_array_clear(&builder->wait_shares);
    g_free(builder);
}

void blame_free(Blame *blame)
{
    g_clear_pointer(&blame->builder, blame_builder_free);
    g_ptr_array_unref(blame->notes);
    g_ptr_array_unref(blame->causes);
    g_ptr_array_unref(blame->causes_by_id);
    g_ptr_array_unref(blame->waits);
    g_array_unref(blame->entries);
    g_clear_pointer(&blame->steps, g_array_unref);
    g_free(blame);
}
