/* Folded stacks, as FlameGraph's stackcollapse scripts write them: "thread;root;...;leaf WEIGHT".
 */
#pragma once

#include "query/profile/profile.h"

#include <stdio.h>

void write_folded(FILE *out, const Profile *profile);
