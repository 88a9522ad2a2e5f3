#include "query/finding.h"

#include "base/keyed_array.h"

/* Time by some key, with an entry to stand for each. */
typedef struct {
    int64_t ns;
    const BlameEntry *largest;
} Share;

typedef enum {
    BY_CAUSE,
    BY_VIA,
    BY_RESOURCE,
    BY_PART,
    BY_COMMAND,
    BY_PROCESS,
    BY_FUNCTION,
    BY_COUNT
} Grouping;

static void add_share(KeyedArray *shares, const void *key, const BlameEntry *entry)
{
    if (!key)
        return;
    Share *share = keyed_array_get(shares, Share, &key);
    share->ns += entry->ns;
    if (!share->largest || entry->ns > share->largest->ns)
        share->largest = entry;
}

/* Takes it out, so that the next call gives the second. */
static Share take_largest(KeyedArray *shares)
{
    Share none = {0};
    Share *largest = &none;
    for (uint32_t i = 0; i < shares->keys.count; i++) {
        Share *share = keyed_array_at(shares, Share, i);
        largest = share->ns > largest->ns ? share : largest;
    }
    Share taken = *largest;
    largest->ns = 0;
    return taken;
}

static bool change_covers_entry(const WaitGraph *graph, const Change *change,
                                const BlameEntry *entry)
{
    return change_covers(change, &entry->cause) ||
           (entry->via && change_covers_wait(graph, change, entry->via_site, entry->via_stack));
}

/* A kernel worker that serves a file has no resource of its own. */
static WaitSiteId site_of(const WaitGraph *graph, const BlameEntry *entry)
{
    if (graph_site(graph, entry->cause.site).resource)
        return entry->cause.site;
    return graph_resource(graph, entry->via_site).kind == RESOURCE_FILE ? entry->via_site : 0;
}

typedef struct {
    int64_t ns;
    double depth; /* from the outermost frame, weighted by time */
    const BlameEntry *counted;
    Code code;
} Function;

static bool is_entry_point(const char *function)
{
    static const char *const names[] = {"main", "<module>", "_start", NULL};
    return g_strv_contains(names, function) || g_str_has_suffix(function, ".main") ||
           g_str_has_suffix(function, "::main") || g_str_has_suffix(function, "Main");
}

static void add_functions(KeyedArray *functions, CodeFinder *codes, const StackTable *stacks,
                          const BlameEntry *entry)
{
    uint32_t depth = 0;
    for (StackId stack = entry->cause.stack; stack; stack = stack_caller(stacks, stack))
        depth++;
    StackId innermost = own_frame_of(codes, entry->cause.stack);
    for (StackId stack = entry->cause.stack; innermost && stack;
         stack = stack_caller(stacks, stack)) {
        depth--;
        Frame frame = stack_frame(stacks, stack);
        if (stack > innermost || frame.language != stack_frame(stacks, innermost).language ||
            own_frame_of(codes, stack) != stack)
            continue;
        Function *function = keyed_array_get(functions, Function, &frame.function);
        if (function->counted == entry)
            continue;
        function->counted = entry;
        function->ns += entry->ns;
        function->depth += (double)depth * (double)entry->ns;
        if (!function->code.function || stack == innermost)
            function->code = (Code){frame.function, frame.file, frame.line};
    }
}

static const Function *deepest_with(const KeyedArray *functions, int64_t least)
{
    const Function *deepest = NULL;
    for (uint32_t i = 0; i < functions->keys.count; i++) {
        const Function *next = keyed_array_at(functions, Function, i);
        if (next->ns > least &&
            (!deepest || next->depth / (double)next->ns > deepest->depth / (double)deepest->ns))
            deepest = next;
    }
    return deepest;
}

/* The innermost frames are often many and small, and the outermost say nothing. */
static void find_hot_function(const Blame *blame, const GPtrArray *entries, Finding *finding)
{
    const StackTable *stacks = model_trace(graph_model(blame->graph))->stacks;
    g_autoptr(CodeFinder) codes = code_finder_new(stacks);
    g_auto(KeyedArray) functions;
    keyed_array_init(&functions, sizeof(const char *), sizeof(Function));
    for (guint i = 0; i < entries->len; i++) {
        const BlameEntry *entry = entries->pdata[i];
        if (entry->cause.kind != CAUSE_CPU || !entry->cause.stack)
            continue;
        add_functions(&functions, codes, stacks, entry);
        finding->kernel_ns += stack_frame(stacks, entry->cause.stack).kernel ? entry->ns : 0;
    }
    const Function *hot = deepest_with(&functions, finding->kind_ns / 3 * 2);
    if (!hot || is_entry_point(hot->code.function))
        hot = deepest_with(&functions, finding->kind_ns / 4);
    /* An entry point is worth naming only if the time is its own. */
    if (hot && is_entry_point(hot->code.function) && finding->code.function != hot->code.function)
        hot = NULL;
    finding->code = hot ? hot->code : (Code){0};
    finding->code_ns = hot ? hot->ns : 0;
}

static void describe_kind(const Blame *blame, const GPtrArray *entries, KeyedArray *shares,
                          Finding *finding)
{
    for (guint i = 0; i < entries->len; i++) {
        const BlameEntry *entry = entries->pdata[i];
        if (entry->cause.kind != finding->cause->kind)
            continue;
        finding->kind_ns += entry->ns;
        finding->count += entry->count;
        add_share(&shares[BY_PART], entry->part, entry);
        add_share(&shares[BY_FUNCTION], entry->part->code.function, entry);
        if (entry->cause.thread == NO_THREAD)
            continue;
        const Thread *thread = model_thread(graph_model(blame->graph), entry->cause.thread);
        add_share(&shares[BY_COMMAND], thread->command ? thread->command : thread->name, entry);
        add_share(&shares[BY_PROCESS], GINT_TO_POINTER(thread->pid), entry);
    }
    finding->part = take_largest(&shares[BY_PART]).largest->part;
    Share command = take_largest(&shares[BY_COMMAND]);
    finding->thread = command.ns ? command.largest->cause.thread : NO_THREAD;
    finding->command_ns = command.ns;
    finding->processes = shares[BY_PROCESS].keys.count;
    Share function = take_largest(&shares[BY_FUNCTION]);
    finding->code = function.ns ? function.largest->part->code : (Code){0};
    finding->code_ns = function.ns;
    if (finding->cause->kind == CAUSE_CPU)
        find_hot_function(blame, entries, finding);
}

static void describe(const Blame *blame, const GPtrArray *entries, KeyedArray *shares,
                     Finding *finding)
{
    int64_t guessed[RULE_COUNT] = {0};
    /* The waits for a CPU that follow a file's or a lock's do not say what it is. */
    bool has_more_than_queues = false;
    for (guint i = 0; i < entries->len; i++)
        has_more_than_queues |=
            ((const BlameEntry *)entries->pdata[i])->cause.kind != CAUSE_RUNQUEUE;
    for (guint i = 0; i < entries->len; i++) {
        const BlameEntry *entry = entries->pdata[i];
        RuleId rule = entry->cause.rule;
        finding->ns += entry->ns;
        guessed[rule] += rules[rule].confidence == CONFIDENCE_GUESS ? entry->ns : 0;
        finding->guess = guessed[rule] > guessed[finding->guess] ? rule : finding->guess;
        if (entry->cause.kind != CAUSE_RUNQUEUE || !has_more_than_queues)
            add_share(&shares[BY_CAUSE], entry->total, entry);
        add_share(&shares[BY_VIA], entry->via, entry);
        add_share(&shares[BY_RESOURCE],
                  graph_resource(blame->graph, site_of(blame->graph, entry)).name, entry);
    }
    finding->guessed_ns = guessed[finding->guess];
    Share cause = take_largest(&shares[BY_CAUSE]);
    if (!cause.ns)
        return;
    finding->cause = cause.largest->total;
    finding->cause_ns = cause.ns;
    Share via = take_largest(&shares[BY_VIA]);
    finding->via = via.ns > finding->ns / 2 ? via.largest->via : NULL;
    Share first = take_largest(&shares[BY_RESOURCE]);
    Share second = take_largest(&shares[BY_RESOURCE]);
    finding->site = first.ns ? site_of(blame->graph, first.largest) : 0;
    finding->site_ns = first.ns;
    finding->second_site = second.ns > first.ns / 4 ? site_of(blame->graph, second.largest) : 0;
    describe_kind(blame, entries, shares, finding);
}

Finding finding_of(const Blame *blame, const Change *change)
{
    g_autoptr(GPtrArray) entries = g_ptr_array_new();
    for (guint i = 0; i < blame->entries->len; i++) {
        BlameEntry *entry = &g_array_index(blame->entries, BlameEntry, i);
        if (entry->ns && change_covers_entry(blame->graph, change, entry))
            g_ptr_array_add(entries, entry);
    }
    KeyedArray shares[BY_COUNT];
    for (Grouping by = 0; by < BY_COUNT; by++)
        keyed_array_init(&shares[by], sizeof(const void *), sizeof(Share));
    Finding finding = {.thread = NO_THREAD};
    describe(blame, entries, shares, &finding);
    for (Grouping by = 0; by < BY_COUNT; by++)
        keyed_array_clear(&shares[by]);
    return finding;
}

Finding finding_of_cause(const Blame *blame, const BlamedCause *cause)
{
    return finding_of(blame, &(Change){cause->kind, TARGET_CAUSE, cause->name});
}

int64_t change_blamed_ns(const Blame *blame, const Change *change)
{
    int64_t ns = 0;
    for (guint i = 0; i < blame->entries->len; i++) {
        const BlameEntry *entry = &g_array_index(blame->entries, BlameEntry, i);
        ns += change_covers_entry(blame->graph, change, entry) ? entry->ns : 0;
    }
    return ns;
}
