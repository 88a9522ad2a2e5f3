#include "base/privilege.h"

#include "base/intern.h"

#include <errno.h>
#include <grp.h>
#include <linux/capability.h>
#include <pwd.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

enum { NO_GROUP = 65534 };
#define BIT(capability) (UINT64_C(1) << (capability))

typedef struct {
    uid_t uid; /* 0 if there is no invoking user */
    gid_t gid;
    const char *name, *home; /* NULL for a user with no entry in the passwd database */
} User;

typedef struct {
    uint64_t effective, permitted;
} Capabilities;

static User user;

static Capabilities get_capabilities(void)
{
    struct __user_cap_header_struct header = {.version = _LINUX_CAPABILITY_VERSION_3};
    struct __user_cap_data_struct sets[_LINUX_CAPABILITY_U32S_3] = {0};
    syscall(SYS_capget, &header, sets);
    return (Capabilities){(uint64_t)sets[1].effective << 32 | sets[0].effective,
                          (uint64_t)sets[1].permitted << 32 | sets[0].permitted};
}

/* Nothing is left inheritable. To go on with more rights than were asked for is never safe. */
static void set_capabilities(Capabilities wanted)
{
    struct __user_cap_header_struct header = {.version = _LINUX_CAPABILITY_VERSION_3};
    struct __user_cap_data_struct sets[_LINUX_CAPABILITY_U32S_3] = {
        {(uint32_t)wanted.effective, (uint32_t)wanted.permitted},
        {(uint32_t)(wanted.effective >> 32), (uint32_t)(wanted.permitted >> 32)}};
    if (syscall(SYS_capset, &header, sets) != 0)
        abort();
}

bool has_capability(unsigned capability)
{
    return get_capabilities().effective & BIT(capability);
}

static uint64_t needed_for(Privilege privilege, uint64_t permitted)
{
    const uint64_t to_read = BIT(CAP_DAC_READ_SEARCH) | BIT(CAP_SYSLOG);
    /* These were parts of CAP_SYS_ADMIN until Linux 5.8 and 5.9. The last opens map_files. */
    const uint64_t parts = BIT(CAP_BPF) | BIT(CAP_PERFMON) | BIT(CAP_CHECKPOINT_RESTORE);
    const uint64_t to_record = to_read | BIT(CAP_SYS_PTRACE) | BIT(CAP_SYS_NICE) | parts |
                               ((permitted & parts) == parts ? 0 : BIT(CAP_SYS_ADMIN));
    const uint64_t needs[] = {
        [PRIVILEGE_LOAD] = to_record | BIT(CAP_SYS_ADMIN) | BIT(CAP_SYS_RESOURCE) |
                           BIT(CAP_IPC_LOCK) | BIT(CAP_NET_ADMIN),
        [PRIVILEGE_RECORD] = to_record,
        [PRIVILEGE_READ] = to_read,
        [PRIVILEGE_NONE] = 0,
    };
    return needs[privilege] & permitted;
}

void privilege_narrow(Privilege kept)
{
    if (!user.uid)
        return;
    uint64_t needed = needed_for(kept, get_capabilities().permitted);
    set_capabilities((Capabilities){needed, needed});
    if (kept == PRIVILEGE_NONE && user.name) {
        g_setenv("HOME", user.home, true);
        g_setenv("USER", user.name, true);
        g_setenv("LOGNAME", user.name, true);
    }
}

static const char *variable(const char *name)
{
    const char *text = g_getenv(name);
    return text && *text ? text : NULL;
}

/* Leaves `id` alone if the variable is not set. */
static bool take_id(const char *name, guint64 *id, GError **error)
{
    const char *text = variable(name);
    return !text || g_ascii_string_to_unsigned(text, 10, 0, UINT32_MAX - 1, id, NULL) ||
           fail(error, "%s is '%s', which is no id: correct it, or unset it", name, text);
}

static bool find_invoking_user(User *found, GError **error)
{
    guint64 uid = 0;
    if (!take_id("SUDO_UID", &uid, error))
        return false;
    bool by_sudo = uid != 0;
    if (!uid && !take_id("PKEXEC_UID", &uid, error))
        return false;
    const char *name = uid ? NULL : variable("DOAS_USER");
    if (!uid && !name)
        return true;
    const struct passwd *entry = name ? getpwnam(name) : getpwuid((uid_t)uid);
    if (name && !entry)
        return fail(error, "DOAS_USER is '%s', who is no user: correct it, or unset it", name);
    guint64 gid = entry ? entry->pw_gid : NO_GROUP;
    if (by_sudo && !take_id("SUDO_GID", &gid, error))
        return false;
    *found = entry ? (User){entry->pw_uid, (gid_t)gid, intern_string(entry->pw_name),
                            intern_string(entry->pw_dir)}
                   : (User){(uid_t)uid, (gid_t)gid};
    return true;
}

bool privilege_become_user(GError **error)
{
    if (geteuid() != 0)
        return true;
    if (!find_invoking_user(&user, error))
        return false;
    if (!user.uid)
        return true;
    if (prctl(PR_SET_KEEPCAPS, 1) != 0 ||
        (user.name ? initgroups(user.name, user.gid) : setgroups(0, NULL)) != 0 ||
        setresgid(user.gid, user.gid, user.gid) != 0 ||
        setresuid(user.uid, user.uid, user.uid) != 0 || prctl(PR_SET_DUMPABLE, 0) != 0)
        return fail(error,
                    "cannot become %s, who invoked it: %s. To stay root, unset SUDO_UID, "
                    "PKEXEC_UID and DOAS_USER",
                    privilege_user_name(), g_strerror(errno));
    privilege_narrow(PRIVILEGE_LOAD);
    return true;
}

const char *privilege_user_name(void)
{
    if (!user.uid)
        return NULL;
    return user.name ? user.name : intern_printf("user %u", user.uid);
}

const char *privilege_user_home(void)
{
    return user.uid ? user.home : NULL;
}

Unprivileged unprivileged(void)
{
    if (!user.uid)
        return (Unprivileged){0};
    Capabilities now = get_capabilities();
    set_capabilities((Capabilities){0, now.permitted});
    return (Unprivileged){now.effective};
}

void unprivileged_end(const Unprivileged *scope)
{
    if (scope->effective)
        set_capabilities((Capabilities){scope->effective, get_capabilities().permitted});
}
