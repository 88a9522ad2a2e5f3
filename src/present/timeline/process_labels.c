#include "present/timeline/process_labels.h"

#include "base/intern.h"
#include "present/short_name.h"
#include "present/timeline/process_tree.h"
#include "query/code.h"

#include <string.h>

enum { HINT_BYTES = 40 };

static GHashTable *argument_set(const Process *process)
{
    GHashTable *set = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    g_auto(GStrv) words = g_strsplit(process->command, " ", -1);
    for (char **word = words; *word; word++)
        g_hash_table_add(set, g_strdup(*word));
    return set;
}

static gboolean is_missing_from(void *word, G_GNUC_UNUSED void *value, void *set)
{
    return !g_hash_table_contains(set, word);
}

/* A name -> the set of arguments that all its processes have. */
static GHashTable *common_arguments(const GPtrArray *processes)
{
    GHashTable *by_name =
        g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_hash_table_unref);
    for (guint i = 0; i < processes->len; i++) {
        const Process *process = processes->pdata[i];
        if (!process->command)
            continue;
        g_autoptr(GHashTable) own = argument_set(process);
        GHashTable *common = g_hash_table_lookup(by_name, process->name);
        if (common)
            g_hash_table_foreach_remove(common, is_missing_from, own);
        else
            g_hash_table_insert(by_name, (void *)process->name, g_steal_pointer(&own));
    }
    return by_name;
}

/* The kinds of argument, from the most telling. */
typedef enum { FILE_NAMES, OPERANDS, OPTIONS } Sort;

static bool is_of_sort(const char *word, const char *last, Sort sort)
{
    if (sort == OPTIONS || *word == '-')
        return sort == OPTIONS;
    const char *dot = strrchr(last, '.');
    bool temporary = g_str_has_prefix(word, "/tmp/") && last == word + strlen("/tmp/");
    return sort == OPERANDS || (dot && g_ascii_isalpha(dot[1]) && !temporary);
}

/* Those of the sort that are not in `common`, which may be NULL, without their folders. */
static const char *hint_of(char **arguments, GHashTable *common, Sort sort)
{
    g_autoptr(GString) hint = g_string_new(NULL);
    for (char **word = arguments; *word && hint->len < HINT_BYTES; word++) {
        const char *slash = strrchr(*word, '/');
        const char *last = slash && slash[1] ? slash + 1 : *word;
        if (is_of_sort(*word, last, sort) && !(common && g_hash_table_contains(common, *word)) &&
            !strstr(hint->str, last))
            g_string_append_printf(hint, "%s%s", hint->len ? " " : "", last);
    }
    return hint->len ? intern_string(hint->str) : NULL;
}

/* A page gets mailed, so it does not show the arguments of programs that were only nearby. */
static bool shows_command(const Process *process)
{
    for (guint i = 0; i < process->threads->len; i++) {
        const ThreadRow *row = process->threads->pdata[i];
        if (row->thread->target || row->in_focus || row->path_ns)
            return true;
    }
    return false;
}

static void name_process(Process *process, bool scoped)
{
    const Thread *leader = ((const ThreadRow *)process->threads->pdata[0])->thread;
    const char *name = leader->process_name ? leader->process_name : leader->name;
    process->name = process->vm ? process->vm : name;
    process->command = !scoped || shows_command(process) ? leader->command : NULL;
}

void label_processes(GPtrArray *processes, bool scoped)
{
    for (guint i = 0; i < processes->len; i++)
        name_process(processes->pdata[i], scoped);
    g_autoptr(GHashTable) by_name = common_arguments(processes);
    for (guint i = 0; i < processes->len; i++) {
        Process *process = processes->pdata[i];
        if (!process->command || !*process->command)
            continue;
        g_auto(GStrv) words = g_strsplit(process->command, " ", -1);
        GHashTable *common = g_hash_table_lookup(by_name, process->name);
        for (Sort sort = FILE_NAMES; !process->hint && sort <= OPTIONS; sort++)
            process->hint = hint_of(words + 1, common, sort);
        for (Sort sort = FILE_NAMES; !process->hint && sort <= OPERANDS; sort++)
            process->hint = hint_of(words + 1, NULL, sort);
    }
}

static void label_siblings(const GPtrArray *rows, CodeFinder *codes, const StackId *waits)
{
    g_autoptr(GHashTable) seen = g_hash_table_new(NULL, NULL);
    g_autoptr(GHashTable) repeated = g_hash_table_new(NULL, NULL);
    for (guint i = 0; i < rows->len; i++) {
        void *name = (void *)((const ThreadRow *)rows->pdata[i])->thread->name;
        if (!g_hash_table_add(seen, name))
            g_hash_table_add(repeated, name);
    }
    for (guint i = 0; i < rows->len; i++) {
        ThreadRow *row = rows->pdata[i];
        const char *function = code_of(codes, waits[row->thread->id]).function;
        if (function && g_hash_table_contains(repeated, row->thread->name))
            row->hint = short_name(function);
    }
}

void label_threads(GPtrArray *processes, const StackTable *stacks, const StackId *waits)
{
    g_autoptr(CodeFinder) codes = code_finder_new(stacks);
    for (guint i = 0; i < processes->len; i++) {
        const Process *process = processes->pdata[i];
        if (process->threads->len > 1)
            label_siblings(process->threads, codes, waits);
    }
}
