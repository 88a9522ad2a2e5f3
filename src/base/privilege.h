/* Under sudo, doas or pkexec, whywait becomes the invoking user before it does anything else, and
 * keeps only the capabilities that its work needs. None of them lets it write where that user
 * cannot, so no path has to be checked for links: the kernel decides. docs/security.md has the
 * threat model. For root itself, and for an ordinary user, these functions change nothing.
 *
 * Capabilities belong to a thread, and new threads inherit them: narrow them before starting any.
 */
#pragma once

#include "base/error.h"

#include <stdint.h>

/* Each is a part of the one before. */
typedef enum {
    PRIVILEGE_LOAD,   /* load and attach probes */
    PRIVILEGE_RECORD, /* use the probes, and read any process's memory and files for its symbols */
    PRIVILEGE_READ,   /* read any trace, and the kernel's symbols */
    PRIVILEGE_NONE,   /* also takes the user's HOME, USER and LOGNAME, for a program to inherit */
} Privilege;

/* Becomes the invoking user, with PRIVILEGE_LOAD. */
bool privilege_become_user(GError **error);
/* For good. */
void privilege_narrow(Privilege kept);
/* The name or number of the invoking user; NULL if whywait acts for nobody else. */
const char *privilege_user_name(void);
/* Likewise that user's home folder, which $HOME is not under sudo. */
const char *privilege_user_home(void);
bool has_capability(unsigned capability);

/* `g_auto(Unprivileged) scope = unprivileged();` leaves this thread exactly the user's rights until
 * the end of the block. */
typedef struct {
    uint64_t effective;
} Unprivileged;
Unprivileged unprivileged(void);
void unprivileged_end(const Unprivileged *scope);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Unprivileged, unprivileged_end)
