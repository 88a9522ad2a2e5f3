/* The BPF programs, loaded and attached. Nothing is pinned, so they go when the process does. */
#pragma once

#include "record/bpf/request_protocol.h"
#include "record/cpu_buffers.h"
#include "record/python_watch.h"
#include "record/recorder.h"

typedef struct Probes Probes;

typedef struct {
    RawScope scope;
    pid_t pid;
    uint64_t cgroup_id;
    const char *held_program; /* what `pid` will execute, if it is held before its exec */
} Targets;

/* They record nothing before the first scan. Hooks that the kernel lacks go to trace->facts. */
Probes *probes_new(const RecordOptions *options, Targets targets, Trace *trace, GError **error);
void probes_free(Probes *probes);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Probes, probes_free)

/* Visits every thread, and gives the RAW_THREAD and RAW_FOUND records, one after another. */
GByteArray *probes_scan(Probes *probes, RawScan scan, int64_t overdue_before, GError **error);
/* When the first scan began. Like every time here, it is on the kernel's monotonic clock. */
int64_t probes_start_time(const Probes *probes);
/* Safe from any thread. Unlike clock_gettime() it is not shifted by a time namespace. */
int64_t probes_now(const Probes *probes);
void probes_stop(Probes *probes);

/* The descriptors of the ring buffers, as ints. */
const GArray *probes_rings(const Probes *probes);
CpuBuffers *probes_cpu_buffers(const Probes *probes);
/* The descriptor of the table in bpf/step_table.h; -1 if the programs do not use it. */
int probes_step_table(const Probes *probes);
/* Free it before the probes. */
PythonWatch *probes_watch_pythons(Probes *probes);
/* Runs the sampling program at each overflow of this perf event. */
bool probes_sample_on(Probes *probes, int perf_event);
/* A RawLoss for each possible CPU. */
GArray *probes_losses(const Probes *probes);
/* A RawConnection for each that is open. Call it after probes_stop(). */
GArray *probes_connections(const Probes *probes);

typedef struct {
    RawTotalKey key;
    RawTotal total;
} Total;

/* Closes the current totals of a summary, and starts new ones. */
void probes_close_totals(Probes *probes);
/* Removes and gives the closed ones, as Totals. Leave time for running programs to finish. */
GArray *probes_take_totals(Probes *probes);
/* Whether a summary takes it that the loader has this stack. */
bool probes_know_stack(const void *probes, uint64_t hash);
