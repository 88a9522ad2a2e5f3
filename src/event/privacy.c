#include "event/privacy.h"

#include "base/intern.h"

const char *private_code_path(const char *path)
{
    /* These tell a program's own code from that of its libraries. */
    static const char *const packages[] = {"/site-packages/", "/dist-packages/", "/lib/python3",
                                           "/lib64/python3",  "/node_modules/",  "/pkg/mod/",
                                           "/include/c++/",   "/rustc/"};
    const char *slash = path ? strrchr(path, '/') : NULL;
    for (size_t i = 0; slash && i < G_N_ELEMENTS(packages); i++) {
        const char *package = strstr(path, packages[i]);
        if (package)
            return intern_string(package);
    }
    return slash ? intern_string(slash + 1) : path;
}

static const char *private_command(const char *command)
{
    return command ? private_code_path(intern(command, strcspn(command, " "))) : NULL;
}

static const char *label(const char *word, size_t word_length, const char *name)
{
    /* It is never stored, so a label cannot be checked against a guess. */
    static char *key;
    if (g_once_init_enter(&key))
        g_once_init_leave(&key, g_uuid_string_random());
    g_autofree char *digest =
        g_compute_hmac_for_string(G_CHECKSUM_SHA256, (const guchar *)key, strlen(key), name, -1);
    return intern_printf("%.*s #%.6s", (int)word_length, word, digest);
}

const char *private_resource_name(ResourceKind kind, const char *name)
{
    if (!name || kind == RESOURCE_CHILD)
        return private_command(name);
    const char *word = resource_kind_name(kind);
    size_t length = strlen(word);
    bool labelled = g_str_has_prefix(name, word) && g_str_has_prefix(name + length, " #");
    bool is_number = kind == RESOURCE_SOCKET &&
                     g_regex_match_simple("^socket:\\[\\d+\\]$", name, G_REGEX_RAW, 0);
    if (strchr(name, '/') ||
        (!labelled && !is_number && (kind == RESOURCE_FILE || kind == RESOURCE_SOCKET)))
        return label(word, length, name);
    const char *address = strstr(name, " 0x");
    return address ? label(name, (size_t)(address - name), name) : name;
}

void event_make_private(Event *event)
{
    switch (event->kind) {
    case EVENT_EXEC:
        event->exec.filename = private_code_path(event->exec.filename);
        break;
    case EVENT_THREAD_INFO:
        event->info.cgroup = private_resource_name(RESOURCE_CGROUP, event->info.cgroup);
        event->info.process_name = private_command(event->info.process_name);
        event->info.command = private_command(event->info.command);
        break;
    case EVENT_REPLY:
        event->reply.endpoint = private_resource_name(RESOURCE_SOCKET, event->reply.endpoint);
        break;
    case EVENT_CALL:
        event->call.peer = private_resource_name(RESOURCE_SOCKET, event->call.peer);
        break;
    default:
        break;
    }
}

void trace_make_private(Trace *trace)
{
    stack_table_filter_paths(trace->stacks, private_code_path);
    resource_table_filter_names(trace->resources, private_resource_name);
    trace->command = private_command(trace->command);
    trace->cgroup = private_resource_name(RESOURCE_CGROUP, trace->cgroup);
    g_autoptr(GRegex) folders = g_regex_new("/[^ ]*/", G_REGEX_RAW, 0, NULL);
    for (guint i = 0; i < trace->warnings->len; i++) {
        g_autofree char *warning = trace->warnings->pdata[i];
        trace->warnings->pdata[i] = g_regex_replace_literal(folders, warning, -1, 0, "", 0, NULL);
    }
}

static void take(void *data, const Event *events, size_t count)
{
    const EventSink *next = data;
    g_autofree Event *copies = g_memdup2(events, count * sizeof *events);
    for (size_t i = 0; i < count; i++)
        event_make_private(&copies[i]);
    next->take(next->data, copies, count);
}

EventSink private_sink(EventSink *next)
{
    return (EventSink){take, next};
}
