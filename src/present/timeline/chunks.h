/* The timeline cut into numbered, compressed pieces: a page holds them all, and the server makes
 * each as it is asked for. viewer/data/chunk.ts reads them. */
#pragma once

#include "present/timeline/timeline.h"

enum { CHUNK_MANIFEST, CHUNK_STACKS, FIRST_TRACK_CHUNK };

typedef struct Chunks Chunks;

/* `title` names the trace. Both outlive the result. */
Chunks *chunks_new(const Timeline *timeline, const char *title);
void chunks_free(Chunks *chunks);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Chunks, chunks_free)

uint32_t chunks_count(const Chunks *chunks);
/* Whether it is needed to draw the whole trace, rather than after zooming in. */
bool chunk_is_overview(const Chunks *chunks, uint32_t id);
/* Safe from several threads at once. */
GBytes *chunk_encode(const Chunks *chunks, uint32_t id);
