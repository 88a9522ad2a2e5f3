/* The colours of a flame graph, and what its legend calls them. */
#pragma once

#include "query/profile/profile.h"

typedef enum { COLORS_STATE, COLORS_HOTCOLD } Colors;

typedef struct {
    const char *user, *kernel;
} Shades;

#define WAKER_COLOR "#a6dcc6"

Shades activity_shades(Activity activity, Colors colors);
const char *activity_label(Activity activity);
/* What its count is of, in the singular; NULL if it has none. */
const char *activity_counts(Activity activity);
