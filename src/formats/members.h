/* The files inside a zip or a tar. */
#pragma once

#include "formats/input.h"

typedef struct Members Members;

bool is_archive(const uint8_t *head, size_t size);

/* `archive` has been made seekable. */
Members *members_open(Input *archive);
void members_free(Members *members);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Members, members_free)

/* The next regular file, which must be freed before the one after it is asked for. Its `name` is
 * interned. NULL at the end, or at damage. */
Input *members_next(Members *members, const char **name);
/* Why the files ended early, or NULL. */
const char *members_damage(const Members *members);
