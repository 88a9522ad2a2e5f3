/* Finds the program that has another name in the second of two profiles, as two builds often do. */
#pragma once

#include "query/profile/profile.h"

typedef struct {
    const char *names[2]; /* of its thread in each; NULL if nothing was renamed */
    const char *both;     /* "old → new" */
} Renaming;

/* Whether the kernel would call a thread `thread` that runs the file named by `length` bytes. */
bool names_program(const char *thread, const char *file, size_t length);

/* The two focuses, if each has a thread name that the other profile lacks. Else the one notable
 * name in each that the other lacks. */
Renaming find_renaming(const Profile *before, const Profile *after);
/* The name of a frame of profile `side` once the two programs are one. That changes a thread, a
 * frame of the program with no symbol, and a remark such as "[timer: old]". */
const char *renamed_frame(const Renaming *renaming, int side, ProfileNode node);
