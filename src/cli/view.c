#include "base/output.h"
#include "base/privilege.h"
#include "cli/timeline.h"
#include "serve/server.h"

#include <glib-unix.h>

static void open_browser(const char *url)
{
    if (!g_getenv("DISPLAY") && !g_getenv("WAYLAND_DISPLAY") && !g_getenv("BROWSER"))
        return;
    const char *command[] = {"xdg-open", url, NULL};
    g_autoptr(GError) error = NULL;
    if (!g_spawn_async(NULL, (char **)command, NULL,
                       G_SPAWN_SEARCH_PATH | G_SPAWN_STDOUT_TO_DEV_NULL, NULL, NULL, NULL, &error))
        print_warning("open the address yourself: %s", error->message);
}

static gboolean quit(void *loop)
{
    g_main_loop_quit(loop);
    return G_SOURCE_CONTINUE;
}

static bool serve(const char *path, const TimelineOptions *options, uint16_t port, bool browse,
                  GError **error)
{
    /* Declared before the server, which must stop first. */
    g_autoptr(LoadedTimeline) loaded = NULL;
    g_autoptr(Chunks) chunks = NULL;
    g_autoptr(Server) server = server_new(port, error);
    loaded = server ? timeline_load(path, options, error) : NULL;
    if (!loaded)
        return false;
    chunks = chunks_new(loaded->timeline, loaded->title);
    privilege_narrow(PRIVILEGE_NONE); /* for the server, and for the browser */
    if (!server_start(server, chunks, error))
        return false;

    g_autoptr(GMainLoop) loop = g_main_loop_new(NULL, false);
    g_unix_signal_add(SIGINT, quit, loop);
    g_unix_signal_add(SIGTERM, quit, loop);
    puts(server_url(server));
    if (!stream_flush(stdout, "standard output", error))
        return false;
    fputs("whywait: serving the timeline at that address; Ctrl+C stops it\n", stderr);
    if (browse)
        open_browser(server_url(server));
    g_main_loop_run(loop);
    return true;
}

static int run(int argc, char **argv, GError **error)
{
    int port = 0;
    gboolean no_open = false;
    const GOptionEntry entries[] = {
        {"port", 0, 0, G_OPTION_ARG_INT, &port, "Listen on this port, not on any free one", "N"},
        {"no-open", 0, 0, G_OPTION_ARG_NONE, &no_open, "Only print the address", NULL},
        {0},
    };
    g_auto(TimelineOptions) options = {0};
    const char *path = timeline_parse(&view_command, entries, &options, argc, argv, error);
    if (!path)
        return EXIT_USAGE;
    if (port < 0 || port > UINT16_MAX)
        return fail_usage(error, "--port takes a number from 0 to %d", UINT16_MAX);
    return !serve(path, &options, (uint16_t)port, !no_open, error);
}

const Command view_command = {
    .name = "view",
    .arguments = "TRACE",
    .summary = "Open the timeline in a browser, loading detail on demand",
    .examples = "whywait view huge.dat\n"
                "whywait view server.ww --request 1.25s\n"
                "whywait view huge.dat --port 8000 --no-open",
    .run = run,
};
