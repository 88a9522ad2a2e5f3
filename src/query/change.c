#include "query/change.h"

#include "base/intern.h"
#include "query/focus.h"

const char *thread_group_name(const Thread *thread, const char *name)
{
    if (thread->role == ROLE_GARBAGE_COLLECTOR || thread->role == ROLE_COMPILER)
        return intern_string(thread->role == ROLE_COMPILER ? "JIT compilation"
                                                           : "garbage collection");
    g_autoptr(GString) pattern = g_string_new(NULL);
    for (const char *letter = name; *letter; letter++) {
        if (!g_ascii_isdigit(*letter))
            g_string_append_c(pattern, *letter);
        else if (!g_ascii_isdigit(letter[1]))
            g_string_append_c(pattern, '*');
    }
    return intern_string(pattern->str);
}

static bool is_name(const char *name, const char *pattern)
{
    return comm_matches(name, pattern) ||
           (strchr(pattern, '*') && g_pattern_match_simple(pattern, name));
}

static bool is_called(const Thread *thread, const char *pattern, bool formerly)
{
    for (guint i = 0; formerly && i < thread->names->len; i++) {
        if (is_name(g_array_index(thread->names, Naming, i).name, pattern))
            return true;
    }
    return is_name(thread->name, pattern) ||
           (thread->role != ROLE_PROGRAM && thread_group_name(thread, "") == pattern);
}

/* Former names count only if no thread ended with the name: every command was once a shell. */
static void find_threads(const Model *model, Change *change)
{
    change->threads = g_new0(bool, model_thread_count(model));
    for (int formerly = false; formerly <= true && !change->matched; formerly++) {
        for (ThreadId id = 0; id < model_thread_count(model); id++) {
            const Thread *thread = model_thread(model, id);
            change->threads[id] = change->target == TARGET_COMMAND
                                      ? thread->command == change->name
                                      : is_called(thread, change->name, formerly);
            change->matched = change->threads[id] ? change->name : change->matched;
        }
    }
}

/* Whether `name` is all of `full`, or what follows one of the separators in it. */
static bool ends_in(const char *full, const char *name, const char *separators)
{
    if (!full || !g_str_has_suffix(full, name))
        return false;
    size_t before = strlen(full) - strlen(name);
    return before == 0 || strchr(separators, full[before - 1]);
}

static void find_sites(const WaitGraph *graph, Change *change)
{
    uint32_t count = wait_site_count(model_trace(graph_model(graph))->resources);
    change->sites = g_new0(bool, MAX(count, 1));
    for (WaitSiteId id = 1; id < count; id++) {
        const char *full = change->target == TARGET_RESOURCE ? graph_resource(graph, id).name
                                                             : graph_site(graph, id).call;
        change->sites[id] = ends_in(full, change->name, "/");
        if (change->sites[id])
            change->matched = full;
    }
}

static bool is_function(const char *function, const char *name)
{
    const char *found = function ? strstr(function, name) : NULL;
    if (!found || strcmp(function, name) == 0)
        return found;
    /* C++ has its parameters after the name, and a perf map has the source line. */
    char after = found[strlen(name)];
    return (found == function || strchr(".:$ *~^", found[-1])) && (!after || strchr("( ", after));
}

static void find_stacks(const StackTable *stacks, Change *change)
{
    change->stacks = g_new0(bool, MAX(stack_count(stacks), 1));
    for (StackId id = 1; id < stack_count(stacks); id++) {
        const char *function = stack_frame(stacks, id).function;
        bool is_it = is_function(function, change->name);
        change->stacks[id] = is_it || change->stacks[stack_caller(stacks, id)];
        if (is_it && change->matched != change->name)
            change->matched = function;
    }
}

Change change_new(const WaitGraph *graph, CauseKind kind, ChangeTarget target, const char *name,
                  double factor)
{
    Change change = {kind, target, name, factor};
    if (target == TARGET_THREADS || target == TARGET_COMMAND)
        find_threads(graph_model(graph), &change);
    if (target == TARGET_RESOURCE || target == TARGET_FUNCTION)
        find_sites(graph, &change);
    if (target == TARGET_FUNCTION)
        find_stacks(model_trace(graph_model(graph))->stacks, &change);
    return change;
}

void change_clear(Change *change)
{
    g_clear_pointer(&change->threads, g_free);
    g_clear_pointer(&change->sites, g_free);
    g_clear_pointer(&change->stacks, g_free);
}

static void clear_item(void *change)
{
    change_clear(change);
}

GArray *changes_new(void)
{
    GArray *changes = g_array_new(false, false, sizeof(Change));
    g_array_set_clear_func(changes, clear_item);
    return changes;
}

static bool covers_call(const Change *change, WaitSiteId site, StackId stack)
{
    return (change->sites && change->sites[site]) || (change->stacks && change->stacks[stack]);
}

bool change_covers(const Change *change, const Cause *cause)
{
    /* A quota that is only a guess may be a wait for a CPU all the same. */
    bool is_kind = change->kind == ANY_CAUSE || change->kind == cause->kind ||
                   (change->kind == CAUSE_RUNQUEUE && cause->rule == RULE_CPU_QUOTA);
    if (!is_kind)
        return false;
    if (change->target == TARGET_CAUSE)
        return !change->name || change->name == cause->name;
    if (change->threads)
        return cause->thread != NO_THREAD && change->threads[cause->thread];
    return covers_call(change, cause->site, cause->stack);
}

bool change_covers_wait(const WaitGraph *graph, const Change *change, WaitSiteId site,
                        StackId stack)
{
    if (change->kind == ANY_CAUSE)
        return covers_call(change, site, stack);
    if (change->kind != CAUSE_LOCK || graph_site(graph, site).kind != WAIT_LOCK)
        return false;
    return change->target == TARGET_CAUSE
               ? !change->name || change->name == graph_resource(graph, site).name
               : covers_call(change, site, stack);
}

double change_factor(const Change *changes, size_t count, const Cause *cause)
{
    double factor = 1;
    for (size_t i = 0; i < count; i++)
        factor *= change_covers(&changes[i], cause) ? changes[i].factor : 1;
    return factor;
}

double change_wait_factor(const WaitGraph *graph, const Change *changes, size_t count,
                          WaitSiteId site, StackId stack)
{
    double factor = 1;
    for (size_t i = 0; i < count; i++)
        factor *= change_covers_wait(graph, &changes[i], site, stack) ? changes[i].factor : 1;
    return factor;
}
