#include "record/python_watch.h"

#include "symbols/runtime/exports.h"
#include "symbols/runtime/python_layout.h"

#include <bpf/libbpf.h>
#include <poll.h>
#include <sys/eventfd.h>
#include <sys/resource.h>
#include <unistd.h>

enum {
    URGENT = -15,
    /* The dynamic linker may have yet to map libpython. */
    RETRY_MS = 2,
    MAX_TRIES = 16,
    MAX_PENDING = 256,
};

typedef struct {
    int32_t pid, tries;
} Pending;

struct PythonWatch {
    PythonProcesses *table;
    GMutex lock; /* of writing to the table */
    struct ring_buffer *execs;
    GArray *pending;
    int stop; /* an eventfd */
    GThread *thread;
};

/* 0 if the process cannot be read. */
static uint64_t read_key(int32_t pid)
{
    enum { STATE = 3, START_CODE = 26, START_STACK = 28 }; /* fields, as proc(5) numbers them */
    g_autofree char *path = g_strdup_printf("/proc/%d/stat", pid);
    g_autofree char *text = NULL;
    const char *name_end = g_file_get_contents(path, &text, NULL, NULL) ? strrchr(text, ')') : NULL;
    g_auto(GStrv) fields = g_strsplit(name_end ? name_end + 1 : "", " ", 0);
    if (g_strv_length(fields) <= START_STACK - STATE + 1)
        return 0;
    return python_process_key(g_ascii_strtoull(fields[START_CODE - STATE + 1], NULL, 10),
                              g_ascii_strtoull(fields[START_STACK - STATE + 1], NULL, 10));
}

/* Nothing is ever removed: a full bucket loses an entry, and its process is added again when one of
 * its stacks comes without Python frames. */
static void publish(PythonWatch *watch, uint64_t key, const PythonLayout *layout)
{
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&watch->lock);
    PythonProcess *bucket = watch->table->buckets[python_bucket(key)];
    PythonProcess *place = &bucket[watch->table->count % PYTHON_BUCKET_SIZE];
    for (size_t i = 0; i < PYTHON_BUCKET_SIZE; i++) {
        if (bucket[i].key == key || (!bucket[i].key && place->key != key))
            place = &bucket[i];
    }
    if (place->key != key)
        __atomic_store_n(&place->key, 0, __ATOMIC_SEQ_CST);
    place->layout = *layout;
    __atomic_store_n(&place->key, key, __ATOMIC_SEQ_CST);
    watch->table->count++;
}

void python_watch_add(PythonWatch *watch, int32_t pid, const PythonLayout *layout)
{
    uint64_t key = read_key(pid);
    if (key)
        publish(watch, key, layout);
}

/* False if it is worth another try. The process may never join the recording, so only its files are
 * read, and not its memory. */
static bool examine(PythonWatch *watch, int32_t pid)
{
    static const char *const libraries[] = {PYTHON_LIBRARY, NULL};
    uint64_t key = read_key(pid);
    g_autoptr(ProcessFiles) files = key ? process_files_open(pid, libraries) : NULL;
    const Exports *exports = files ? process_files_exports(files, PYTHON_EXPORT) : NULL;
    PythonLayout layout;
    if (exports && python_find_layout(process_files_image(files), exports, &layout, NULL))
        publish(watch, key, &layout);
    return !files || exports;
}

static int take_pid(void *data, void *record, G_GNUC_UNUSED size_t size)
{
    GArray *pending = ((PythonWatch *)data)->pending;
    if (pending->len < MAX_PENDING)
        g_array_append_vals(pending, &(Pending){*(const int32_t *)record}, 1);
    return 0;
}

/* One that runs already may be asked something by the target, and wait only once. False at the end.
 */
static bool examine_next_running(PythonWatch *watch, GDir *processes)
{
    const char *entry = g_dir_read_name(processes);
    if (!entry || !g_ascii_isdigit(entry[0]))
        return entry;
    g_autofree char *link = g_strdup_printf("/proc/%s/exe", entry);
    g_autofree char *program = g_file_read_link(link, NULL);
    if (program && is_library(program, (const char *[]){"python", NULL}))
        examine(watch, (int32_t)g_ascii_strtoll(entry, NULL, 10));
    return true;
}

static void *keep_watching(void *data)
{
    PythonWatch *watch = data;
    setpriority(PRIO_PROCESS, (id_t)gettid(), URGENT);
    struct pollfd waits[] = {{watch->stop, POLLIN}, {ring_buffer__epoll_fd(watch->execs), POLLIN}};
    g_autoptr(GDir) running = g_dir_open("/proc", 0, NULL);
    while (!waits[0].revents) {
        if (running && !watch->pending->len && !examine_next_running(watch, running))
            g_clear_pointer(&running, g_dir_close);
        poll(waits, G_N_ELEMENTS(waits), watch->pending->len ? RETRY_MS : running ? 0 : -1);
        ring_buffer__consume(watch->execs);
        for (guint i = watch->pending->len; i-- > 0;) {
            Pending *process = &g_array_index(watch->pending, Pending, i);
            if (examine(watch, process->pid) || ++process->tries == MAX_TRIES)
                g_array_remove_index_fast(watch->pending, i);
        }
    }
    return NULL;
}

PythonWatch *python_watch_new(PythonProcesses *table, int exec_ring)
{
    PythonWatch *watch = g_new(PythonWatch, 1);
    *watch = (PythonWatch){.table = table,
                           .execs = ring_buffer__new(exec_ring, take_pid, watch, NULL),
                           .pending = g_array_new(false, false, sizeof(Pending)),
                           .stop = eventfd(0, EFD_CLOEXEC)};
    g_mutex_init(&watch->lock);
    return watch;
}

void python_watch_start(PythonWatch *watch)
{
    if (watch->execs && watch->stop >= 0)
        watch->thread = g_thread_try_new("whywait-python", keep_watching, watch, NULL);
}

void python_watch_free(PythonWatch *watch)
{
    eventfd_write(watch->stop, 1);
    g_clear_pointer(&watch->thread, g_thread_join);
    close(watch->stop);
    ring_buffer__free(watch->execs);
    g_array_unref(watch->pending);
    g_mutex_clear(&watch->lock);
    g_free(watch);
}
