#include "cli/record_options.h"

#include "base/intern.h"
#include "base/units.h"
#include "cli/short_options.h"
#include "cli/time_option.h"
#include "present/escape.h"

enum {
    DEFAULT_FREQUENCY = 199, /* prime, so as not to fall into step with timers */
    MAX_FREQUENCY = 10000,
    DEFAULT_THREADS = 1 << 15,
    DEFAULT_STACKS = 1 << 15,
    MAX_STACKS = 1 << 22,
    MAX_BUFFER_KIB = 1 << 24,
    DEFAULT_SAVES = 10,
    MAX_SAVES = 10000,
};

/* The options as they were typed; NULL where one was not. */
typedef struct {
    char *output, *pid, *cgroup, *duration, *last, *unwind, *frequency, *buffer, *threads, *stacks;
    char *slower, *saves;
    gboolean everything, summary, exits, tlb, private;
} Typed;

static void typed_clear(Typed *typed)
{
    char *texts[] = {typed->output,  typed->pid,    typed->cgroup,    typed->duration,
                     typed->last,    typed->unwind, typed->frequency, typed->buffer,
                     typed->threads, typed->stacks, typed->slower,    typed->saves};
    for (size_t i = 0; i < G_N_ELEMENTS(texts); i++)
        g_free(texts[i]);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Typed, typed_clear)

static GArray *list_entries(Typed *typed, const GOptionEntry *own)
{
    const GOptionArg text = G_OPTION_ARG_FILENAME, flag = G_OPTION_ARG_NONE;
    const GOptionEntry shared[] = {
        {"output", 'o', 0, text, &typed->output, "Keep the recording in FILE", "FILE"},
        {"all", 'a', 0, flag, &typed->everything, "Record every thread", NULL},
        {"pid", 'p', 0, text, &typed->pid, "Record a running process and its descendants", "PID"},
        {"cgroup", 0, 0, text, &typed->cgroup, "Record a cgroup and those below it", "PATH"},
        {"duration", 'd', 0, text, &typed->duration, "Stop after this long (10, 500ms, 2m)",
         "SECONDS"},
        {"last", 0, 0, text, &typed->last,
         "Keep only this much, in memory; save it on SIGUSR1 and at the end", "TIME"},
        {"save-if-slower", 0, 0, text, &typed->slower,
         "With --last, also save it in a numbered file when a request takes this long", "TIME"},
        {"max-saves", 0, 0, text, &typed->saves, "Most of those files (default 10)", "N"},
        {"summary", 0, 0, flag, &typed->summary,
         "Keep only off-CPU time by stack, for 'whywait flame'", NULL},
        {"unwind", 0, 0, text, &typed->unwind,
         "How to take stacks: auto (the default), fp, dwarf or none", "HOW"},
        {"frequency", 'F', 0, text, &typed->frequency,
         "CPU samples a second (default 199; 0 for none)", "HZ"},
        {"exits", 0, 0, flag, &typed->exits, "Also record the VM exits of KVM's guests", NULL},
        {"tlb", 0, 0, flag, &typed->tlb, "Also record QEMU's TLB flushes", NULL},
        {"private", 0, 0, flag, &typed->private, "Leave out paths, addresses and arguments", NULL},
        {"buffer", 0, 0, text, &typed->buffer, "Size of the kernel's buffers (default 16384)",
         "KIB"},
        {"max-threads", 0, 0, text, &typed->threads, "Most threads at a time (default 32768)", "N"},
        {"max-stacks", 0, 0, text, &typed->stacks, "Most stacks held at a time (default 32768)",
         "N"},
    };
    GArray *entries = g_array_new(true, true, sizeof(GOptionEntry));
    g_array_append_vals(entries, shared, G_N_ELEMENTS(shared));
    for (; own && own->long_name; own++)
        g_array_append_vals(entries, own, 1);
    return entries;
}

/* Our options end at the command, with or without "--": the -a of `run ls -a` is not ours. */
static int count_own_words(const GOptionEntry *entries, int argc, char **argv)
{
    int count = 1;
    while (count < argc && argv[count][0] == '-' && argv[count][1] &&
           strcmp(argv[count], "--") != 0)
        count += 1 + option_takes_next_word(entries, argv[count]);
    return MIN(count, argc);
}

static bool take_number(const char *option, const char *text, uint32_t min, uint32_t max,
                        uint32_t *number, GError **error)
{
    guint64 value = *number;
    if (text && !g_ascii_string_to_unsigned(text, 10, min, max, &value, NULL))
        return fail_usage(error, "%s takes a number from %u to %u, not '%s'", option, min, max,
                          text);
    *number = (uint32_t)value;
    return true;
}

static bool take_unwind(const char *text, Unwind *unwind, GError **error)
{
    static const char *const names[] = {[UNWIND_AUTO] = "auto",
                                        [UNWIND_FRAME_POINTERS] = "fp",
                                        [UNWIND_DWARF] = "dwarf",
                                        [UNWIND_NONE] = "none"};
    for (*unwind = 0; text && strcmp(text, names[*unwind]) != 0; ++*unwind) {
        if (*unwind == UNWIND_NONE)
            return fail_usage(error, "--unwind takes auto, fp, dwarf or none, not '%s'", text);
    }
    return true;
}

static bool take_values(const Typed *typed, RecordOptions *options, GError **error)
{
    uint32_t pid = 0, buffer_kib = 0;
    bool ok =
        take_number("-p", typed->pid, 1, MAX_TID, &pid, error) &&
        take_number("-F", typed->frequency, 0, MAX_FREQUENCY, &options->frequency, error) &&
        take_number("--buffer", typed->buffer, 1, MAX_BUFFER_KIB, &buffer_kib, error) &&
        take_number("--max-threads", typed->threads, 1, MAX_TID, &options->max_threads, error) &&
        take_number("--max-stacks", typed->stacks, 1, MAX_STACKS, &options->max_stacks, error) &&
        take_time("-d", typed->duration, &options->duration, error) &&
        take_time("--last", typed->last, &options->last, error) &&
        take_time("--save-if-slower", typed->slower, &options->save_if_slower, error) &&
        take_number("--max-saves", typed->saves, 1, MAX_SAVES, &options->max_saves, error) &&
        take_unwind(typed->unwind, &options->unwind, error);
    options->pid = (pid_t)pid;
    options->buffer_size = (uint64_t)buffer_kib << 10;
    return ok;
}

bool records_to_file(const RecordOptions *options)
{
    const char *path = options->path;
    return !path || (strcmp(path, "-") != 0 && strcmp(path, "/dev/stdout") != 0 &&
                     (g_file_test(path, G_FILE_TEST_IS_REGULAR | G_FILE_TEST_IS_DIR) ||
                      !g_file_test(path, G_FILE_TEST_EXISTS)));
}

static bool check_combination(const RecordOptions *options, GError **error)
{
    int scopes = options->everything + (options->pid != 0) + (options->cgroup != NULL);
    if (scopes > 1)
        return fail_usage(error, "give only one of -a, -p and --cgroup");
    if (!scopes && !options->command)
        return fail_usage(error, "say what to record: a command, -p PID, --cgroup PATH or -a");
    if (options->summary && (options->unwind == UNWIND_DWARF || options->unwind == UNWIND_NONE))
        return fail_usage(
            error, "--summary adds up stacks in the kernel, which needs --unwind fp or auto");
    if (options->exits && options->summary)
        return fail_usage(error, "--summary keeps no events, so it cannot keep --exits");
    if (options->tlb &&
        (options->summary || options->cgroup || !(options->pid || options->command)))
        return fail_usage(error, "--tlb needs QEMU's command or its -p PID, and no --summary");
    if (options->save_if_slower && (options->summary || options->last <= options->save_if_slower))
        return fail_usage(error,
                          "--save-if-slower needs a --last that is longer, and no --summary");
    if (options->save_if_slower && !records_to_file(options))
        return fail_usage(error, "--save-if-slower names its files after -o, which must be a file");
    if (options->last && g_strcmp0(options->path, "-") == 0)
        return fail_usage(error, "--last may save more than once, so it needs a file");
    return true;
}

static void tell(const char *news)
{
    fprintf(stderr, "whywait: %s\n", printable(news));
}

bool parse_record_options(const Command *command, const GOptionEntry *entries, int argc,
                          char **argv, RecordOptions *options, GError **error)
{
    g_auto(Typed) typed = {0};
    g_autoptr(GArray) list = list_entries(&typed, entries);
    const GOptionEntry *all = (const GOptionEntry *)list->data;
    int own = count_own_words(all, argc, argv);
    char **words = argv + own + (own < argc && strcmp(argv[own], "--") == 0);
    char **recorded = words < argv + argc ? words : NULL;
    if (!command_parse(command, all, NULL, &own, &argv, error))
        return false;
    *options = (RecordOptions){.path = typed.output ? intern_string(typed.output) : NULL,
                               .everything = typed.everything,
                               .cgroup = typed.cgroup ? intern_string(typed.cgroup) : NULL,
                               .command = recorded,
                               .summary = typed.summary,
                               .exits = typed.exits,
                               .private = typed.private,
                               .tlb = typed.tlb,
                               .frequency = DEFAULT_FREQUENCY,
                               .max_threads = DEFAULT_THREADS,
                               .max_stacks = DEFAULT_STACKS,
                               .max_saves = DEFAULT_SAVES,
                               .tell = tell};
    if (typed.saves && !typed.slower)
        return fail_usage(error, "--max-saves needs --save-if-slower");
    return take_values(&typed, options, error) && check_combination(options, error);
}
