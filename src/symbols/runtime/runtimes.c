#include "symbols/runtime/runtimes.h"

#include "symbols/runtime/exports.h"

static const Runtime *const all_runtimes[] = {&python_runtime, &hotspot_runtime};

struct Runtimes {
    Trace *trace;
    GHashTable *examined; /* pid -> Attachment */
    const char *libraries[G_N_ELEMENTS(all_runtimes) + 1];
};

static void free_attachment(void *data)
{
    Attachment *attachment = data;
    if (attachment->runtime)
        attachment->runtime->detach(attachment->state);
    g_free(attachment);
}

Runtimes *runtimes_new(Trace *trace)
{
    Runtimes *runtimes = g_new(Runtimes, 1);
    *runtimes = (Runtimes){trace, g_hash_table_new_full(NULL, NULL, NULL, free_attachment)};
    for (size_t i = 0; i < G_N_ELEMENTS(all_runtimes); i++)
        runtimes->libraries[i] = all_runtimes[i]->library;
    return runtimes;
}

void runtimes_free(Runtimes *runtimes)
{
    g_hash_table_unref(runtimes->examined);
    g_free(runtimes);
}

static bool is_known_to_have_none(const Runtimes *runtimes, int32_t pid)
{
    const Attachment *attachment = g_hash_table_lookup(runtimes->examined, GINT_TO_POINTER(pid));
    return attachment && !attachment->runtime;
}

static Attachment *add_process(Runtimes *runtimes, int32_t pid)
{
    Attachment *attachment = g_new0(Attachment, 1);
    g_hash_table_insert(runtimes->examined, GINT_TO_POINTER(pid), attachment);
    return attachment;
}

void runtimes_note_fork(Runtimes *runtimes, int32_t parent_pid, int32_t child_pid)
{
    if (is_known_to_have_none(runtimes, parent_pid))
        add_process(runtimes, child_pid);
    else
        runtimes_forget(runtimes, child_pid);
}

void runtimes_note_mapping(Runtimes *runtimes, int32_t pid, const char *path)
{
    if (is_library(path, runtimes->libraries) && is_known_to_have_none(runtimes, pid))
        runtimes_forget(runtimes, pid);
}

void runtimes_forget(Runtimes *runtimes, int32_t pid)
{
    g_hash_table_remove(runtimes->examined, GINT_TO_POINTER(pid));
}

size_t runtimes_cached_bytes(const Runtimes *runtimes, int32_t pid)
{
    const Attachment *attachment = g_hash_table_lookup(runtimes->examined, GINT_TO_POINTER(pid));
    return attachment && attachment->runtime ? attachment->runtime->bytes(attachment->state) : 0;
}

static Attachment examine(const Runtimes *runtimes, const Target *target)
{
    g_autoptr(ProcessFiles) files = process_files_open(target->pid, runtimes->libraries);
    for (size_t i = 0; files && i < G_N_ELEMENTS(all_runtimes); i++) {
        const Runtime *runtime = all_runtimes[i];
        const Exports *exports = process_files_exports(files, runtime->symbol);
        g_autoptr(GError) error = NULL;
        void *state = exports ? runtime->attach(target, exports, &error) : NULL;
        if (state)
            return (Attachment){runtime, state};
        /* A process that has just ended cannot be read, which says nothing of its version. */
        uint8_t byte;
        if (error && target->read(target, &byte, 1, exports->find(exports, runtime->symbol)))
            trace_warn(runtimes->trace, "no %s frames for %s: %s", runtime->language, exports->path,
                       error->message);
    }
    return (Attachment){0};
}

Attachment runtimes_find(Runtimes *runtimes, int32_t pid, bool had_python_frames)
{
    Attachment *attachment = g_hash_table_lookup(runtimes->examined, GINT_TO_POINTER(pid));
    Target target = target_of_process(pid);
    if (!attachment)
        *(attachment = add_process(runtimes, pid)) = examine(runtimes, &target);
    if (!attachment->runtime && had_python_frames)
        *attachment = (Attachment){&python_runtime, python_runtime.attach(&target, NULL, NULL)};
    return *attachment;
}
