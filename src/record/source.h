/* A further source of events that the recorder stores beside its own, as for `record --tlb`. */
#pragma once

#include "base/error.h"
#include "event/trace.h"

#include <sys/types.h>

typedef struct {
    /* Attaches to process `pid`. `program` is the file that it will execute, if it is still held
     * before its exec; NULL if it already runs. Gives the source's state, or NULL on error. */
    void *(*start)(pid_t pid, const char *program, GError **error);
    /* Called at least every 50 ms; must not block. Gives `sink` what has happened since the last
     * call: EVENT_TLB, EVENT_LOST and EVENT_THREAD_INFO, on CLOCK_MONOTONIC, in any order.
     * Returns MAX_TIME or, if it has left some for the next call, the time that it has reached. */
    int64_t (*poll)(void *state, EventSink sink);
    /* Sets its counters. Called from another thread than poll(). */
    void (*count_losses)(const void *state, Quality *quality);
    /* Detaches, gives `sink` the rest, adds to trace->facts and trace->warnings, and frees. */
    void (*stop)(void *state, EventSink sink, Trace *trace);
} EventSource;

/* QEMU's emulated TLB flushes. */
extern const EventSource tlb_source;
