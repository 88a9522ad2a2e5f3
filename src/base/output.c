#include "base/output.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

struct Output {
    FILE *stream;
    char *path;
    char *draft; /* renamed to `path` when complete; NULL if written in place */
};

static const char *volatile unfinished_draft;

static void remove_draft_and_die(int signal_number)
{
    const char *draft = unfinished_draft;
    if (draft)
        unlink(draft);
    raise(signal_number);
}

static void remove_draft_on_signals(const char *draft)
{
    static const int signals[] = {SIGINT, SIGTERM, SIGHUP};
    unfinished_draft = draft;
    for (size_t i = 0; i < G_N_ELEMENTS(signals); i++) {
        struct sigaction action;
        if (sigaction(signals[i], NULL, &action) == 0 && action.sa_handler == SIG_DFL) {
            action = (struct sigaction){.sa_handler = remove_draft_and_die,
                                        .sa_flags = (int)SA_RESETHAND};
            sigaction(signals[i], &action, NULL);
        }
    }
}

static bool fail_to_write(const char *name, GError **error)
{
    int cause = errno ? errno : EIO;
    g_set_error(error, WHYWAIT_ERROR, cause == EPIPE ? ERROR_CLOSED_PIPE : ERROR_FAILED,
                "cannot write %s: %s", name, g_strerror(cause));
    return false;
}

static FILE *open_draft(Output *output, const struct stat *existing)
{
    g_autofree char *folder = g_path_get_dirname(output->path);
    g_autofree char *draft = g_build_filename(folder, ".whywait-XXXXXX", NULL);
    int fd = g_mkstemp_full(draft, O_WRONLY | O_CLOEXEC, 0666);
    if (fd < 0)
        return NULL;
    if (existing)
        fchmod(fd, existing->st_mode & 0777);
    output->draft = g_steal_pointer(&draft);
    remove_draft_on_signals(output->draft);
    return fdopen(fd, "w");
}

Output *output_open(const char *path, GError **error)
{
    g_autoptr(Output) output = g_new0(Output, 1);
    if (!path || strcmp(path, "-") == 0 || strcmp(path, "/dev/stdout") == 0) {
        *output = (Output){.stream = stdout, .path = g_strdup("standard output")};
        return g_steal_pointer(&output);
    }
    struct stat status;
    bool exists = stat(path, &status) == 0;
    char *link_target = exists ? realpath(path, NULL) : NULL;
    output->path = link_target ? link_target : g_strdup(path);
    if (exists && !S_ISREG(status.st_mode))
        output->stream = fopen(path, "we");
    else
        output->stream = open_draft(output, exists ? &status : NULL);
    if (!output->stream) {
        fail_to_write(path, error);
        return NULL;
    }
    return g_steal_pointer(&output);
}

FILE *output_stream(const Output *output)
{
    return output->stream;
}

bool stream_flush(FILE *stream, const char *name, GError **error)
{
    if (fflush(stream) == 0 && !ferror(stream))
        return true;
    return fail_to_write(name, error);
}

bool output_commit(Output *output, GError **error)
{
    if (!stream_flush(output->stream, output->path, error))
        return false;
    if (!output->draft)
        return true;
    if (fclose(g_steal_pointer(&output->stream)) != 0 || rename(output->draft, output->path) != 0)
        return fail_to_write(output->path, error);
    unfinished_draft = NULL;
    g_clear_pointer(&output->draft, g_free);
    return true;
}

void output_free(Output *output)
{
    if (output->stream && output->stream != stdout)
        fclose(output->stream);
    if (output->draft) {
        unlink(output->draft);
        unfinished_draft = NULL;
    }
    g_free(output->draft);
    g_free(output->path);
    g_free(output);
}
