/* Measuring a live QEMU until it ends, the time is up or the user interrupts. */
#pragma once

#include "base/error.h"
#include "event/trace.h"

#include <sys/types.h>

typedef struct {
    char *const *command; /* QEMU's, or NULL to attach to `pid` */
    pid_t pid;
    bool stdout_to_stderr;      /* the command's */
    int64_t duration, interval; /* 0 for none */
    Trace *trace;               /* its facts are up to date at each report */
    EventSink sink;
    /* Called with `sink.data` every interval, on SIGUSR1 and, as the last, at the end. */
    bool (*report)(void *data, int64_t elapsed, bool last, GError **error);
} TlbWatch;

typedef struct {
    int status;       /* the command's, if it has ended; else 0 */
    pid_t still_runs; /* the command's pid, if it has not */
} TlbWatchEnd;

/* QEMU is never signalled, and outlives the watch if it wants to. */
bool tlb_watch(const TlbWatch *watch, TlbWatchEnd *end, GError **error);
