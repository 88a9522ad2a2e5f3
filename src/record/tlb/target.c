#include "record/tlb/target.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <string.h>
#include <unistd.h>

static bool fail_for_kvm(GError **error)
{
    return fail(error, "this QEMU runs under KVM, so it has no emulated TLB to measure.\n"
                       "To see why its vCPUs wait: whywait record -p PID, then whywait report");
}

bool target_check_emulated(pid_t pid, GError **error)
{
    g_autofree char *folder = g_strdup_printf("/proc/%d/fd", pid);
    g_autoptr(GDir) descriptors = g_dir_open(folder, 0, NULL);
    for (const char *name; descriptors && (name = g_dir_read_name(descriptors));) {
        g_autofree char *path = g_build_filename(folder, name, NULL);
        g_autofree char *file = g_file_read_link(path, NULL);
        /* Not kvm-vm: a QEMU that tries KVM and falls back to TCG has one for a moment. */
        if (file && g_str_has_prefix(file, "anon_inode:kvm-vcpu"))
            return fail_for_kvm(error);
    }
    return true;
}

/* QEMU takes -option and --option alike. */
static bool is_option(const char *word, const char *name)
{
    return word[0] == '-' && strcmp(word + 1 + (word[1] == '-'), name) == 0;
}

bool target_check_arguments(char *const *argv, GError **error)
{
    bool kvm = false;
    bool tcg = false;
    for (char *const *word = argv + 1; *word; word++) {
        if (is_option(*word, "daemonize"))
            return fail(error, "with -daemonize QEMU moves to a process that is not probed: leave "
                               "it out, or start QEMU first and use -p PID");
        const char *accelerators = NULL;
        if (is_option(*word, "enable-kvm"))
            accelerators = "kvm";
        else if (is_option(word[-1], "accel"))
            accelerators = *word;
        else if (is_option(word[-1], "machine") || is_option(word[-1], "M"))
            accelerators = strstr(*word, "accel=");
        kvm |= accelerators && strstr(accelerators, "kvm");
        tcg |= accelerators && strstr(accelerators, "tcg");
    }
    return kvm && !tcg ? fail_for_kvm(error) : true;
}

static bool check_readable(pid_t pid, const char *executable, GError **error)
{
    if (kill(pid, 0) != 0 && errno == ESRCH)
        return fail(error, "there is no process %d", pid);
    int fd = open(executable, O_RDONLY | O_CLOEXEC); /* access() would ignore capabilities */
    if (fd >= 0)
        return close(fd) == 0;
    if (errno == EACCES || errno == EPERM)
        return fail(error, "no permission to probe process %d: run whywait as root, with sudo",
                    pid);
    return fail(error, "process %d is not QEMU: it is a kernel thread, or has ended", pid);
}

static QemuLayout *resolve_process(pid_t pid, GError **error)
{
    g_autofree char *executable = g_strdup_printf("/proc/%d/exe", pid);
    if (!check_readable(pid, executable, error) || !target_check_emulated(pid, error))
        return NULL;
    QemuLayout *layout = qemu_layout_resolve(executable, error);
    if (!layout) {
        g_autofree char *name = g_file_read_link(executable, NULL);
        g_prefix_error(error, "process %d (%s): ", pid, name ? name : "ended");
    }
    return layout;
}

QemuLayout *target_resolve(pid_t pid, const char *program, GError **error)
{
    if (!program)
        return resolve_process(pid, error);
    QemuLayout *layout = qemu_layout_resolve(program, error);
    if (!layout)
        g_prefix_error(error, "%s: ", program);
    return layout;
}
