#include "symbols/debuginfod.h"

#include "base/privilege.h"

#include <dlfcn.h>
#include <elfutils/debuginfod.h>
#include <glib.h>
#include <stdlib.h>
#include <unistd.h>

/* libdebuginfod 0.188 does not look in its cache unless it has a server, so this repeats its choice
 * of folder, as debuginfod-client-config(7) gives it. */
static char *cache_folder(void)
{
    const char *chosen = g_getenv(DEBUGINFOD_CACHE_PATH_ENV_VAR);
    if (chosen)
        return g_strdup(chosen);
    const char *home = privilege_user_home();
    g_autofree char *older =
        g_build_filename(home ? home : g_get_home_dir(), ".debuginfod_client_cache", NULL);
    if (g_file_test(older, G_FILE_TEST_IS_DIR))
        return g_steal_pointer(&older);
    return home ? g_build_filename(home, ".cache", "debuginfod_client", NULL)
                : g_build_filename(g_get_user_cache_dir(), "debuginfod_client", NULL);
}

char *debuginfod_cache_path(const BuildId *id)
{
    g_autofree char *folder = cache_folder();
    return g_build_filename(folder, build_id_text(id), "debuginfo", NULL);
}

/* The library is loaded only when it is wanted: it brings curl, and megabytes of TLS. */
#define FROM_LIBRARY(library, name) ((__typeof__(&(name)))dlsym(library, #name))

static _Thread_local int64_t deadline;

static int is_too_late(G_GNUC_UNUSED debuginfod_client *client, G_GNUC_UNUSED long done,
                       G_GNUC_UNUSED long total)
{
    return g_get_monotonic_time() > deadline;
}

static char *ask_servers(void *library, const BuildId *id)
{
    debuginfod_client *client = FROM_LIBRARY(library, debuginfod_begin)();
    if (!client)
        return NULL;
    FROM_LIBRARY(library, debuginfod_set_progressfn)(client, is_too_late);
    char *path = NULL;
    int fd = FROM_LIBRARY(library, debuginfod_find_debuginfo)(client, id->bytes, id->size, &path);
    FROM_LIBRARY(library, debuginfod_end)(client);
    if (fd >= 0)
        close(fd);
    return path;
}

char *debuginfod_download(const BuildId *id, DownloadBudget *budget)
{
    const char *servers = g_getenv(DEBUGINFOD_URLS_ENV_VAR);
    if (!servers || !servers[0] || !id->size || budget->failure)
        return NULL;
    /* The environment may name any file as a server, and any folder as the cache. */
    G_GNUC_UNUSED g_auto(Unprivileged) scope = unprivileged();
    void *library = dlopen(DEBUGINFOD_SONAME, RTLD_LAZY);
    if (!library) {
        budget->failure = DEBUGINFOD_SONAME " is not installed";
        return NULL;
    }
    g_autofree char *folder = cache_folder();
    g_mkdir_with_parents(folder, 0700);
    g_setenv(DEBUGINFOD_CACHE_PATH_ENV_VAR, folder, false);
    deadline = g_get_monotonic_time() + budget->microseconds_left;
    char *path = ask_servers(library, id);
    budget->microseconds_left = deadline - g_get_monotonic_time();
    if (budget->microseconds_left <= 0)
        budget->failure =
            "the downloads took too long; 'debuginfod-find debuginfo FILE' fetches one";
    return path;
}
