#include "query/finding.h"

#include "base/intern.h"
#include "base/keyed_array.h"
#include "base/units.h"
#include "query/hot_function.h"

/* An exec and the dynamic linker take from one to several milliseconds. */
#define SHORT_PROCESS_CPU_TIME (15 * MILLISECOND)
enum { MANY_PROCESSES = 40 };

/* Time by some key, with an entry to stand for each. */
typedef struct {
    int64_t ns;
    const BlameEntry *largest;
} Share;

typedef enum {
    BY_CAUSE,
    BY_VIA,
    BY_RESOURCE,
    BY_CALL,
    BY_WAITER,
    BY_PART,
    BY_COMMAND,
    BY_PROCESS,
    BY_BRIEF_PROCESS,
    BY_BRIEF_NAME,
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

/* A sample in the kernel has a site only where it works on a file, but its stack tells the rest. */
static const char *call_of(const WaitGraph *graph, const BlameEntry *entry)
{
    WaitSiteId id = site_of(graph, entry);
    WaitSite site = graph_site(graph, id ? id : entry->cause.site);
    if (site.kind == WAIT_PAGE_FAULT)
        return intern_string(PAGE_FAULTS);
    if (site.call || entry->cause.kind != CAUSE_CPU)
        return site.call;
    const StackTable *stacks = model_trace(graph_model(graph))->stacks;
    const char *call = NULL;
    for (StackId stack = entry->cause.stack; stack; stack = stack_caller(stacks, stack)) {
        Frame frame = stack_frame(stacks, stack);
        if (!frame.kernel)
            break;
        const char *name = frame.function ? strstr(frame.function, "_sys_") : NULL;
        if (name && g_str_has_prefix(frame.function, "__"))
            call = name + strlen("_sys_");
        else if (g_strcmp0(frame.function, "handle_mm_fault") == 0 ||
                 g_strcmp0(frame.function, "asm_exc_page_fault") == 0)
            call = PAGE_FAULTS;
    }
    return call ? intern_string(call) : NULL;
}

/* Of the sites of one resource, the one with most of the time, and of `call` if there is one. */
static WaitSiteId main_site(const WaitGraph *graph, const GPtrArray *entries, Share resource,
                            const char *call)
{
    if (!resource.largest)
        return 0;
    const char *name = graph_resource(graph, site_of(graph, resource.largest)).name;
    g_auto(KeyedArray) calls;
    keyed_array_init(&calls, sizeof(const void *), sizeof(Share));
    for (guint i = 0; i < entries->len; i++) {
        const BlameEntry *entry = entries->pdata[i];
        if (graph_resource(graph, site_of(graph, entry)).name == name)
            add_share(&calls, call_of(graph, entry), entry);
    }
    Share chosen = call ? *keyed_array_get(&calls, Share, &call) : (Share){0};
    Share largest = take_largest(&calls);
    const BlameEntry *entry = chosen.ns > largest.ns / 2 ? chosen.largest : largest.largest;
    return site_of(graph, entry ? entry : resource.largest);
}

static void describe_files(const WaitGraph *graph, const KeyedArray *resources, Finding *finding)
{
    g_auto(KeyedArray) folders;
    keyed_array_init(&folders, sizeof(const char *), sizeof(int64_t));
    int64_t total = 0;
    for (uint32_t i = 0; i < resources->keys.count; i++) {
        const Share *share = keyed_array_at(resources, Share, i);
        Resource file = graph_resource(graph, site_of(graph, share->largest));
        if (file.kind != RESOURCE_FILE)
            continue;
        finding->files++;
        total += share->ns;
        for (const char *slash = *file.name ? strchr(file.name + 1, '/') : NULL; slash;
             slash = strchr(slash + 1, '/')) {
            const char *folder = intern(file.name, slash - file.name);
            *keyed_array_get(&folders, int64_t, &folder) += share->ns;
        }
    }
    for (uint32_t i = 0; i < folders.keys.count; i++) {
        const char *folder = *(const char *const *)record_set_at(&folders.keys, i);
        if (*keyed_array_at(&folders, int64_t, i) > total / 3 * 2 &&
            (!finding->folder || strlen(folder) > strlen(finding->folder)))
            finding->folder = folder;
    }
}

/* Sleeps in two places have two lengths, so only those in the largest part's are counted. */
static void count_stretches(const GPtrArray *entries, Finding *finding)
{
    Code place = finding->part->code;
    for (guint i = 0; i < entries->len; i++) {
        const BlameEntry *entry = entries->pdata[i];
        Code code = entry->part->code;
        if (entry->cause.kind == finding->cause->kind &&
            (entry->cause.kind != CAUSE_TIMER || !code.function || !place.function ||
             (code.function == place.function && code.line == place.line))) {
            finding->count += entry->count;
            finding->counted_ns += entry->ns;
        }
    }
}

static void describe_kind(const Blame *blame, const GPtrArray *entries, KeyedArray *shares,
                          Finding *finding)
{
    for (guint i = 0; i < entries->len; i++) {
        const BlameEntry *entry = entries->pdata[i];
        if (entry->cause.kind != finding->cause->kind)
            continue;
        finding->kind_ns += entry->ns;
        finding->unanswered_ns += entry->cause.rule == RULE_UNANSWERED ? entry->ns : 0;
        add_share(&shares[BY_PART], entry->part, entry);
        add_share(&shares[BY_FUNCTION], entry->part->code.function, entry);
        if (entry->cause.thread == NO_THREAD)
            continue;
        const Thread *thread = model_thread(graph_model(blame->graph), entry->cause.thread);
        add_share(&shares[BY_COMMAND], thread->command ? thread->command : thread->name, entry);
        if (thread->born && thread->exited && thread->pid == thread->tid &&
            thread->ns[STATE_RUNNING] < SHORT_PROCESS_CPU_TIME) {
            finding->brief.ns += entry->ns;
            add_share(&shares[BY_BRIEF_PROCESS], thread, entry);
            add_share(&shares[BY_BRIEF_NAME], entry->cause.name, entry);
        }
        add_share(&shares[BY_PROCESS], GINT_TO_POINTER(thread->pid), entry);
    }
    const BlameEntry *largest = take_largest(&shares[BY_PART]).largest;
    g_assert(largest); /* the cause has time, so it has a part */
    finding->part = largest->part;
    count_stretches(entries, finding);
    Share command = take_largest(&shares[BY_COMMAND]);
    finding->thread = command.ns ? command.largest->cause.thread : NO_THREAD;
    finding->command_ns = command.ns;
    finding->processes = shares[BY_PROCESS].keys.count;
    Share brief = take_largest(&shares[BY_BRIEF_NAME]);
    finding->brief.count = shares[BY_BRIEF_PROCESS].keys.count;
    finding->brief.name = brief.ns ? brief.largest->cause.name : NULL;
    finding->brief.name_ns = brief.ns;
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
        add_share(&shares[BY_CALL], call_of(blame->graph, entry), entry);
        add_share(&shares[BY_WAITER], GUINT_TO_POINTER(entry->thread + 1), entry);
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
    finding->via = via.largest && via.ns > finding->ns / 2 ? via.largest->via : NULL;
    finding->via_ns = via.ns;
    Share waiter = take_largest(&shares[BY_WAITER]);
    finding->waiter = waiter.ns ? waiter.largest->thread : NO_THREAD;
    Share call = take_largest(&shares[BY_CALL]);
    if (call.ns) {
        finding->call = call_of(blame->graph, call.largest);
        finding->call_ns = call.ns;
        WaitSiteId site = site_of(blame->graph, call.largest);
        finding->call_kind = graph_site(blame->graph, site ? site : call.largest->cause.site).kind;
    }
    describe_files(blame->graph, &shares[BY_RESOURCE], finding);
    Share first = take_largest(&shares[BY_RESOURCE]);
    Share second = take_largest(&shares[BY_RESOURCE]);
    finding->site = main_site(blame->graph, entries, first, finding->call);
    finding->site_ns = first.ns;
    finding->second_site =
        second.largest && second.ns > first.ns / 4 ? site_of(blame->graph, second.largest) : 0;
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
    Finding finding = {.waiter = NO_THREAD, .thread = NO_THREAD};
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

bool is_short_processes(const Finding *finding)
{
    return finding->cause && finding->cause->kind == CAUSE_CPU &&
           finding->brief.count >= MANY_PROCESSES && finding->brief.ns > finding->kind_ns / 2;
}
