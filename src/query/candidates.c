#include "query/candidates.h"

#include "base/keyed_array.h"

enum {
    MAX_CAUSES = 4,
    MAX_LOCKS = 2,
    NOTABLE_PART = 25, /* of the elapsed time */
    NEARLY_ALL_PERCENT = 90,
};

typedef struct {
    const Blame *blame;
    GArray *changes;
} Search;

static bool is_nearly_all(int64_t part, int64_t whole)
{
    return part >= whole / 100 * NEARLY_ALL_PERCENT;
}

static bool is_notable(const Search *search, int64_t ns)
{
    return ns > search->blame->elapsed / NOTABLE_PART;
}

static void add(Search *search, CauseKind kind, ChangeTarget target, const char *name)
{
    for (guint i = 0; i < search->changes->len; i++) {
        const Change *known = &g_array_index(search->changes, Change, i);
        if (known->kind == kind && known->target == target && known->name == name)
            return;
    }
    Change change = change_new(search->blame->graph, kind, target, name,
                               kind == CAUSE_CPU ? FASTER_CODE_FACTOR : 0);
    g_array_append_val(search->changes, change);
}

static const Thread *thread_of(const Search *search, ThreadId id)
{
    return model_thread(graph_model(search->blame->graph), id);
}

static const char *group_of(const Search *search, const BlamedCause *cause)
{
    ThreadId thread = ((const BlamePart *)cause->parts->pdata[0])->thread;
    return thread == NO_THREAD ? cause->name
                               : thread_group_name(thread_of(search, thread), cause->name);
}

/* A thread's time in the sort of stretch that causes of this kind are made of. */
static int64_t time_of_kind(const Search *search, const Thread *thread, CauseKind kind)
{
    if (kind == CAUSE_CPU)
        return thread->ns[STATE_RUNNING];
    const History *history = graph_history(search->blame->graph);
    int64_t ns = 0;
    for (uint32_t index = 0; index < history_count(history, thread->id); index++) {
        Interval wait = history_interval(history, thread->id, index);
        if (wait.wake == (kind == CAUSE_TIMER ? WAKE_TIMER : WAKE_NETWORK))
            ns += wait.end - wait.start;
    }
    return ns;
}

/* The path takes in only the thread of a pool that ended last, though the others did as much. */
static bool has_like_sibling(const Search *search, const BlamedCause *cause)
{
    ThreadId id = ((const BlamePart *)cause->parts->pdata[0])->thread;
    const char *group = group_of(search, cause);
    if (group == cause->name)
        return false;
    const Thread *thread = thread_of(search, id);
    int64_t own = time_of_kind(search, thread, cause->kind);
    for (ThreadId other = 0; other < model_thread_count(graph_model(search->blame->graph));
         other++) {
        const Thread *sibling = thread_of(search, other);
        if (sibling->name != cause->name && sibling->parent == thread->parent &&
            g_pattern_match_simple(group, sibling->name) &&
            is_nearly_all(time_of_kind(search, sibling, cause->kind), own))
            return true;
    }
    return false;
}

/* The threads of a pool are one cause, however little each of them did. */
static void add_groups(Search *search, GHashTable *grouped)
{
    typedef struct {
        int64_t ns, largest;
        bool is_one_cause; /* even if one thread has nearly all of its time on the path */
    } Group;
    g_auto(KeyedArray) groups;
    keyed_array_init(&groups, sizeof(uint64_t[2]), sizeof(Group));
    const GPtrArray *causes = search->blame->causes;
    g_autofree uint32_t *group_index = g_new(uint32_t, causes->len);
    for (guint i = 0; i < causes->len; i++) {
        const BlamedCause *cause = causes->pdata[i];
        bool by_thread =
            cause->kind == CAUSE_CPU || cause->kind == CAUSE_TIMER || cause->kind == CAUSE_NETWORK;
        const char *name = by_thread ? group_of(search, cause) : cause->name;
        group_index[i] =
            keyed_array_index(&groups, (uint64_t[]){cause->kind, (uintptr_t)name}, NULL);
        Group *group = keyed_array_at(&groups, Group, group_index[i]);
        group->ns += cause->ns;
        group->largest = MAX(group->largest, cause->ns);
        group->is_one_cause |= name != cause->name &&
                               (!strchr(name, '*') ||
                                (is_notable(search, cause->ns) && has_like_sibling(search, cause)));
    }
    for (guint i = 0; i < causes->len; i++) {
        const BlamedCause *cause = causes->pdata[i];
        const Group *group = keyed_array_at(&groups, Group, group_index[i]);
        if (!is_notable(search, group->ns) ||
            (is_nearly_all(group->largest, group->ns) && !group->is_one_cause))
            continue;
        g_hash_table_add(grouped, (void *)cause);
        if (cause->ns == group->largest)
            add(search, cause->kind, TARGET_THREADS, group_of(search, cause));
    }
}

/* The first waits of a thread that joins a recording have no stacks, and may be in any function. */
static int64_t time_without_code(const BlamedCause *cause)
{
    int64_t ns = 0;
    for (guint i = 0; i < cause->parts->len; i++) {
        const BlamePart *part = cause->parts->pdata[i];
        ns += part->code.function ? 0 : part->ns;
    }
    return ns;
}

/* Whether threads of the cause's name also waited long in other places, be it off the path. */
static bool waits_elsewhere(const Search *search, const BlamedCause *cause, ChangeTarget target,
                            const char *place)
{
    const WaitGraph *graph = search->blame->graph;
    Change change = change_new(graph, cause->kind, target, place, 0);
    int64_t ns = 0;
    for (ThreadId id = 0; id < model_thread_count(graph_model(graph)); id++) {
        if (thread_of(search, id)->name != cause->name)
            continue;
        for (uint32_t index = 0; index < history_count(graph_history(graph), id); index++) {
            Interval wait = history_interval(graph_history(graph), id, index);
            if (!wait.stack || (wait.wake != WAKE_TIMER && wait.wake != WAKE_NETWORK))
                continue;
            Cause other = graph_wait_cause(graph, &wait);
            if (other.kind == cause->kind && !change_covers(&change, &other))
                ns += wait.end - wait.start;
        }
    }
    change_clear(&change);
    return is_notable(search, ns);
}

/* Sleeps and requests in different places are different decisions, so the largest stands alone. */
static bool add_largest_part(Search *search, const BlamedCause *cause, const Finding *finding)
{
    const char *command =
        finding->thread == NO_THREAD ? NULL : thread_of(search, finding->thread)->command;
    const struct {
        ChangeTarget target;
        const char *name;
        int64_t ns;
    } parts[] = {
        {TARGET_RESOURCE, graph_resource(search->blame->graph, finding->site).name,
         finding->site_ns},
        {TARGET_COMMAND, command, finding->command_ns},
        {TARGET_FUNCTION, finding->code.function, finding->code_ns + time_without_code(cause)},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(parts); i++) {
        if (parts[i].name && parts[i].ns > cause->ns / 2 &&
            (!is_nearly_all(parts[i].ns, cause->ns) ||
             waits_elsewhere(search, cause, parts[i].target, parts[i].name))) {
            add(search, cause->kind, parts[i].target, parts[i].name);
            return true;
        }
    }
    return false;
}

/* Waiting for a disk is often the smaller part of what a file costs: the kernel works on it too. */
static void add_file(Search *search, const Finding *finding)
{
    const WaitGraph *graph = search->blame->graph;
    Resource file = graph_resource(graph, finding->site);
    if (file.kind != RESOURCE_FILE)
        return;
    bool has_call = finding->call && finding->call_kind != WAIT_PAGE_FAULT;
    if (has_call &&
        (finding->call_kind == WAIT_SYNC || !is_nearly_all(finding->site_ns, finding->ns)))
        add(search, ANY_CAUSE, TARGET_FUNCTION, finding->call);
    else if (finding->site_ns > finding->ns / 2)
        add(search, ANY_CAUSE, TARGET_RESOURCE, file.name);
}

static void add_cause(Search *search, const BlamedCause *cause)
{
    Finding finding = finding_of_cause(search->blame, cause);
    if (cause->kind == CAUSE_DISK)
        add_file(search, &finding);
    bool is_decision = cause->kind == CAUSE_TIMER || cause->kind == CAUSE_NETWORK;
    if (!is_decision || !add_largest_part(search, cause, &finding))
        add(search, cause->kind, TARGET_CAUSE, cause->name);
}

/* Whoever holds a CPU, the remedy is the same. But an idle CPU is not one that somebody holds, and
 * the recorder is no part of the problem that it was started for. */
static void add_run_queues(Search *search)
{
    int64_t idle = 0;
    int64_t held = 0;
    int64_t by_recorder = 0;
    for (guint i = 0; i < search->blame->causes->len; i++) {
        const BlamedCause *cause = search->blame->causes->pdata[i];
        if (cause->kind == CAUSE_RUNQUEUE)
            *(cause->name == label_name(LABEL_IDLE)      ? &idle
              : g_str_has_prefix(cause->name, "whywait") ? &by_recorder
                                                         : &held) += cause->ns;
    }
    if (is_notable(search, held + idle) && held + idle > by_recorder)
        add(search, CAUSE_RUNQUEUE, TARGET_CAUSE, held >= idle ? NULL : label_name(LABEL_IDLE));
}

static void add_locks(Search *search)
{
    const Blame *blame = search->blame;
    for (guint i = 0, added = 0; i < blame->waits->len && added < MAX_LOCKS; i++) {
        const BlamedWait *wait = blame->waits->pdata[i];
        if (graph_site(blame->graph, wait->site).kind != WAIT_LOCK || !is_notable(search, wait->ns))
            continue;
        add(search, CAUSE_LOCK, TARGET_CAUSE, graph_resource(blame->graph, wait->site).name);
        added++;
    }
}

/* Much computing by threads that have nothing in common, or by a host of short processes. */
static void add_all_computing(Search *search)
{
    const Blame *blame = search->blame;
    int64_t computing = blame_kind_ns(blame, CAUSE_CPU);
    if (computing < blame->elapsed / 3)
        return;
    bool is_covered = false;
    for (guint i = 0; i < search->changes->len && !is_covered; i++) {
        const Change *change = &g_array_index(search->changes, Change, i);
        is_covered = change->kind == CAUSE_CPU && change_blamed_ns(blame, change) > computing / 4;
    }
    Finding all = finding_of(blame, &(Change){CAUSE_CPU, TARGET_CAUSE});
    if ((!is_covered && computing >= blame->elapsed / 2) || is_short_processes(&all))
        add(search, CAUSE_CPU, TARGET_CAUSE, NULL);
}

GArray *find_candidates(const Blame *blame)
{
    Search search = {blame, changes_new()};
    g_autoptr(GHashTable) grouped = g_hash_table_new(NULL, NULL);
    add_locks(&search);
    add_groups(&search, grouped);
    for (guint i = 0, added = 0; i < blame->causes->len && added < MAX_CAUSES; i++) {
        const BlamedCause *cause = blame->causes->pdata[i];
        if (i && !is_notable(&search, cause->ns))
            break;
        if (cause->kind == CAUSE_UNKNOWN || cause->kind == CAUSE_RUNQUEUE ||
            g_hash_table_contains(grouped, cause))
            continue;
        add_cause(&search, cause);
        added++;
    }
    add_run_queues(&search);
    add_all_computing(&search);
    return search.changes;
}
