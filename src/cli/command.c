#include "cli/command.h"

#include "base/intern.h"
#include "base/output.h"
#include "base/units.h"
#include "cli/short_options.h"
#include "present/escape.h"

#include <stdio.h>
#include <string.h>

enum { MAX_JOBS = 256, DEFAULT_MAX_JOBS = 8 };

TraceOptions trace_options_default(void)
{
    /* Past a few decoders the model, which is serial, is the limit. */
    int jobs = (int)MIN(g_get_num_processors(), DEFAULT_MAX_JOBS);
    return (TraceOptions){.read = {.jobs = jobs}, .window = WHOLE_TRACE};
}

static gboolean take_trace_option(const char *name, const char *value, void *data, GError **error)
{
    TraceOptions *options = data;
    guint64 jobs;
    if (strcmp(name, "--strict") == 0) {
        options->strict = true;
    } else if (strcmp(name, "--private") == 0) {
        options->private = true;
    } else if (strcmp(name, "--kallsyms") == 0) {
        options->read.kallsyms = intern_string(value);
        output_protect_input(value);
    } else if (strcmp(name, "--vcpu-name") == 0) {
        options->vcpu_name = intern_string(value);
    } else if (strcmp(name, "--guest") == 0) {
        if (options->guest_count == MAX_GUESTS)
            return fail_usage(error, "--guest may be given at most %d times", MAX_GUESTS);
        options->guests[options->guest_count++] = intern_string(value);
        output_protect_input(value);
    } else if (strcmp(name, "--symfs") == 0) {
        options->read.symfs = intern_string(value);
    } else if (strcmp(name, "--from") == 0 || strcmp(name, "--to") == 0) {
        Window *window = &options->window;
        if (!parse_duration(value, strcmp(name, "--to") == 0 ? &window->to : &window->from))
            return fail_usage(error, "%s takes a time such as 1.5s or 200ms, not '%s'", name,
                              value);
    } else if (g_ascii_string_to_unsigned(value, 10, 1, MAX_JOBS, &jobs, NULL)) {
        options->read.jobs = (int)jobs;
    } else {
        return fail_usage(error, "%s takes a number from 1 to %d, not '%s'", name, MAX_JOBS, value);
    }
    return true;
}

#define TRACE_OPTION(name, letter, flags, help, value)                                             \
    {                                                                                              \
        name, letter, flags, G_OPTION_ARG_CALLBACK, (void *)take_trace_option, help, value         \
    }

static const GOptionEntry trace_entries[] = {
    TRACE_OPTION("from", 0, G_OPTION_FLAG_FILENAME,
                 "Begin this long after the trace's start (1.5s, 200ms)", "TIME"),
    TRACE_OPTION("to", 0, G_OPTION_FLAG_FILENAME, "End this long after the trace's start", "TIME"),
    TRACE_OPTION("jobs", 'j', G_OPTION_FLAG_FILENAME, "Decode with N threads", "N"),
    TRACE_OPTION("kallsyms", 0, G_OPTION_FLAG_FILENAME, "The traced kernel's /proc/kallsyms",
                 "FILE"),
    TRACE_OPTION("symfs", 0, G_OPTION_FLAG_FILENAME, "Look for the traced programs under DIR",
                 "DIR"),
    TRACE_OPTION("guest", 0, G_OPTION_FLAG_FILENAME,
                 "Join a guest's own trace of the same time; may be repeated", "TRACE"),
    TRACE_OPTION("vcpu-name", 0, G_OPTION_FLAG_FILENAME,
                 "Threads so named are vCPUs too: a shell pattern or a regular expression",
                 "PATTERN"),
    TRACE_OPTION("strict", 0, G_OPTION_FLAG_NO_ARG, "Fail if events are lost or damaged", NULL),
    TRACE_OPTION("private", 0, G_OPTION_FLAG_NO_ARG, "Leave out paths, addresses and arguments",
                 NULL),
    {0},
};

static char *describe_examples(const Command *command)
{
    g_auto(GStrv) lines = g_strsplit(command->examples, "\n", -1);
    g_autofree char *indented = g_strjoinv("\n  ", lines);
    return g_strconcat("Examples:\n  ", indented, NULL);
}

/* GLib keeps a "--" that is followed by something like an option. */
static void drop_separator(int *argc, char **argv)
{
    for (int i = 1; i < *argc; i++) {
        if (strcmp(argv[i], "--") == 0) {
            memmove(&argv[i], &argv[i + 1], (size_t)(*argc - i - 1) * sizeof *argv);
            argv[--*argc] = NULL;
            return;
        }
    }
}

static int count_separators(int argc, char **argv)
{
    int count = 0;
    for (int i = 1; i < argc; i++)
        count += strcmp(argv[i], "--") == 0;
    return count;
}

/* --focus is -f, unless the command has another use for that letter. */
GArray *join_entries(const GOptionEntry *own, const GOptionEntry *shared)
{
    GArray *all = g_array_new(true, true, sizeof(GOptionEntry));
    bool taken = false;
    for (; own && own->long_name; own++) {
        taken |= own->short_name == 'f';
        g_array_append_vals(all, own, 1);
    }
    for (GOptionEntry *entry = (GOptionEntry *)all->data; !taken && entry->long_name; entry++) {
        if (strcmp(entry->long_name, "focus") == 0)
            entry->short_name = 'f';
    }
    for (; shared && shared->long_name; shared++)
        g_array_append_vals(all, shared, 1);
    return all;
}

/* The new list lasts until the next call. */
static void split_words(const GOptionEntry *entries, int *argc, char ***argv)
{
    static GPtrArray *words;
    GPtrArray *split = detach_option_values(entries, *argc, *argv);
    g_clear_pointer(&words, g_ptr_array_unref);
    words = split;
    *argc = (int)words->len;
    g_ptr_array_add(words, NULL);
    *argv = (char **)words->pdata;
}

bool command_parse(const Command *command, const GOptionEntry *entries, TraceOptions *options,
                   int *argc, char ***argv, GError **error)
{
    g_autoptr(GOptionContext) context = g_option_context_new(command->arguments);
    g_autofree char *examples = describe_examples(command);
    GOptionGroup *group = g_option_group_new("main", "", "", options, NULL);
    g_option_context_set_main_group(context, group);
    g_option_context_set_summary(context, command->summary);
    g_option_context_set_description(context, examples);
    g_autoptr(GArray) all = join_entries(entries, options ? trace_entries : NULL);
    g_option_group_add_entries(group, (const GOptionEntry *)all->data);
    if (options)
        *options = trace_options_default();
    split_words((const GOptionEntry *)all->data, argc, argv);
    int separators = count_separators(*argc, *argv);
    g_autoptr(GError) cause = NULL;
    if (!g_option_context_parse(context, argc, argv, &cause))
        return fail_usage(error, "%s", cause->message);
    if (count_separators(*argc, *argv) == separators)
        drop_separator(argc, *argv);
    if (options && options->window.from >= options->window.to)
        return fail_usage(error, "--from must be before --to");
    for (int i = 1; options && i < *argc; i++)
        output_protect_input((*argv)[i]);
    return true;
}

const char *command_parse_trace(const Command *command, const GOptionEntry *entries,
                                TraceOptions *options, int argc, char **argv, GError **error)
{
    if (!command_parse(command, entries, options, &argc, &argv, error))
        return NULL;
    if (argc == 2)
        return argv[1];
    g_set_error(error, WHYWAIT_ERROR, ERROR_USAGE, "%s takes one trace, or - for standard input",
                command->name);
    return NULL;
}

void print_warning(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *text = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    fprintf(stderr, "whywait: warning: %s\n", printable(text));
}
