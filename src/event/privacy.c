#include "event/privacy.h"

#include "base/intern.h"

#include <string.h>

const char *private_program(const char *path)
{
    const char *slash = path ? strrchr(path, '/') : NULL;
    return slash ? intern_string(slash + 1) : path;
}

const char *private_command(const char *command)
{
    return command ? private_program(intern(command, strcspn(command, " "))) : NULL;
}

const char *private_resource_name(ResourceKind kind, const char *name)
{
    /* It is never stored, so a label cannot be checked against a guess. */
    static char *key;
    if (g_once_init_enter(&key))
        g_once_init_leave(&key, g_uuid_string_random());
    if (kind == RESOURCE_CHILD)
        return private_command(name);
    bool telling = name && (kind == RESOURCE_FILE || kind == RESOURCE_SOCKET || strchr(name, '/') ||
                            strstr(name, " 0x"));
    if (!telling)
        return name;
    g_autofree char *digest =
        g_compute_hmac_for_string(G_CHECKSUM_SHA256, (const guchar *)key, strlen(key), name, -1);
    return intern_printf("%s #%.6s", resource_kind_name(kind), digest);
}
