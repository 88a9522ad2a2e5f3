/* What is known of a trace as a whole. Its reader fills it in, and the model adds to `quality`. */
#pragma once

#include "event/event.h"
#include "event/guest.h"
#include "event/quality.h"

typedef struct {
    const char *name; /* "cpu-clock", "cycles:u" */
    bool period_is_ns;
    uint64_t frequency; /* samples a second, where the file says so; else 0 */
} SampleSource;

typedef struct {
    const char *format; /* "ftrace-text", "trace.dat", "perf.data", "perf-script", "whywait" */
    uint32_t cpus;      /* as the file says; the model raises it to cover what it sees */
    Quality quality;
    GPtrArray *warnings;      /* char *: for the user, without the file's name */
    GHashTable *event_counts; /* interned kernel event name -> count, as a pointer */
    int64_t samples;          /* every sample record of a perf input; -1 for other formats */
    GArray *sample_sources;   /* SampleSource, in order of first appearance */
    StackTable *stacks;
    ResourceTable *resources; /* and wait sites */
    GHashTable *device_names; /* dev_t -> interned name, such as "nvme0n1" */
    GArray *guests;           /* Guest: those whose traces are joined to this one */

    /* A reader sets these before its first event. */
    bool untimed; /* samples with no timestamps */
    bool ticks;   /* the clock counts something other than nanoseconds */
    bool scoped;  /* only some tasks were traced, so others' switches are missing by design */
    bool has_wake_causes; /* every fork, block request and wake-up, with its cause, is recorded */
    bool summary;         /* EVENT_WAIT_TOTAL stands in for the switches */
    bool summed; /* another tool's sums by stack, such as folded stacks: it holds nothing else */
    const char *weight_unit; /* of those sums, interned; NULL for nanoseconds */
    int32_t root_tid; /* the recorded command or the -p target, where the file says; else NO_TID */

    /* Interned, or NULL. */
    const char *host, *kernel, *command;
    const char *cgroup; /* the target of `record --cgroup` */
    /* Add to a trace time for nanoseconds since 1970. */
    int64_t wall_clock_offset;
    bool has_wall_clock;
    GHashTable *facts; /* interned name -> interned text: whatever else the recorder noted */
} Trace;

Trace *trace_new(void);
void trace_free(Trace *trace);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Trace, trace_free)

/* Keeps each distinct warning once, and no more than a screenful. */
void trace_warn(Trace *trace, const char *format, ...) G_GNUC_PRINTF(2, 3);
/* Adds the warning of each counter in `quality` that has advice. Call it once, at the end. */
void trace_warn_of_quality(Trace *trace);
/* Interns both strings, and replaces any earlier fact of that name. */
void trace_set_fact(Trace *trace, const char *name, const char *text);
/* `name` is interned and has no subsystem: "sched_switch". */
void trace_count_events(Trace *trace, const char *name, uint64_t count);
uint64_t trace_event_count(const Trace *trace, const char *name);
/* The index of the source with this interned name; a new one is added. */
uint32_t trace_sample_source(Trace *trace, SampleSource source);
/* The joined guest that has the thread or process `id`; NULL for the host's. */
const Guest *trace_guest_of(const Trace *trace, int32_t id);
/* How many CPUs the machine of the thread `tid` has: the host, or a joined guest. */
uint32_t trace_machine_cpus(const Trace *trace, int32_t tid);
/* Interned: "254:0", or "vda (254:0)" where the name is known. */
const char *trace_device_name(const Trace *trace, uint32_t device);
