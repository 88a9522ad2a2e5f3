/* What the viewer knows before it loads any track. viewer/data/manifest.ts has the types. Times
 * count from the trace's start, and names are printable(). */
#pragma once

#include "present/timeline/json_chunk.h"
#include "present/timeline/timeline.h"

/* All its fields but `tracks`. */
void manifest_add(JsonChunk *manifest, const Timeline *timeline, const char *title);
GBytes *stacks_chunk(const Timeline *timeline);
