/* Places a profile's frames side by side, as a flame graph shows them. */
#pragma once

#include "query/profile/profile.h"

typedef struct {
    NodeId node;
    uint32_t caller; /* an index of the boxes */
    uint32_t depth;  /* the root's is 0 */
    double left, width;
    Activity main;
    Amount total[ACTIVITY_COUNT];
} Box;

/* Box, for the root and then the frames with at least `min_share` of its width, each before its
 * callees. Siblings go by their main activity, and then by name. */
GArray *layout_profile(const Profile *profile, double min_share);
