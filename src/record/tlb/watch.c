#include "record/tlb/watch.h"

#include "base/privilege.h"
#include "base/units.h"
#include "record/launch.h"
#include "record/tlb/probes.h"
#include "record/tlb/target.h"

#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <sys/signalfd.h>
#include <sys/syscall.h>
#include <unistd.h>

#define POLL_PERIOD (50 * MILLISECOND)
/* Ctrl-C reaches QEMU too, and it needs a moment to put the terminal right. */
enum { INTERRUPT_GRACE_MS = 500 };

typedef enum { SOURCE_SIGNALS, SOURCE_PROCESS, SOURCE_PROBES, SOURCE_COUNT } Source;

typedef struct {
    const TlbWatch *watch;
    pid_t pid;
    TlbProbes *probes;
    struct pollfd sources[SOURCE_COUNT];
    int64_t start;
    bool interrupted;
} Session;

static void session_clear(Session *session)
{
    g_clear_pointer(&session->probes, tlb_probes_free);
    for (int i = 0; i < SOURCE_PROBES; i++) {
        if (session->sources[i].fd > 0)
            close(session->sources[i].fd);
    }
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Session, session_clear)

static int64_t elapsed(const Session *session)
{
    return g_get_monotonic_time() * MICROSECOND - session->start;
}

static int take_over_signals(void)
{
    static const int numbers[] = {SIGINT, SIGTERM, SIGHUP, SIGUSR1};
    sigset_t signals;
    sigemptyset(&signals);
    for (size_t i = 0; i < G_N_ELEMENTS(numbers); i++) {
        struct sigaction action;
        sigaction(numbers[i], NULL, &action);
        if (numbers[i] != SIGHUP || action.sa_handler != SIG_IGN) /* as under nohup */
            sigaddset(&signals, numbers[i]);
    }
    sigprocmask(SIG_BLOCK, &signals, NULL);
    return signalfd(-1, &signals, SFD_CLOEXEC | SFD_NONBLOCK);
}

static bool open_session(Session *session, const char *program, GError **error)
{
    session->sources[SOURCE_SIGNALS] = (struct pollfd){take_over_signals(), POLLIN};
    int process = (int)syscall(SYS_pidfd_open, session->pid, 0);
    session->sources[SOURCE_PROCESS] = (struct pollfd){process, POLLIN};
    if (process < 0 && (errno == EINVAL || errno == ENOENT))
        return fail(error, "%d is a thread: give the pid of its process", session->pid);
    if (process < 0)
        return fail(error, "process %d: %s", session->pid, g_strerror(errno));
    session->probes = tlb_probes_attach(session->pid, program, error);
    if (!session->probes)
        return false;
    privilege_narrow(PRIVILEGE_RECORD);
    session->sources[SOURCE_PROBES] = (struct pollfd){tlb_probes_fd(session->probes), POLLIN};
    session->start = g_get_monotonic_time() * MICROSECOND;
    return true;
}

static bool report(const Session *session, int64_t time, bool last, GError **error)
{
    const TlbWatch *watch = session->watch;
    tlb_probes_describe(session->probes, watch->trace);
    return watch->report(watch->sink.data, time, last, error);
}

/* Whether a report was asked for. */
static bool read_signals(Session *session)
{
    bool asked = false;
    struct signalfd_siginfo signal;
    while (read(session->sources[SOURCE_SIGNALS].fd, &signal, sizeof signal) == sizeof signal) {
        asked |= signal.ssi_signo == SIGUSR1;
        session->interrupted |= signal.ssi_signo != SIGUSR1;
    }
    return asked;
}

static bool follow(Session *session, GError **error)
{
    const TlbWatch *watch = session->watch;
    int64_t end = watch->duration ? watch->duration : INT64_MAX;
    int64_t next_report = watch->interval ? watch->interval : INT64_MAX;
    for (;;) {
        int64_t wait = CLAMP(MIN(end, next_report) - elapsed(session), 0, POLL_PERIOD);
        ppoll(session->sources, SOURCE_COUNT, &(struct timespec){.tv_nsec = wait}, NULL);
        bool asked = read_signals(session);
        int64_t time = elapsed(session);
        if (session->interrupted || session->sources[SOURCE_PROCESS].revents || time >= end)
            return true;
        tlb_probes_poll(session->probes, watch->sink);
        if (!tlb_probes_saw_flush(session->probes) && !target_check_emulated(session->pid, error))
            return false;
        if ((asked || time >= next_report) && !report(session, time, false, error))
            return false;
        if (time >= next_report)
            next_report = time - time % watch->interval + watch->interval;
    }
}

static bool measure(Session *session, GError **error)
{
    if (!follow(session, error))
        return false;
    int64_t time = elapsed(session);
    tlb_probes_detach(session->probes, session->watch->sink);
    if (session->interrupted && session->watch->command)
        poll(&session->sources[SOURCE_PROCESS], 1, INTERRUPT_GRACE_MS);
    return report(session, time, true, error);
}

static bool watch_command(const TlbWatch *watch, TlbWatchEnd *end, GError **error)
{
    if (!target_check_arguments(watch->command, error))
        return false;
    LaunchFlags flags = watch->stdout_to_stderr ? LAUNCH_STDOUT_TO_STDERR : LAUNCH_PLAIN;
    g_autoptr(Launch) launch = launch_hold(watch->command, flags, error);
    if (!launch)
        return false;
    g_auto(Session) session = {.watch = watch, .pid = launch_pid(launch)};
    if (!open_session(&session, launch_program(launch), error) || !launch_release(launch, error))
        return false;
    bool ok = measure(&session, error);
    if (launch_has_ended(launch))
        end->status = launch_wait(launch);
    else
        end->still_runs = session.pid;
    return ok;
}

bool tlb_watch(const TlbWatch *watch, TlbWatchEnd *end, GError **error)
{
    *end = (TlbWatchEnd){0};
    if (watch->command)
        return watch_command(watch, end, error);
    g_auto(Session) session = {.watch = watch, .pid = watch->pid};
    return open_session(&session, NULL, error) && measure(&session, error);
}
