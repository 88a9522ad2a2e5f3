#include "record/user.h"

#include "base/intern.h"

#include <pwd.h>
#include <stdint.h>
#include <sys/stat.h>
#include <unistd.h>

static bool id_from_environment(const char *variable, guint64 *id)
{
    const char *text = g_getenv(variable);
    return text && g_ascii_string_to_unsigned(text, 10, 0, UINT32_MAX - 1, id, NULL);
}

bool invoking_user(User *user)
{
    if (geteuid() != 0)
        return false;
    guint64 uid, gid;
    const struct passwd *entry = NULL;
    if (id_from_environment("SUDO_UID", &uid) && id_from_environment("SUDO_GID", &gid)) {
        entry = getpwuid((uid_t)uid);
        *user = (User){(uid_t)uid, (gid_t)gid};
    } else if (g_getenv("DOAS_USER") && (entry = getpwnam(g_getenv("DOAS_USER")))) {
        *user = (User){entry->pw_uid, entry->pw_gid};
    } else {
        return false;
    }
    if (entry) {
        user->name = intern_string(entry->pw_name);
        user->home = intern_string(entry->pw_dir);
    }
    return user->uid != 0;
}

bool give_to_invoking_user(int fd)
{
    User user;
    struct stat status;
    return invoking_user(&user) && fstat(fd, &status) == 0 && S_ISREG(status.st_mode) &&
           fchown(fd, user.uid, user.gid) == 0;
}
