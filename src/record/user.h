/* The user who called sudo or doas: commands run as that user, and recordings belong to them. */
#pragma once

#include <stdbool.h>
#include <sys/types.h>

typedef struct {
    uid_t uid;
    gid_t gid;
    const char *name, *home; /* interned; NULL for a user with no entry in the passwd database */
} User;

/* False unless we are root on another user's behalf. */
bool invoking_user(User *user);
/* Makes a regular file that user's, if there is one. Some file systems have no owners. */
bool give_to_invoking_user(int fd);
