#include "record/libbpf_setup.h"

#include "base/privilege.h"

#include <bpf/libbpf.h>
#include <linux/capability.h>
#include <sys/resource.h>

enum { KEPT_MESSAGE_BYTES = 1024 };

static char messages[KEPT_MESSAGE_BYTES + 1];

G_GNUC_PRINTF(2, 0)
static int keep_message(enum libbpf_print_level level, const char *format, va_list arguments)
{
    if (g_getenv("WHYWAIT_DEBUG_BPF"))
        return vfprintf(stderr, format, arguments);
    if (level != LIBBPF_WARN)
        return 0;
    g_autofree char *message = g_strdup_vprintf(format, arguments);
    g_autofree char *all = g_strconcat(messages, message, NULL);
    size_t length = strlen(all);
    g_strlcpy(messages, all + length - MIN(length, KEPT_MESSAGE_BYTES), sizeof messages);
    return 0;
}

const char *bpf_messages(void)
{
    return g_strchomp(messages);
}

/* The verifier would only say that it knows no such helper as bpf_probe_read_kernel. */
static bool is_locked_down(void)
{
    g_autofree char *modes = NULL;
    return g_file_get_contents("/sys/kernel/security/lockdown", &modes, NULL, NULL) &&
           strstr(modes, "[confidentiality]");
}

bool bpf_prepare(GError **error)
{
    if (!has_capability(CAP_SYS_ADMIN) && !(has_capability(CAP_BPF) && has_capability(CAP_PERFMON)))
        return fail(error,
                    "recording needs root, or the capabilities CAP_BPF and CAP_PERFMON: run it "
                    "with sudo (the command itself still runs as you), or in a privileged "
                    "container");
    if (is_locked_down())
        return fail(error, "the kernel is in lockdown=confidentiality, which forbids eBPF to read "
                           "its memory: boot with lockdown=integrity");
    /* There is a descriptor for each CPU. libbpf lifts RLIMIT_MEMLOCK by itself. */
    struct rlimit files;
    if (getrlimit(RLIMIT_NOFILE, &files) == 0) {
        files.rlim_cur = files.rlim_max;
        setrlimit(RLIMIT_NOFILE, &files);
    }
    libbpf_set_print(keep_message);
    return true;
}
