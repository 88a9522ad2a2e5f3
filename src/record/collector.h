/* A thread that does nothing but empty the kernel's buffers, so that none overflows while the main
 * thread reads a large program's symbols or waits for the disk. */
#pragma once

#include "record/cpu_events.h"
#include "record/source.h"

typedef struct Collector Collector;

typedef struct {
    const EventSource *source; /* may be NULL */
    void *state;
} ExtraSource;

/* `cpu_events` may be NULL. */
Collector *collector_start(const Probes *probes, CpuEvents *cpu_events, ExtraSource extra,
                           GError **error);
/* Stops the extra source, and collects a last batch, which completes all the others. */
void collector_stop(Collector *collector, Trace *trace);
/* After collector_stop(). */
void collector_free(Collector *collector);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Collector, collector_free)

/* Readable when there is a batch. */
int collector_fd(const Collector *collector);
/* The oldest batch, or NULL. Does not block. */
RawBatch *collector_take(Collector *collector);
/* Those of the extra source. */
void collector_count_losses(const Collector *collector, Quality *quality);
