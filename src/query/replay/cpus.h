/* What the replay needs to know of the CPUs: who may run where, and what bystanders took. */
#pragma once

#include "query/replay/cast.h"

typedef struct Bystanders Bystanders;

typedef struct {
    double recorded, scaled; /* nanoseconds */
} Held;

Bystanders *bystanders_new(const Cast *cast, const Change *changes, size_t count);
void bystanders_free(Bystanders *bystanders);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Bystanders, bystanders_free)
/* How much of a wait for CPU `number` was not behind a thread that competes in the replay: it was
 * behind another, or the CPU was idle, as when it is slow to wake or a quota has run out. */
Held bystanders_held(Bystanders *bystanders, uint32_t number, Span span);

/* Sets each role's pool, and returns the size of each. */
GArray *cast_find_pools(Cast *cast);
