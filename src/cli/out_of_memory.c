#include "cli/out_of_memory.h"

#include "base/output.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <jansson.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/sysinfo.h>
#include <unistd.h>

enum {
    SMALL_ALLOCATION = 1 << 16,
    USABLE_PERCENT = 95,   /* the kernel's own tables count against a limit too */
    FASTEST_GROWTH = 4096, /* bytes a microsecond, as all threads together fault pages in */
    SHORTEST_SLEEP_US = 500,
    LONGEST_SLEEP_US = 1000000,
};

typedef struct {
    uint64_t address_space, anonymous;
} Usage;

/* These allocate nothing. */
static bool read_small_file(const char *path, char *text, size_t size)
{
    int fd = open(path, O_RDONLY | O_CLOEXEC);
    ssize_t got = fd < 0 ? -1 : read(fd, text, size - 1);
    text[MAX(got, 0)] = '\0';
    if (fd >= 0)
        close(fd);
    return got > 0;
}

static Usage usage(void)
{
    char text[128];
    char *at = text;
    read_small_file("/proc/self/statm", text, sizeof text);
    uint64_t page = (uint64_t)getpagesize();
    uint64_t size = strtoull(at, &at, 10);
    uint64_t resident = strtoull(at, &at, 10);
    uint64_t of_files = strtoull(at, &at, 10);
    return (Usage){size * page, (resident - of_files) * page};
}

static G_GNUC_NORETURN void give_up(uint64_t needed)
{
    static int once;
    if (g_atomic_int_add(&once, 1) != 0) /* another thread is saying it */
        pause();
    output_remove_draft();
    char text[512];
    int length = snprintf(text, sizeof text,
                          "whywait: out of memory: this needed more than %" PRIu64 " MiB\n"
                          "  Read a part of the trace with --from and --to, or use fewer --jobs.\n"
                          "  'whywait view' needs less than 'whywait timeline', and 'threads' and "
                          "'info' the least.\n",
                          needed >> 20);
    G_GNUC_UNUSED ssize_t written = write(STDERR_FILENO, text, (size_t)length);
    _exit(EXIT_FAILURE);
}

void out_of_memory_note_failure(size_t size)
{
    if (size < SMALL_ALLOCATION)
        give_up(usage().address_space);
}

/* GLib reports a failed allocation only as the text of a fatal message. A thread that cannot be
 * created is one too: its stack did not fit. */
static void take_fatal_message(const char *domain, GLogLevelFlags level, const char *message,
                               void *data)
{
    static const char failed[] = "failed to allocate ";
    const char *size = strstr(message, failed);
    if (size || strstr(message, "creating thread"))
        give_up(usage().address_space + (size ? strtoull(size + strlen(failed), NULL, 10) : 0));
    g_log_default_handler(domain, level, message, data);
}

/* GLib's slices abort with no such message, and some libraries use the null pointer. */
static void take_crash(int signal_number)
{
    if (errno == ENOMEM)
        give_up(usage().address_space);
    output_remove_draft();
    raise(signal_number);
}

void out_of_memory_catch(void)
{
    static const int crashes[] = {SIGABRT, SIGTRAP, SIGSEGV};
    g_log_set_handler("GLib", G_LOG_LEVEL_ERROR | G_LOG_FLAG_FATAL, take_fatal_message, NULL);
    json_set_alloc_funcs(g_malloc, g_free); /* or a document would silently lack some values */
    for (size_t i = 0; i < G_N_ELEMENTS(crashes); i++) {
        struct sigaction action;
        if (sigaction(crashes[i], NULL, &action) == 0 && action.sa_handler == SIG_DFL) {
            action = (struct sigaction){.sa_handler = take_crash, .sa_flags = (int)SA_RESETHAND};
            sigaction(crashes[i], &action, NULL);
        }
    }
}

/* The least that this cgroup and those above it allow. */
static uint64_t cgroup_limit(const char *mount, const char *cgroup, const char *file)
{
    uint64_t limit = UINT64_MAX;
    g_autofree char *folder = g_strdup(cgroup);
    for (char *end = strchr(folder, '\0'); end; end = strrchr(folder, '/')) {
        *end = '\0';
        g_autofree char *path = g_build_filename(mount, folder, file, NULL);
        char text[32];
        if (read_small_file(path, text, sizeof text) && g_ascii_isdigit(text[0]))
            limit = MIN(limit, strtoull(text, NULL, 10));
    }
    return limit;
}

/* 0 if there is swap to go on in. */
static uint64_t memory_limit(void)
{
    struct sysinfo machine = {0};
    sysinfo(&machine);
    uint64_t limit = (uint64_t)machine.totalram * machine.mem_unit;
    bool swaps = machine.totalswap > 0;
    g_autofree char *text = NULL;
    g_file_get_contents("/proc/self/cgroup", &text, NULL, NULL);
    g_auto(GStrv) lines = g_strsplit(text ? text : "", "\n", -1);
    for (char **line = lines; *line; line++) {
        const char *cgroup = strchr(*line, '/');
        if (cgroup && g_str_has_prefix(*line, "0::")) {
            limit = MIN(limit, cgroup_limit("/sys/fs/cgroup", cgroup, "memory.max"));
            swaps &= cgroup_limit("/sys/fs/cgroup", cgroup, "memory.swap.max") > 0;
        } else if (cgroup && strstr(*line, ":memory:")) {
            limit =
                MIN(limit, cgroup_limit("/sys/fs/cgroup/memory", cgroup, "memory.limit_in_bytes"));
        }
    }
    return swaps ? 0 : limit / 100 * USABLE_PERCENT;
}

static void *keep_watching(void *data)
{
    uint64_t limit = GPOINTER_TO_SIZE(data);
    for (uint64_t used; (used = usage().anonymous) < limit;)
        g_usleep(CLAMP((limit - used) / FASTEST_GROWTH, SHORTEST_SLEEP_US, LONGEST_SLEEP_US));
    give_up(limit);
}

void out_of_memory_watch(void)
{
    static bool watching;
    uint64_t limit = watching ? 0 : memory_limit();
    watching = true;
    if (!limit)
        return;
    /* Signals are for the threads that expect them. */
    sigset_t all, old;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &old);
    g_thread_unref(g_thread_new("whywait-memory", keep_watching, GSIZE_TO_POINTER(limit)));
    pthread_sigmask(SIG_SETMASK, &old, NULL);
}
