/* A file is written as a draft in its folder, and renamed when it is complete. The folder is held
 * open from the start, so a link that appears meanwhile redirects nothing. The draft has no name
 * until the end, where the file system allows that, so not even SIGKILL leaves it behind. */
#include "base/output.h"

#include "base/privilege.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

struct Output {
    FILE *stream;
    char *path; /* as the user gave it */
    bool is_private;
    int folder;  /* -1 if it is written in place */
    char *name;  /* in `folder` */
    char *draft; /* likewise; NULL while the draft has no name */
};

typedef struct {
    dev_t device;
    ino_t inode;
    const char *role;
} ProtectedFile;

static GArray *protected_files;
static const Output *volatile unfinished;
static const char *volatile temporary;

static bool is_same_file(const struct stat *a, const struct stat *b)
{
    return a->st_dev == b->st_dev && a->st_ino == b->st_ino;
}

static void protect(const struct stat *file, const char *role)
{
    if (!protected_files)
        protected_files = g_array_new(false, false, sizeof(ProtectedFile));
    if (S_ISREG(file->st_mode))
        g_array_append_vals(protected_files, &(ProtectedFile){file->st_dev, file->st_ino, role}, 1);
}

void output_protect_input(const char *path)
{
    struct stat file;
    if ((strcmp(path, "-") == 0 ? fstat(STDIN_FILENO, &file) : stat(path, &file)) == 0)
        protect(&file, "an input");
}

static bool fail_to_share(const char *path, const char *role, GError **error)
{
    return fail(error, "cannot write %s: it is also %s of this command; choose another file", path,
                role);
}

static bool check_unprotected(const char *path, const struct stat *file, GError **error)
{
    for (guint i = 0; protected_files && i < protected_files->len; i++) {
        const ProtectedFile *kept = &g_array_index(protected_files, ProtectedFile, i);
        if (kept->device == file->st_dev && kept->inode == file->st_ino)
            return fail_to_share(path, kept->role, error);
    }
    return true;
}

void output_remove_draft(void)
{
    const Output *output = unfinished;
    if (output)
        unlinkat(output->folder, output->draft, 0);
    if (temporary)
        unlink(temporary);
}

static void remove_draft_and_die(int signal_number)
{
    output_remove_draft();
    raise(signal_number);
}

static void remove_drafts_on_signals(void)
{
    static const int signals[] = {SIGINT, SIGTERM, SIGHUP};
    for (size_t i = 0; i < G_N_ELEMENTS(signals); i++) {
        struct sigaction action;
        if (sigaction(signals[i], NULL, &action) == 0 && action.sa_handler == SIG_DFL) {
            action = (struct sigaction){.sa_handler = remove_draft_and_die,
                                        .sa_flags = (int)SA_RESETHAND};
            sigaction(signals[i], &action, NULL);
        }
    }
}

void output_set_temporary(const char *path)
{
    temporary = path;
    remove_drafts_on_signals();
}

static bool fail_to_write(const char *name, GError **error)
{
    int cause = errno ? errno : EIO;
    const char *user = cause == EACCES || cause == EPERM ? privilege_user_name() : NULL;
    if (user)
        return fail(error,
                    "cannot write %s: %s\nFiles are written with the rights of %s, who invoked "
                    "whywait. To write as root, unset SUDO_UID, PKEXEC_UID and DOAS_USER.",
                    name, g_strerror(cause), user);
    g_set_error(error, WHYWAIT_ERROR, cause == EPIPE ? ERROR_CLOSED_PIPE : ERROR_FAILED,
                "cannot write %s: %s", name, g_strerror(cause));
    return false;
}

static char *new_draft_name(void)
{
    return g_strdup_printf(".whywait-%08x%08x", g_random_int(), g_random_int());
}

/* False, with errno set, if rename() would fail at the end, or would take a file from someone who
 * does not let us write it. */
static bool may_replace(const Output *output, const struct stat *existing)
{
    struct stat folder;
    uid_t us = geteuid();
    if (existing->st_uid == us)
        return true;
    if (faccessat(output->folder, output->name, W_OK, 0) != 0 ||
        fstat(output->folder, &folder) != 0)
        return false;
    errno = EPERM;
    return !(folder.st_mode & S_ISVTX) || folder.st_uid == us || us == 0;
}

/* `existing` is what stat() found at the path, or NULL. */
static bool find_place(Output *output, const struct stat *existing)
{
    g_autofree char *place = existing ? realpath(output->path, NULL) : g_strdup(output->path);
    if (!place)
        return false;
    g_autofree char *folder = g_path_get_dirname(place);
    output->name = g_path_get_basename(place);
    output->folder = open(folder, O_PATH | O_DIRECTORY | O_CLOEXEC);
    if (output->folder < 0 || !existing)
        return output->folder >= 0;
    /* realpath() reads links itself, so fs.protected_symlinks has passed only stat()'s way. */
    struct stat found;
    errno = EAGAIN;
    return fstatat(output->folder, output->name, &found, AT_SYMLINK_NOFOLLOW) == 0 &&
           is_same_file(&found, existing) && may_replace(output, existing);
}

static FILE *open_draft(Output *output, const struct stat *existing)
{
    if (!find_place(output, existing))
        return NULL;
    mode_t mode = output->is_private ? 0600 : 0666;
    bool can_name_later = g_file_test("/proc/self/fd", G_FILE_TEST_IS_DIR);
    int fd =
        can_name_later ? openat(output->folder, ".", O_TMPFILE | O_WRONLY | O_CLOEXEC, mode) : -1;
    if (fd < 0) {
        output->draft = new_draft_name();
        unfinished = output;
        remove_drafts_on_signals();
        fd = openat(output->folder, output->draft, O_CREAT | O_EXCL | O_WRONLY | O_CLOEXEC, mode);
    }
    if (fd < 0)
        return NULL;
    if (existing && !output->is_private)
        fchmod(fd, existing->st_mode & 0777);
    return fdopen(fd, "w");
}

static bool names_stdout(const char *path)
{
    return !path || strcmp(path, "-") == 0 || strcmp(path, "/dev/stdout") == 0;
}

static bool open_stream(Output *output, GError **error)
{
    G_GNUC_UNUSED g_auto(Unprivileged) scope = unprivileged();
    struct stat status;
    bool exists = stat(output->path, &status) == 0;
    if (!exists && (errno != ENOENT || !output->path[0]))
        return fail_to_write(output->path, error);
    if (exists && !check_unprotected(output->path, &status, error))
        return false;
    if (exists && !S_ISREG(status.st_mode))
        output->stream = fopen(output->path, "ae"); /* never truncates, whatever is there by now */
    else
        output->stream = open_draft(output, exists ? &status : NULL);
    return output->stream || fail_to_write(output->path, error);
}

static Output *open_output(const char *path, bool is_private, GError **error)
{
    g_autoptr(Output) output = g_new(Output, 1);
    if (!names_stdout(path)) {
        *output = (Output){NULL, g_strdup(path), is_private, .folder = -1};
        return open_stream(output, error) ? g_steal_pointer(&output) : NULL;
    }
    *output = (Output){stdout, g_strdup("standard output"), .folder = -1};
    struct stat status;
    if (fstat(STDOUT_FILENO, &status) == 0 && !check_unprotected(output->path, &status, error))
        return NULL;
    return g_steal_pointer(&output);
}

Output *output_open(const char *path, GError **error)
{
    return open_output(path, false, error);
}

Output *output_open_private(const char *path, GError **error)
{
    return open_output(path, true, error);
}

static bool share_place(const Output *a, const Output *b)
{
    struct stat first, second;
    if (a->folder < 0 || b->folder < 0)
        return false;
    if (stat(a->path, &first) == 0 && stat(b->path, &second) == 0)
        return is_same_file(&first, &second);
    return fstat(a->folder, &first) == 0 && fstat(b->folder, &second) == 0 &&
           is_same_file(&first, &second) && strcmp(a->name, b->name) == 0;
}

/* A pipe is not tried: its reader would take that for the end. */
static bool try_output(const char *path, Output **output, GError **error)
{
    struct stat status;
    if (names_stdout(path) || (stat(path, &status) == 0 && S_ISFIFO(status.st_mode)))
        return true;
    *output = output_open(path, error);
    return *output;
}

static bool is_redirected_to(const Output *output)
{
    struct stat file, out;
    return output && output->folder >= 0 && stat(output->path, &file) == 0 &&
           fstat(STDOUT_FILENO, &out) == 0 && is_same_file(&file, &out);
}

bool output_check_pair(const char *path, const char *other, GError **error)
{
    g_autoptr(Output) first = NULL;
    g_autoptr(Output) second = NULL;
    if (!try_output(path, &first, error) || !try_output(other, &second, error))
        return false;
    if (is_redirected_to(first) || is_redirected_to(second))
        return fail_to_share(is_redirected_to(first) ? path : other, "the standard output", error);
    return !first || !second || !share_place(first, second) ||
           fail_to_share(other, "another output", error);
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

static bool name_draft(Output *output)
{
    g_autofree char *nameless = g_strdup_printf("/proc/self/fd/%d", fileno(output->stream));
    output->draft = new_draft_name();
    unfinished = output;
    remove_drafts_on_signals();
    return linkat(AT_FDCWD, nameless, output->folder, output->draft, AT_SYMLINK_FOLLOW) == 0;
}

bool output_commit(Output *output, GError **error)
{
    if (!stream_flush(output->stream, output->path, error))
        return false;
    if (output->folder < 0)
        return true;
    G_GNUC_UNUSED g_auto(Unprivileged) scope = unprivileged();
    struct stat status;
    if (fstatat(output->folder, output->name, &status, 0) == 0 &&
        !check_unprotected(output->path, &status, error))
        return false;
    if (fstat(fileno(output->stream), &status) != 0 || (!output->draft && !name_draft(output)) ||
        fclose(g_steal_pointer(&output->stream)) != 0 ||
        renameat(output->folder, output->draft, output->folder, output->name) != 0)
        return fail_to_write(output->path, error);
    unfinished = NULL;
    g_clear_pointer(&output->draft, g_free);
    if (!output->is_private)
        protect(&status, "another output");
    return true;
}

void output_free(Output *output)
{
    if (output->stream && output->stream != stdout)
        fclose(output->stream);
    if (output->draft) {
        unlinkat(output->folder, output->draft, 0);
        unfinished = NULL;
    }
    if (output->folder >= 0)
        close(output->folder);
    g_free(output->draft);
    g_free(output->name);
    g_free(output->path);
    g_free(output);
}
