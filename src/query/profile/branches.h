/* Grows the branch of a profile that a tally's key stands for: thread, stack, remark and waker. */
#pragma once

#include "query/profile/profiler.h"
#include "query/profile/tally.h"

typedef struct Branches Branches;

Branches *branches_new(Profile *profile, const Model *model, const ProfileOptions *options);
void branches_free(Branches *branches);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Branches, branches_free)

/* The tip of the branch. `thread_name` is interned, or NULL for the thread's last. */
NodeId branch_of(Branches *branches, const TallyKey *key, const char *thread_name);
