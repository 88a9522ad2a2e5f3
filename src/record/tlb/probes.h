/* The uprobes on one QEMU process. The kernel removes them when whywait ends, however it ends. */
#pragma once

#include "base/error.h"
#include "event/trace.h"

#include <sys/types.h>

typedef struct TlbProbes TlbProbes;

/* `program` is what `pid` is about to execute, or NULL if it already runs. */
TlbProbes *tlb_probes_attach(pid_t pid, const char *program, GError **error);
void tlb_probes_free(TlbProbes *probes);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(TlbProbes, tlb_probes_free)

/* Becomes readable when the buffer is filling up, but not for every flush. */
int tlb_probes_fd(const TlbProbes *probes);
/* Gives `sink` the flushes finished since the last call, nearly in order of time. */
void tlb_probes_poll(TlbProbes *probes, EventSink sink);
/* Removes the probes, and gives `sink` the rest. */
void tlb_probes_detach(TlbProbes *probes, EventSink sink);
bool tlb_probes_saw_flush(const TlbProbes *probes);
/* Sets the facts of event/tlb.h to what holds now. */
void tlb_probes_describe(const TlbProbes *probes, Trace *trace);
