/* Makes a recording with eBPF. docs/recording.md describes what is recorded, and how. */
#pragma once

#include "event/trace.h"
#include "record/launch.h"

typedef enum { UNWIND_AUTO, UNWIND_FRAME_POINTERS, UNWIND_DWARF, UNWIND_NONE } Unwind;

typedef struct {
    const char *path;
    /* What to record: one of these, or else the command. Beside one, the command only sets the end.
     */
    bool everything;
    pid_t pid;
    const char *cgroup;
    char **command; /* may be NULL */
    LaunchFlags launch_flags;

    int64_t duration;       /* 0 for no limit */
    int64_t last;           /* keep only this much, in memory; 0 to write everything as it comes */
    int64_t save_if_slower; /* with `last`: save after a request that is this slow; 0 for never */
    uint32_t max_saves;
    bool summary, exits, tlb, private;
    Unwind unwind;
    uint32_t frequency;   /* of CPU samples; 0 for none */
    uint64_t buffer_size; /* of all the kernel's rings together; 0 for the default */
    uint32_t max_threads, max_stacks;

    void (*tell)(const char *news); /* how the recording is going */
} RecordOptions;

typedef struct {
    int status; /* the command's; 0 if there is none */
    int64_t duration;
    uint64_t bytes;
} RecordOutcome;

/* Returns once the recording is finished and the command has ended. `trace` gets the description
 * that is stored in the file, with its warnings and its count of lost events. */
bool record(const RecordOptions *options, Trace *trace, RecordOutcome *outcome, GError **error);

/* For an error message: commands that record a file that whywait reads, without eBPF. */
#define OTHER_RECORDERS                                                                            \
    "whywait also reads what these record:\n"                                                      \
    "perf record -a -g -e sched:sched_switch -e sched:sched_waking -- COMMAND\n"                   \
    "trace-cmd record -e sched -e task -e irq -e block COMMAND"
