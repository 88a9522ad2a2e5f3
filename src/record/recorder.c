/* Decides what is recorded, and until when. */
#include "record/recorder.h"

#include "base/intern.h"
#include "base/output.h"
#include "base/units.h"
#include "record/capture.h"

#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/signalfd.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/un.h>
#include <sys/utsname.h>
#include <unistd.h>

enum { LONGEST_SLEEP_MS = 100 };
/* How long a command that was told to stop is still recorded. */
#define GRACE (500 * MILLISECOND)

typedef struct {
    const RecordOptions *options;
    Launch *launch; /* may be NULL */
    Store *store;
    Capture *capture;
    sigset_t old_mask;
    int signals;
    int target; /* a pidfd for -p, or -1 */
    /* Since the start. */
    int64_t stop_at, save_at;
} Recorder;

static void recorder_clear(Recorder *recorder)
{
    g_clear_pointer(&recorder->capture, capture_free);
    g_clear_pointer(&recorder->store, store_free);
    g_clear_pointer(&recorder->launch, launch_free);
    if (recorder->target >= 0)
        close(recorder->target);
    if (recorder->signals >= 0) {
        close(recorder->signals);
        sigprocmask(SIG_SETMASK, &recorder->old_mask, NULL);
    }
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Recorder, recorder_clear)

static void G_GNUC_PRINTF(2, 3) tell(const Recorder *recorder, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *news = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    recorder->options->tell(news);
}

static const char *quote_command(char **command)
{
    g_autoptr(GString) line = g_string_new(NULL);
    for (char **word = command; *word; word++) {
        bool plain = **word && !strpbrk(*word, " \t\n\"'\\$`;&|<>()*?[]#~{}!");
        g_autofree char *quoted = plain ? g_strdup(*word) : g_shell_quote(*word);
        g_string_append_printf(line, "%s%s", word == command ? "" : " ", quoted);
    }
    return intern_string(line->str);
}

static void describe(Trace *trace, const RecordOptions *options, Targets targets)
{
    struct utsname system;
    uname(&system);
    trace->host = intern_string(system.nodename);
    trace->kernel = intern_string(system.release);
    trace->command = options->command ? quote_command(options->command) : NULL;
    trace->cpus = (uint32_t)sysconf(_SC_NPROCESSORS_ONLN);
    trace->scoped = targets.scope != SCOPE_SYSTEM;
    trace->summary = options->summary;
    trace->root_tid = targets.pid ? targets.pid : NO_TID;
    trace_set_fact(trace, "recorder", "whywait " WHYWAIT_VERSION);
}

/* -p may name any thread of the process. */
static bool find_process(Recorder *recorder, pid_t *pid, GError **error)
{
    g_autofree char *path = g_strdup_printf("/proc/%d/status", *pid);
    g_autofree char *status = NULL;
    const char *line =
        g_file_get_contents(path, &status, NULL, NULL) ? strstr(status, "\nTgid:") : NULL;
    if (!line)
        return fail(error, "there is no process %d", *pid);
    *pid = (pid_t)strtol(line + strlen("\nTgid:"), NULL, 10);
    recorder->target = (int)syscall(SYS_pidfd_open, *pid, 0);
    return true;
}

static bool choose_targets(Recorder *recorder, Host *host, Trace *trace, Targets *targets,
                           GError **error)
{
    const RecordOptions *options = recorder->options;
    if (options->pid) {
        *targets = (Targets){SCOPE_PROCESS, options->pid};
        return find_process(recorder, &targets->pid, error);
    }
    if (options->cgroup) {
        *targets = (Targets){SCOPE_CGROUP};
        if (!host_find_cgroup(host, options->cgroup, &targets->cgroup_id, error))
            return false;
        const char *path = host_cgroup_path(host, targets->cgroup_id);
        trace->cgroup = path ? intern_string(path) : NULL;
        return true;
    }
    *targets = (Targets){options->everything ? SCOPE_SYSTEM : SCOPE_PROCESS};
    if (recorder->launch) {
        targets->pid = launch_pid(recorder->launch);
        targets->held_program = launch_program(recorder->launch);
    }
    return true;
}

static bool catch_signals(Recorder *recorder, GError **error)
{
    static const int numbers[] = {SIGINT, SIGTERM, SIGHUP, SIGQUIT, SIGUSR1, SIGCHLD};
    sigset_t mask;
    sigemptyset(&mask);
    for (size_t i = 0; i < G_N_ELEMENTS(numbers); i++) {
        struct sigaction action;
        sigaction(numbers[i], NULL, &action);
        if (numbers[i] != SIGHUP || action.sa_handler != SIG_IGN) /* as under nohup */
            sigaddset(&mask, numbers[i]);
    }
    recorder->signals = signalfd(-1, &mask, SFD_NONBLOCK | SFD_CLOEXEC);
    if (recorder->signals < 0)
        return fail(error, "cannot catch signals: %s", g_strerror(errno));
    signal(SIGCHLD, SIG_DFL); /* were it ignored, the command's status would be lost */
    sigprocmask(SIG_BLOCK, &mask, &recorder->old_mask);
    return true;
}

/* As sd_notify() does, for a unit of Type=notify. */
static void notify_service_manager(void)
{
    static const char ready[] = "READY=1";
    const char *path = g_getenv("NOTIFY_SOCKET");
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    if (!path ||
        g_strlcpy(address.sun_path, path, sizeof address.sun_path) >= sizeof address.sun_path)
        return;
    if (path[0] == '@')
        address.sun_path[0] = '\0';
    int fd = socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0);
    sendto(fd, ready, strlen(ready), MSG_NOSIGNAL, (const struct sockaddr *)&address,
           (socklen_t)(offsetof(struct sockaddr_un, sun_path) + strlen(path)));
    close(fd);
}

static void take_signals(Recorder *recorder, int64_t now)
{
    struct signalfd_siginfo signal;
    while (read(recorder->signals, &signal, sizeof signal) == sizeof signal) {
        if (signal.ssi_signo == SIGUSR1 && recorder->options->last)
            recorder->save_at = MIN(recorder->save_at, now);
        if (signal.ssi_signo == SIGUSR1 || signal.ssi_signo == SIGCHLD)
            continue;
        bool has_command = recorder->launch && !launch_has_ended(recorder->launch);
        /* What the terminal sends, it has sent to the command as well. */
        if (has_command && signal.ssi_code != SI_KERNEL)
            kill(launch_pid(recorder->launch), (int)signal.ssi_signo);
        recorder->stop_at = MIN(recorder->stop_at, has_command ? now + GRACE : now);
    }
}

/* A save that fails does not end a flight recording: the next may succeed. */
static void save_flight(Recorder *recorder)
{
    g_autoptr(GError) error = NULL;
    recorder->save_at = MAX_TIME;
    if (store_save(recorder->store, &error))
        tell(recorder, "saved the last %s in %s",
             format_duration(store_duration(recorder->store)).text, recorder->options->path);
    else
        tell(recorder, "%s", error->message);
}

static void save_slow_requests(Recorder *recorder)
{
    SlowSaves *saves = capture_due_save(recorder->capture);
    if (!saves)
        return;
    g_autofree char *path = slow_saves_take_path(saves);
    g_autoptr(GError) error = NULL;
    Quantity took = format_duration(saves->slowest);
    if (!path)
        tell(recorder,
             "a request took %s, but the %u files of --max-saves exist: no more are saved",
             took.text, recorder->options->max_saves);
    else if (store_save_window(recorder->store, path, &error))
        tell(recorder, "a request took %s: saved the last %s in %s", took.text,
             format_duration(store_duration(recorder->store)).text, path);
    else
        tell(recorder, "%s", error->message);
}

static bool keep_recording(Recorder *recorder, GError **error)
{
    Capture *capture = recorder->capture;
    struct pollfd waits[] = {
        {recorder->target, POLLIN}, {recorder->signals, POLLIN}, {capture_fd(capture), POLLIN}};
    for (;;) {
        int64_t left = recorder->stop_at - capture_elapsed(capture);
        if (left <= 0)
            return true;
        poll(waits, G_N_ELEMENTS(waits), (int)MIN(left / MILLISECOND + 1, LONGEST_SLEEP_MS));
        take_signals(recorder, capture_elapsed(capture));
        if (waits[0].revents || (recorder->launch && launch_has_ended(recorder->launch)))
            return true;
        if (!waits[2].revents)
            continue;
        if (!capture_advance(capture, error))
            return false;
        if (recorder->save_at < MAX_TIME && capture_catch_up(capture, recorder->save_at))
            save_flight(recorder);
        save_slow_requests(recorder);
    }
}

static int wait_for_command(Recorder *recorder)
{
    if (!launch_has_ended(recorder->launch))
        tell(recorder, "the recording has ended; waiting for %s", recorder->options->command[0]);
    while (!launch_has_ended(recorder->launch)) {
        poll(&(struct pollfd){recorder->signals, POLLIN}, 1, -1);
        take_signals(recorder, 0);
    }
    return launch_wait(recorder->launch);
}

static bool start(Recorder *recorder, Host *host, Trace *trace, GError **error)
{
    const RecordOptions *options = recorder->options;
    if (options->command &&
        !(recorder->launch = launch_hold(options->command, options->launch_flags, error)))
        return false;
    if (recorder->launch)
        output_protect_input(launch_program(recorder->launch));
    Targets targets;
    if (!choose_targets(recorder, host, trace, &targets, error) ||
        !(recorder->store = store_new(options->path, options->last, trace, error)) ||
        !catch_signals(recorder, error))
        return false;
    describe(trace, options, targets);
    if (options->private)
        store_make_private(recorder->store);
    recorder->capture = capture_start(options, targets, trace, host, recorder->store, error);
    return recorder->capture && (!recorder->launch || launch_release(recorder->launch, error));
}

bool record(const RecordOptions *options, Trace *trace, RecordOutcome *outcome, GError **error)
{
    g_autoptr(Host) host = host_new(trace);
    g_auto(Recorder) recorder = {.options = options,
                                 .signals = -1,
                                 .target = -1,
                                 .stop_at = options->duration ? options->duration : MAX_TIME,
                                 .save_at = MAX_TIME};
    if (!start(&recorder, host, trace, error))
        return false;
    if (options->duration && options->command)
        recorder.stop_at += capture_elapsed(recorder.capture);
    bool ok = store_begin(recorder.store, error);
    if (ok) {
        notify_service_manager();
        if (options->last)
            tell(&recorder, "keeping the last %s; 'kill -USR1 %d' saves them",
                 format_duration(options->last).text, getpid());
        else if (!options->command)
            tell(&recorder, "recording; Ctrl-C ends it");
        ok = keep_recording(&recorder, error);
    }
    if (ok) {
        capture_finish(recorder.capture);
        save_slow_requests(&recorder);
        ok = store_save(recorder.store, error);
    }
    g_clear_pointer(&recorder.capture, capture_free);
    *outcome = (RecordOutcome){recorder.launch ? wait_for_command(&recorder) : 0,
                               store_duration(recorder.store), store_bytes(recorder.store)};
    take_signals(&recorder, 0); /* a second Ctrl-C is no reason to skip the report */
    return ok;
}
