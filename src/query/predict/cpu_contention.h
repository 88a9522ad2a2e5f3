/* What threads that take no part in a replay took of each CPU. Waits behind them are kept. */
#pragma once

#include "graph/dependencies.h"
#include "query/change.h"

typedef struct CpuContention CpuContention;

typedef struct {
    double recorded, scaled; /* nanoseconds */
} Held;

CpuContention *cpu_contention_new(const Dependencies *deps, const Change *changes, size_t count);
void cpu_contention_free(CpuContention *contention);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(CpuContention, cpu_contention_free)

/* How much of a wait for CPU `number` was not behind a thread that competes in the replay: it was
 * behind another, or the CPU was idle, as when it is slow to wake. */
Held cpu_contention_within(CpuContention *contention, uint32_t number, Span span);
