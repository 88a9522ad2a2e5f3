/* What the replay needs to know of the CPUs: who may run where, and what bystanders took. */
#pragma once

#include "analysis/replay/cast.h"

typedef struct Bystanders Bystanders;

typedef struct {
    double recorded, scaled; /* nanoseconds */
} Held;

/* Also sets each role's `wake_latency`. */
Bystanders *bystanders_new(Cast *cast, const Change *changes, size_t count);
void bystanders_free(Bystanders *bystanders);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Bystanders, bystanders_free)
/* How long threads that do not compete in the replay held the CPU during `span`. */
Held bystanders_held(Bystanders *bystanders, uint32_t cpu, Span span);

/* Sets each role's pool, and returns the size of each. */
GArray *cast_find_pools(Cast *cast);
