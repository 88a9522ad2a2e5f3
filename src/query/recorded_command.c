/* Finds the command that a trace was recorded for. */
#include "query/focus.h"

/* Children older than the trace have no fork in it, but a recorder can point them out. */
static Focus *focus_of_command(const Model *model, const Thread *root)
{
    g_autoptr(GArray) roots = thread_list_new();
    g_array_append_val(roots, root->id);
    for (ThreadId id = 0; id < model_thread_count(model); id++) {
        if (model_thread(model, id)->target)
            g_array_append_val(roots, id);
    }
    return focus_of_families(model, thread_full_name(root), roots);
}

/* A new name comes from an exec, and not from a thread that names itself, if the trace says so or
 * if the old name is a shell's. */
static bool ran_a_program(const Thread *thread)
{
    static const char *const shells[] = {"sh",  "bash", "dash", "ash", "zsh",
                                         "ksh", "fish", "sudo", NULL};
    if (thread->names->len < 2)
        return false;
    const char *first = g_array_index(thread->names, Naming, 0).name;
    return thread->first_exec >= 0 || thread->pid == thread->tid ||
           g_strv_contains(shells, first) || g_str_has_suffix(first, ".sh");
}

/* Of two that could be the recorded command, the higher ranks first. */
typedef enum { RANK_NONE, RANK_GUESS, RANK_RECORDERS_CHILD, RANK_INIT, RANK_STATED } CommandRank;

static CommandRank command_rank(const Model *model, const Thread *thread)
{
    Span span = model_span(model);
    if (thread->tid == model_trace(model)->root_tid)
        return RANK_STATED;
    if (thread->tid == 1 && thread->born)
        return RANK_INIT;
    if (was_started_by_recorder(thread))
        return RANK_RECORDERS_CHILD;
    /* A script that switches tracing on, runs a command and switches it off. */
    bool is_outermost = thread->parent == NO_THREAD || !model_thread(model, thread->parent)->born;
    bool is_likely = thread->born && thread->exited && is_outermost && ran_a_program(thread) &&
                     thread->end - thread->start > (span.end - span.start) / 2;
    return is_likely ? RANK_GUESS : RANK_NONE;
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
    return first ? focus_of_families(model, thread_full_name(first), roots) : NULL;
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
    CommandRank best_rank = RANK_NONE;
    for (ThreadId id = 0; id < model_thread_count(model); id++) {
        const Thread *thread = model_thread(model, id);
        CommandRank rank = thread_is_idle(thread) ? RANK_NONE : command_rank(model, thread);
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
    focus->guessed = best_rank == RANK_GUESS;
    return focus;
}
