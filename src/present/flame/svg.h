/* A flame graph as one SVG file. It is a finished picture where scripts do not run; where they do,
 * viewer/flame draws it again from the data in it. */
#pragma once

#include "present/flame/palette.h"

#include <stdio.h>

typedef struct {
    const char *title;  /* NULL to describe the profile */
    const char *source; /* the trace's name */
    Colors colors;
    bool icicle, reverse;
    const GPtrArray *caveats; /* sentences on what the profile leaves out; may be NULL */
} FlameStyle;

void write_flame_svg(FILE *out, const Profile *profile, const FlameStyle *style);
