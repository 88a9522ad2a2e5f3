/* Two profiles as one, for a differential flame graph. */
#pragma once

#include "query/profile/profile.h"

/* For each stack, what both have, and what either has beyond that. Functions are left out of time
 * on a CPU, or off one, for which only one of the two has any. */
Profile *profile_difference(const Profile *before, const Profile *after);
