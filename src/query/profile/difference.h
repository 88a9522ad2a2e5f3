/* Two profiles as one, for a differential flame graph. */
#pragma once

#include "query/profile/profile.h"

typedef struct {
    /* The traces are of one format. Otherwise stacks that do not line up are put down to the tools
     * that took them, and are left out. */
    bool same_format;
    /* For `before` and `after`: a remark -> the one that it is compared under. May be NULL. */
    GHashTable *const *remarks;
} DifferenceOptions;

/* For each stack, what both have, and what either has beyond that. Functions are left out of time
 * on a CPU, or off one, for which only one of the two has any. A program that was renamed between
 * the runs is one frame, "old → new". Adds to `notes` a sentence on any functions left out. */
Profile *profile_difference(const Profile *before, const Profile *after,
                            const DifferenceOptions *options, GPtrArray *notes);
