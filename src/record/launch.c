#include "record/launch.h"

#include "base/privilege.h"

#include <errno.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

enum { EXIT_CANNOT_EXECUTE = 126, EXIT_SIGNAL_BASE = 128 };

struct Launch {
    pid_t pid;
    char *program;
    int gate; /* a byte sent lets the child go; it answers with an errno, or closes by its exec */
    bool ended;
    int status;
};

static G_GNUC_NORETURN void run_child(const char *program, char *const *argv, LaunchFlags flags,
                                      int gate)
{
    privilege_narrow(PRIVILEGE_NONE);
    prctl(PR_SET_NAME, "whywait"); /* readers know the command by it, whatever our file is called */
    if (flags & LAUNCH_STDOUT_TO_STDERR)
        dup2(STDERR_FILENO, STDOUT_FILENO);
    char go;
    if (TEMP_FAILURE_RETRY(read(gate, &go, 1)) != 1)
        _exit(EXIT_FAILURE);
    execvp(program, argv); /* unlike execv, it gives a script without "#!" to the shell */
    int cause = errno;
    send(gate, &cause, sizeof cause, MSG_NOSIGNAL);
    _exit(EXIT_CANNOT_EXECUTE);
}

Launch *launch_hold(char *const *argv, LaunchFlags flags, GError **error)
{
    g_autofree char *program = g_find_program_in_path(argv[0]);
    if (!program) {
        bool present = strchr(argv[0], '/') && g_file_test(argv[0], G_FILE_TEST_EXISTS);
        g_set_error(error, WHYWAIT_ERROR, ERROR_FAILED, "cannot run %s: %s", argv[0],
                    present ? "it is not executable" : "command not found");
        return NULL;
    }
    int gate[2] = {-1, -1};
    pid_t pid = socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, gate) == 0 ? fork() : -1;
    if (pid == 0) {
        close(gate[0]);
        run_child(program, argv, flags, gate[1]);
    }
    if (pid < 0) {
        g_set_error(error, WHYWAIT_ERROR, ERROR_FAILED, "cannot start %s: %s", argv[0],
                    g_strerror(errno));
        close(gate[0]);
    }
    close(gate[1]);
    if (pid < 0)
        return NULL;
    Launch *launch = g_new(Launch, 1);
    *launch = (Launch){.pid = pid, .program = g_steal_pointer(&program), .gate = gate[0]};
    return launch;
}

void launch_free(Launch *launch)
{
    if (launch->gate >= 0) {
        close(launch->gate);
        launch_wait(launch);
    }
    g_free(launch->program);
    g_free(launch);
}

pid_t launch_pid(const Launch *launch)
{
    return launch->pid;
}

const char *launch_program(const Launch *launch)
{
    return launch->program;
}

bool launch_release(Launch *launch, GError **error)
{
    int cause = 0;
    if (send(launch->gate, "", 1, MSG_NOSIGNAL) != 1)
        cause = errno;
    else
        TEMP_FAILURE_RETRY(recv(launch->gate, &cause, sizeof cause, MSG_WAITALL));
    close(launch->gate);
    launch->gate = -1;
    if (!cause)
        return true;
    launch_wait(launch);
    return fail(error, "cannot run %s: %s", launch->program, g_strerror(cause));
}

static void reap(Launch *launch, int options)
{
    int status = 0;
    if (launch->ended || TEMP_FAILURE_RETRY(waitpid(launch->pid, &status, options)) == 0)
        return;
    launch->ended = true;
    launch->status =
        WIFSIGNALED(status) ? EXIT_SIGNAL_BASE + WTERMSIG(status) : WEXITSTATUS(status);
}

bool launch_has_ended(Launch *launch)
{
    reap(launch, WNOHANG);
    return launch->ended;
}

int launch_wait(Launch *launch)
{
    reap(launch, 0);
    return launch->status;
}
