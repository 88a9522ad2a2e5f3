/* Sums a Blame's tallies into its causes, their parts, and the waits that were passed through. */
#include "query/blame_builder.h"

enum { MINOR_PART = 10 };

static StepTally *tally_at(const Blame *blame, uint32_t index)
{
    return keyed_array_at(&blame->builder->tallies, StepTally, index);
}

static Occurrences occurrences_of(const Histogram *lengths)
{
    return (Occurrences){lengths->count, histogram_quantile(lengths, 0.5), lengths->max};
}

/* A cause's chain and function are those of the thread and function that bore most of it. */
static void choose_examples(Blame *blame)
{
    typedef struct {
        int64_t ns;
        const StepTally *longest;
    } Example;
    struct BlameBuilder *builder = blame->builder;
    g_auto(KeyedArray) examples;
    keyed_array_init(&examples, sizeof(const void *[3]), sizeof(Example));
    for (uint32_t i = 0; i < builder->tallies.keys.count; i++) {
        const StepTally *tally = tally_at(blame, i);
        const TallyKey *key = record_set_at(&builder->tallies.keys, i);
        StackId stack = key->kind == CAUSE_RUNQUEUE ? 0 : key->stack;
        const void *same[] = {tally->entry.total, key->thread_name,
                              waiting_function(builder->codes, stack)};
        Example *example = keyed_array_get(&examples, Example, same);
        example->ns += tally->entry.ns;
        if (!example->longest || tally->longest > example->longest->longest)
            example->longest = tally;
    }
    g_autofree int64_t *most = g_new0(int64_t, blame->causes_by_id->len);
    for (uint32_t i = 0; i < examples.keys.count; i++) {
        const Example *example = keyed_array_at(&examples, Example, i);
        BlamedCause *cause = example->longest->entry.total;
        if (example->ns <= most[cause->id])
            continue;
        most[cause->id] = example->ns;
        cause->function = ((const char *const *)record_set_at(&examples.keys, i))[2];
        g_ptr_array_set_size(cause->chain, 0);
        for (uint32_t link = 0; link < example->longest->chain.length; link++)
            g_ptr_array_add(cause->chain, (char *)example->longest->chain.names[link]);
    }
}

typedef struct {
    BlamePart *part;
    int64_t largest; /* of its entries, which gives it its code */
} PartTally;

static void add_entry(Blame *blame, KeyedArray *parts, const StepTally *tally, BlameEntry entry)
{
    struct BlameBuilder *builder = blame->builder;
    const StackTable *stacks = model_trace(graph_model(blame->graph))->stacks;
    const Cause *cause = &entry.cause;
    PartKey key = part_key(blame, &entry);
    PartTally *found = keyed_array_get(parts, PartTally, &key);
    if (!found->part) {
        const Histogram *lengths = keyed_array_at(&builder->series, Histogram, tally->series);
        BlamePart fresh = {.kernel_ns = -1, .times = occurrences_of(lengths)};
        found->part = g_memdup2(&fresh, sizeof fresh);
        g_ptr_array_add(entry.total->parts, found->part);
    }
    BlamePart *part = entry.part = found->part;
    part->ns += entry.ns;
    if (tally->samples)
        part->kernel_ns =
            MAX(part->kernel_ns, 0) + (stack_frame(stacks, cause->stack).kernel ? entry.ns : 0);
    if (entry.ns >= found->largest) {
        found->largest = entry.ns;
        part->thread = cause->thread;
        part->site = cause->kind == CAUSE_RUNQUEUE ? 0 : cause->site;
        part->code = code_of(builder->codes, cause->kind == CAUSE_RUNQUEUE ? 0 : cause->stack);
    }
    if (entry.via_site) {
        uint32_t wait = wait_index(blame, entry.via_site, entry.via_stack);
        entry.via = blame->waits->pdata[wait];
        if (cause->kind != CAUSE_RUNQUEUE)
            add_wait_share(blame, wait, SHARE_HELD_IN, cause->stack, entry.ns);
    }
    entry.total->ns += entry.ns;
    blame->rule_ns[cause->rule] += entry.ns;
    g_array_append_val(blame->entries, entry);
}

/* Each sample takes its share of what is left of its tally, so that the shares add up exactly. */
static void make_entries(Blame *blame)
{
    struct BlameBuilder *builder = blame->builder;
    g_auto(KeyedArray) parts;
    keyed_array_init(&parts, sizeof(PartKey), sizeof(PartTally));
    for (uint32_t i = 0; i < builder->tallies.keys.count; i++) {
        if (!tally_at(blame, i)->samples)
            add_entry(blame, &parts, tally_at(blame, i), tally_at(blame, i)->entry);
    }
    for (uint32_t i = 0; i < builder->samples.keys.count; i++) {
        const SampleKey *key = record_set_at(&builder->samples.keys, i);
        uint32_t count = *keyed_array_at(&builder->samples, uint32_t, i);
        StepTally *tally = tally_at(blame, key->tally);
        BlameEntry entry = tally->entry;
        entry.cause.stack = key->stack;
        entry.cause.site = key->site;
        entry.ns = count == tally->samples ? entry.ns : entry.ns / tally->samples * count;
        add_entry(blame, &parts, tally, entry);
        tally->entry.ns -= entry.ns;
        tally->entry.count = 0;
        tally->samples -= count;
    }
}

static void describe_waits(Blame *blame)
{
    typedef struct {
        int64_t ns[SHARE_KIND_COUNT];
        uint32_t who[SHARE_KIND_COUNT];
    } Largest;
    struct BlameBuilder *builder = blame->builder;
    g_autofree Largest *all = g_new0(Largest, blame->waits->len);
    for (uint32_t i = 0; i < builder->wait_shares.keys.count; i++) {
        const ShareKey *key = record_set_at(&builder->wait_shares.keys, i);
        int64_t ns = *keyed_array_at(&builder->wait_shares, int64_t, i);
        Largest *largest = &all[key->wait];
        BlamedWait *wait = blame->waits->pdata[key->wait];
        wait->waiters += key->kind == SHARE_WAITER;
        /* Code that has a name is not to stand for much more that has none. */
        bool says_nothing = key->kind >= SHARE_CODE && (!key->who || ns < wait->ns / MINOR_PART);
        if (!says_nothing && ns > largest->ns[key->kind]) {
            largest->ns[key->kind] = ns;
            largest->who[key->kind] = key->who;
        }
    }
    for (guint i = 0; i < blame->waits->len; i++) {
        BlamedWait *wait = blame->waits->pdata[i];
        const uint32_t *who = all[i].who;
        wait->times = occurrences_of(&keyed_array_at(&builder->waits, WaitTally, i)->lengths);
        wait->waiter = who[SHARE_WAITER];
        wait->holder = who[SHARE_HOLDER];
        wait->code = code_of(builder->codes, who[SHARE_CODE]);
        wait->holder_code =
            code_of(builder->codes, who[SHARE_HELD_IN] ? who[SHARE_HELD_IN] : who[SHARE_RELEASE]);
        const LockContention *lock = graph_lock(blame->graph, wait->site);
        wait->waiters = lock ? lock->waiters : wait->waiters;
    }
}

static int larger_first(int64_t left, int64_t right)
{
    return (left < right) - (left > right);
}

static int compare_causes(const void *a, const void *b)
{
    return larger_first((*(BlamedCause *const *)a)->ns, (*(BlamedCause *const *)b)->ns);
}

static int compare_parts(const void *a, const void *b)
{
    return larger_first((*(BlamePart *const *)a)->ns, (*(BlamePart *const *)b)->ns);
}

static int compare_waits(const void *a, const void *b)
{
    return larger_first((*(BlamedWait *const *)a)->ns, (*(BlamedWait *const *)b)->ns);
}

static int compare_steps(const void *a, const void *b)
{
    return -larger_first(((const BlameStep *)a)->start, ((const BlameStep *)b)->start);
}

/* A VM's come in order, and a sort would take their memory again. */
static bool steps_are_in_order(const GArray *steps)
{
    for (guint i = 1; i < steps->len; i++) {
        if (compare_steps(&g_array_index(steps, BlameStep, i - 1),
                          &g_array_index(steps, BlameStep, i)) > 0)
            return false;
    }
    return true;
}

void blame_finish(Blame *blame)
{
    close_occurrences(blame->builder);
    choose_examples(blame);
    make_entries(blame);
    describe_waits(blame);
    g_clear_pointer(&blame->builder, blame_builder_free);
    g_ptr_array_extend(blame->causes, blame->causes_by_id, NULL, NULL);
    g_ptr_array_sort(blame->causes, compare_causes);
    for (guint i = 0; i < blame->causes->len; i++)
        g_ptr_array_sort(((BlamedCause *)blame->causes->pdata[i])->parts, compare_parts);
    g_ptr_array_sort(blame->waits, compare_waits);
    if (blame->steps && !steps_are_in_order(blame->steps))
        g_array_sort(blame->steps, compare_steps);
}
