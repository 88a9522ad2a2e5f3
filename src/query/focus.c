#include "query/focus.h"

#include "base/intern.h"
#include "base/near.h"
#include "base/units.h"

enum { MAX_CANDIDATES = 8 };

static GArray *thread_list_new(void)
{
    return g_array_new(false, false, sizeof(ThreadId));
}

static int ascending(const void *a, const void *b)
{
    return (*(const ThreadId *)a > *(const ThreadId *)b) -
           (*(const ThreadId *)a < *(const ThreadId *)b);
}

Focus *focus_of_threads(const Model *model, const char *name, GArray *threads)
{
    Focus *focus = g_new(Focus, 1);
    g_array_sort(threads, ascending);
    *focus = (Focus){.name = name,
                     .start = INT64_MAX,
                     .threads = threads,
                     .root = g_array_index(threads, ThreadId, 0)};
    for (guint i = 0; i < threads->len; i++) {
        const Thread *thread = model_thread(model, g_array_index(threads, ThreadId, i));
        if (thread->observed) {
            focus->start = MIN(focus->start, thread->start);
            focus->end = MAX(focus->end, thread->end);
        }
    }
    if (focus->start > focus->end)
        focus->start = focus->end = model_span(model).start;
    return focus;
}

bool focus_contains(const Focus *focus, ThreadId thread)
{
    return bsearch(&thread, focus->threads->data, focus->threads->len, sizeof thread, ascending);
}

void focus_free(Focus *focus)
{
    g_array_unref(focus->threads);
    g_free(focus);
}

/* A recorder's child has the recorder's name until it becomes the command. */
static bool was_started_by_recorder(const Thread *thread)
{
    static const char *const recorders[] = {"trace-cmd", "perf-exec", "perf", "whywait", NULL};
    bool is_process = thread->pid == thread->tid || thread->pid == NO_TID;
    return is_process && thread->names->len > 1 &&
           g_strv_contains(recorders, g_array_index(thread->names, Naming, 0).name) &&
           !g_strv_contains(recorders, thread->name);
}

/* `roots`, the other threads of those that lead a process, and everything that these start. */
static Focus *focus_of_families(const Model *model, const char *name, const GArray *roots)
{
    uint32_t count = model_thread_count(model);
    g_autofree bool *member = g_new0(bool, count);
    g_autoptr(GHashTable) pids = g_hash_table_new(NULL, NULL);
    for (guint i = 0; i < roots->len; i++) {
        const Thread *root = model_thread(model, g_array_index(roots, ThreadId, i));
        member[root->id] = true;
        if (root->pid == root->tid)
            g_hash_table_add(pids, GINT_TO_POINTER(root->pid));
    }
    GArray *threads = thread_list_new();
    for (ThreadId id = 0; id < count; id++) { /* a parent's id is below its child's */
        const Thread *thread = model_thread(model, id);
        bool is_new_process = thread->born && thread->pid == thread->tid;
        member[id] |=
            (thread->parent != NO_THREAD && member[thread->parent]) ||
            (!is_new_process && g_hash_table_contains(pids, GINT_TO_POINTER(thread->pid)));
        if (member[id])
            g_array_append_val(threads, id);
    }
    Focus *focus = focus_of_threads(model, name, threads);
    focus->root = g_array_index(roots, ThreadId, 0);
    const Thread *root = model_thread(model, focus->root);
    if (was_started_by_recorder(root))
        focus->start = CLAMP(g_array_index(root->names, Naming, 1).since, focus->start, focus->end);
    return focus;
}

static bool name_matches(const char *name, const char *who)
{
    /* The kernel keeps only the first 15 bytes of a name. */
    return strcmp(name, who) == 0 ||
           (strlen(name) == sizeof(Comm) - 1 && g_str_has_prefix(who, name));
}

static const char *full_name(const Thread *thread)
{
    const char *slash = thread->executable ? strrchr(thread->executable, '/') : NULL;
    return slash && name_matches(thread->name, slash + 1) ? intern_string(slash + 1) : thread->name;
}

/* Children older than the trace have no fork in it, but a recorder can point them out. */
static Focus *focus_of_command(const Model *model, const Thread *root)
{
    g_autoptr(GArray) roots = thread_list_new();
    g_array_append_val(roots, root->id);
    for (ThreadId id = 0; id < model_thread_count(model); id++) {
        if (model_thread(model, id)->target)
            g_array_append_val(roots, id);
    }
    return focus_of_families(model, full_name(root), roots);
}

typedef enum { BY_TID, BY_PID, BY_NAME, BY_FORMER_NAME, MATCH_COUNT } Match;

static bool matches(const Thread *thread, Match match, const char *who, int64_t number)
{
    if (match == BY_TID || match == BY_PID)
        return number > 0 && (match == BY_TID ? thread->tid : thread->pid) == number;
    if (match == BY_NAME)
        return name_matches(thread->name, who);
    for (guint i = 0; i < thread->names->len; i++) {
        if (name_matches(g_array_index(thread->names, Naming, i).name, who))
            return true;
    }
    return false;
}

static void fail_with_near_names(const Model *model, const char *who, GError **error)
{
    g_autoptr(GHashTable) names = g_hash_table_new(NULL, NULL);
    for (ThreadId id = 0; id < model_thread_count(model); id++) {
        const Thread *thread = model_thread(model, id);
        if (thread->names->len)
            g_hash_table_add(names, (char *)thread->name);
    }
    bool is_number = *who && who[strspn(who, "0123456789")] == '\0';
    g_autofree char *near = is_number ? focus_candidates(model) : nearest_names(who, names);
    g_set_error(
        error, WHYWAIT_ERROR, ERROR_FAILED,
        "no thread or process '%s' is in the trace\n%s: %s\n'whywait threads' lists them all", who,
        is_number ? "the busiest" : "the nearest names", *near ? near : "none");
}

Focus *focus_named(const Model *model, const char *who, GError **error)
{
    gint64 number = 0;
    g_ascii_string_to_signed(who, 10, 1, MAX_TID, &number, NULL);
    g_autoptr(GArray) roots = thread_list_new();
    for (Match match = 0; match < MATCH_COUNT; match++) {
        for (ThreadId id = 0; id < model_thread_count(model); id++) {
            const Thread *thread = model_thread(model, id);
            if (!thread_is_idle(thread) && matches(thread, match, who, number))
                g_array_append_val(roots, id);
        }
        if (roots->len) {
            const char *name = full_name(model_thread(model, g_array_index(roots, ThreadId, 0)));
            return focus_of_families(model, match < BY_NAME ? name : intern_string(who), roots);
        }
    }
    fail_with_near_names(model, who, error);
    return NULL;
}

/* Of two that could be the recorded command, the higher ranks first. 0: it is not. */
static int command_rank(const Model *model, const Thread *thread)
{
    Span span = model_span(model);
    if (thread->tid == model_trace(model)->root_tid)
        return 4;
    if (thread->tid == 1 && thread->born)
        return 3;
    if (was_started_by_recorder(thread))
        return 2;
    /* A script that switches tracing on, runs a command and switches it off. */
    bool is_outermost = thread->parent == NO_THREAD || !model_thread(model, thread->parent)->born;
    return thread->born && thread->exited && is_outermost && thread->names->len > 1 &&
           thread->end - thread->start > (span.end - span.start) / 2;
}

static Focus *focus_of_cgroup(const Model *model, const char *cgroup)
{
    g_autoptr(GArray) roots = thread_list_new();
    g_autofree char *below = g_strconcat(cgroup, "/", NULL);
    for (ThreadId id = 0; id < model_thread_count(model); id++) {
        const char *own = model_thread(model, id)->cgroup;
        if (own && (own == cgroup || g_str_has_prefix(own, below)))
            g_array_append_val(roots, id);
    }
    return roots->len ? focus_of_families(model, cgroup, roots) : NULL;
}

/* Where only the command was recorded, it is whatever was seen to run. */
static Focus *focus_of_all_recorded(const Model *model)
{
    g_autoptr(GArray) roots = thread_list_new();
    for (ThreadId id = 0; id < model_thread_count(model); id++) {
        if (model_thread(model, id)->ns[STATE_RUNNING] ||
            (id == 0 && model_thread(model, id)->observed))
            g_array_append_val(roots, id);
    }
    const Thread *first =
        roots->len ? model_thread(model, g_array_index(roots, ThreadId, 0)) : NULL;
    return first ? focus_of_families(model, full_name(first), roots) : NULL;
}

/* As for `time`, a command is over when its own process is, whatever it leaves running. */
static void end_with_root(const Model *model, Focus *focus)
{
    const Thread *root = model_thread(model, focus->root);
    int64_t end = focus->start;
    for (guint i = 0; i < focus->threads->len; i++) {
        const Thread *thread = model_thread(model, g_array_index(focus->threads, ThreadId, i));
        if (thread->observed && (thread == root || thread->pid == root->tid))
            end = MAX(end, thread->end);
    }
    focus->end = end;
}

Focus *focus_recorded_command(const Model *model)
{
    const Trace *trace = model_trace(model);
    if (trace->cgroup && trace->root_tid == NO_TID)
        return focus_of_cgroup(model, trace->cgroup);
    if (trace->scoped && trace->root_tid == NO_TID)
        return focus_of_all_recorded(model);
    const Thread *best = NULL;
    int best_rank = 0;
    for (ThreadId id = 0; id < model_thread_count(model); id++) {
        const Thread *thread = model_thread(model, id);
        int rank = thread_is_idle(thread) ? 0 : command_rank(model, thread);
        if (rank > best_rank ||
            (best && rank == best_rank && thread->end - thread->start > best->end - best->start)) {
            best = thread;
            best_rank = rank;
        }
    }
    if (!best)
        return NULL;
    Focus *focus = focus_of_command(model, best);
    end_with_root(model, focus);
    return focus;
}

int64_t thread_active_ns(const Thread *thread)
{
    return thread->ns[STATE_RUNNING] + thread->ns[STATE_RUNNABLE] + thread->ns[STATE_PREEMPTED] +
           thread->ns[STATE_BLOCKED];
}

static int most_active_first(const void *a, const void *b)
{
    int64_t left = thread_active_ns(*(const Thread *const *)a);
    int64_t right = thread_active_ns(*(const Thread *const *)b);
    return (left < right) - (left > right);
}

char *focus_candidates(const Model *model)
{
    g_autoptr(GPtrArray) threads = g_ptr_array_new();
    for (ThreadId id = 0; id < model_thread_count(model); id++) {
        if (model_thread(model, id)->observed)
            g_ptr_array_add(threads, (Thread *)model_thread(model, id));
    }
    g_ptr_array_sort(threads, most_active_first);
    GString *list = g_string_new(NULL);
    for (guint i = 0; i < MIN(threads->len, MAX_CANDIDATES); i++) {
        const Thread *thread = threads->pdata[i];
        g_string_append_printf(list, "%s%s (%d)", i ? ", " : "", thread->name, thread->tid);
    }
    return g_string_free(list, false);
}
