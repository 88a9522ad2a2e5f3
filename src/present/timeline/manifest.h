/* What the viewer knows before it loads any track. viewer/data/manifest.ts has the types. Times
 * count from the trace's start, and names are printable(). */
#pragma once

#include "present/timeline/timeline.h"

#include <jansson.h>

json_t *manifest_json(const Timeline *timeline, const char *title);
json_t *stacks_json(const StackTable *stacks);
