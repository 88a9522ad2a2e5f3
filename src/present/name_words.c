#include "present/name_words.h"

#include "base/intern.h"
#include "present/short_name.h"
#include "query/focus.h"

enum { NAME_COLUMNS = 60, PATH_COLUMNS = 44, COMMAND_COLUMNS = 60 };

static const char *base_name(const char *path)
{
    const char *slash = strrchr(path, '/');
    return slash && slash[1] ? slash + 1 : path;
}

static const char *fitted(const char *name, int columns)
{
    g_autofree char *valid = g_utf8_make_valid(name, -1);
    g_autofree char *fit = fit_name(short_name(valid), columns);
    return intern_string(fit);
}

const char *path_in_words(const char *path)
{
    if (strlen(path) <= PATH_COLUMNS)
        return path;
    const char *slash = strchr(path + strlen(path) - PATH_COLUMNS, '/');
    return slash ? intern_printf("...%s", slash) : fitted(base_name(path), PATH_COLUMNS);
}

const char *file_in_words(const char *path)
{
    return fitted(base_name(path), PATH_COLUMNS);
}

const char *code_in_words(Code code)
{
    if (!code.function)
        return NULL;
    const char *function = fitted(code.function, NAME_COLUMNS);
    if (!code.file)
        return function;
    const char *file = file_in_words(code.file);
    return code.line ? intern_printf("%s (%s:%u)", function, file, code.line)
                     : intern_printf("%s (%s)", function, file);
}

const char *lock_in_words(const char *name)
{
    if (!name)
        return intern_string("a lock");
    if (name[0] == '/')
        return intern_printf("the lock on %s", path_in_words(name));
    bool says_what_it_is = g_regex_match_simple(
        "^(GIL|GVL|LWLock)$|^lock #| lock|monitor$|(^| )(mutex|rwlock|semaphore)( |$)", name,
        G_REGEX_RAW, 0);
    return intern_printf("the %s%s", says_what_it_is ? "" : "lock ", fitted(name, NAME_COLUMNS));
}

const char *site_in_words(const WaitGraph *graph, WaitSiteId id)
{
    WaitSite site = graph_site(graph, id);
    Resource resource = graph_resource(graph, id);
    if (site.kind == WAIT_LOCK)
        return lock_in_words(resource.name);
    if (!resource.name || site.kind == WAIT_LIMIT)
        return NULL;
    const char *name = path_in_words(resource.name);
    if (site.kind == WAIT_PAGE_FAULT)
        return intern_printf("page faults on %s", name);
    if (resource.kind == RESOURCE_FILE && site.call)
        return intern_printf("%s of %s", site.call, name);
    if (resource.kind == RESOURCE_SOCKET &&
        (g_str_has_prefix(name, "0.0.0.0:") || g_str_has_prefix(name, "[::]:")))
        return intern_printf("input at %s", name);
    if (resource.kind == RESOURCE_SOCKET && !strpbrk(name, ": "))
        return intern_printf("the socket %s", name);
    if (resource.kind == RESOURCE_PIPE)
        return intern_printf("%s%s%s", site.kind == WAIT_WRITE ? "room in " : "",
                             name[0] == '/' || name[0] == '.' ? "the pipe " : "", name);
    return resource.kind == RESOURCE_CHILD ? fitted(resource.name, COMMAND_COLUMNS)
                                           : intern_string(name);
}

/* "if=/dev/zero" and ">/tmp/out" keep what is before the path. */
static void append_without_folders(GString *text, const char *word)
{
    const char *slash = strchr(word, '/');
    if (slash && slash > word && strchr("=<>", slash[-1]))
        g_string_append_len(text, word, slash - word);
    g_string_append(text, strstr(word, "://") ? word : base_name(word));
}

/* Folders and then options are left out until it fits: what is left tells the steps apart. */
static const char *short_command(const char *command)
{
    enum { WHOLE, WITHOUT_FOLDERS, WITHOUT_OPTIONS };
    g_auto(GStrv) words = g_strsplit(command, " ", -1);
    g_autoptr(GString) text = g_string_new(NULL);
    for (int form = WHOLE;
         form == WHOLE || (form <= WITHOUT_OPTIONS && text->len > COMMAND_COLUMNS); form++) {
        g_string_assign(text, words[0] ? base_name(words[0]) : "");
        for (char **word = words + (words[0] != NULL); *word; word++) {
            bool is_option = **word == '-';
            if (form == WITHOUT_OPTIONS && is_option && strcmp(*word, "-c") != 0 &&
                strcmp(*word, "-o") != 0)
                continue;
            g_string_append_c(text, ' ');
            if (form == WHOLE || is_option)
                g_string_append(text, *word);
            else
                append_without_folders(text, *word);
        }
    }
    g_autofree char *valid = g_utf8_make_valid(text->str, -1);
    if (g_utf8_strlen(valid, -1) <= COMMAND_COLUMNS)
        return intern_string(valid);
    return intern_printf("%.*s...", (int)(g_utf8_offset_to_pointer(valid, COMMAND_COLUMNS) - valid),
                         valid);
}

const char *command_in_words(const Thread *thread)
{
    return thread->command ? short_command(thread->command) : thread->name;
}

const char *process_in_words(const Thread *thread)
{
    bool is_interpreter = g_regex_match_simple(
        "^(python|ruby|perl|php|node|java|lua|(ba|da|z)?sh)[0-9.]*$", thread->name, G_REGEX_RAW, 0);
    const char *name = is_interpreter && thread->command && strchr(thread->command, ' ')
                           ? intern_printf("`%s`", short_command(thread->command))
                           : thread_full_name(thread);
    if (thread->command && thread->pid != thread->tid && !is_interpreter) {
        const char *program = base_name(intern(thread->command, strcspn(thread->command, " :")));
        if (!g_str_has_prefix(program, thread->name) && !g_str_has_prefix(name, program))
            name = intern_printf("%s's %s", fitted(program, NAME_COLUMNS), name);
    }
    return intern_printf("%s (%d)", name, thread->pid == NO_TID ? thread->tid : thread->pid);
}

/* A shell, or a program such as xargs or timeout that was told to run this one. */
static bool only_starts(const Thread *parent, const Thread *child)
{
    g_auto(GStrv) words = g_strsplit(parent->command, " ", -1);
    for (char **word = words + (*words != NULL); *word; word++) {
        if (strcmp(base_name(*word), child->name) == 0)
            return true;
    }
    return thread_name_at(parent, child->start) != parent->name ||
           g_regex_match_simple("^(ba|da|z)?sh$", parent->name, G_REGEX_RAW, 0);
}

/* A compiler's driver is the step, and not the compiler that it spends its life waiting for. */
const char *step_in_words(const Model *model, const Thread *thread, const Thread *root)
{
    const Thread *step = thread;
    int64_t life = thread->end - thread->start;
    while (step->parent != NO_THREAD) {
        const Thread *parent = model_thread(model, step->parent);
        if (parent->pid == root->pid || !parent->command || !parent->born ||
            only_starts(parent, step) ||
            (parent->pid != step->pid &&
             (parent->first_exec < 0 || (parent->end - parent->start) / 3 * 2 > life)))
            break;
        step = parent;
    }
    return command_in_words(step);
}

const char *change_in_words(const Change *change)
{
    static const char *const targets[] = {[TARGET_THREADS] = "all time of",
                                          [TARGET_COMMAND] = "the command",
                                          [TARGET_RESOURCE] = "the waits for",
                                          [TARGET_FUNCTION] = "the time in"};
    if (change->target == TARGET_CAUSE ||
        (change->target == TARGET_THREADS && change->kind != ANY_CAUSE))
        return change->name ? intern_printf("%s %s", cause_kind_name(change->kind), change->name)
                            : cause_kind_name(change->kind);
    const char *name = change->target == TARGET_RESOURCE ? path_in_words(change->matched)
                                                         : fitted(change->matched, NAME_COLUMNS);
    return change->kind == ANY_CAUSE ? intern_printf("%s %s", targets[change->target], name)
                                     : intern_printf("%s: %s %s", cause_kind_name(change->kind),
                                                     targets[change->target], name);
}
