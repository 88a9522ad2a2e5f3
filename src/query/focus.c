#include "query/focus.h"

#include "base/intern.h"

GArray *thread_list_new(void)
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

bool was_started_by_recorder(const Thread *thread)
{
    static const char *const recorders[] = {"trace-cmd", "perf-exec", "perf", "whywait", NULL};
    bool is_process = thread->pid == thread->tid || thread->pid == NO_TID;
    return is_process && thread->names->len > 1 &&
           g_strv_contains(recorders, g_array_index(thread->names, Naming, 0).name) &&
           !g_strv_contains(recorders, thread->name);
}

Focus *focus_of_families(const Model *model, const char *name, const GArray *roots)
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

bool comm_matches(const char *name, const char *who)
{
    return strcmp(name, who) == 0 ||
           (strlen(name) == sizeof(Comm) - 1 && g_str_has_prefix(who, name));
}

const char *thread_full_name(const Thread *thread)
{
    const char *slash = thread->executable ? strrchr(thread->executable, '/') : NULL;
    return slash && comm_matches(thread->name, slash + 1) ? intern_string(slash + 1) : thread->name;
}
