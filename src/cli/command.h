/* What the commands share. A new command is one Command and one row in main.c. */
#pragma once

#include "base/error.h"
#include "formats/read.h"
#include "model/model.h"

enum { EXIT_USAGE = 2, EXIT_THRESHOLD = 3 };

typedef struct {
    const char *name;
    const char *arguments; /* "TRACE" */
    const char *summary;   /* one line */
    const char *examples;  /* whole command lines, one a line */
    /* argv[0] is the command's name. Returns the exit status, which an error overrides. */
    int (*run)(int argc, char **argv, GError **error);
} Command;

extern const Command run_command, record_command, report_command, requests_command, threads_command,
    vcpu_command, flame_command, timeline_command, view_command, tlb_command, diff_command,
    export_command, info_command;

/* The options of every command that reads a trace. */
typedef struct {
    ReadOptions read; /* `stacks` starts false */
    Window window;
    const char *vcpu_name;          /* a pattern for vm_finder_new(), or NULL */
    const char *guests[MAX_GUESTS]; /* the paths of their traces */
    guint guest_count;
    bool strict;
    bool private; /* see event/privacy.h */
    bool quiet;   /* no warnings */
} TraceOptions;

TraceOptions trace_options_default(void);

/* A new array of GOptionEntry, with its end. Either list may be NULL. */
GArray *join_entries(const GOptionEntry *own, const GOptionEntry *shared);
/* Parses `entries` (may be NULL) and, if `options` is not NULL, the trace options; serves --help.
 * Leaves the other arguments in argv[1] onwards. Take text as G_OPTION_ARG_FILENAME: GLib would
 * convert a G_OPTION_ARG_STRING from the locale's encoding, and names are bytes. */
bool command_parse(const Command *command, const GOptionEntry *entries, TraceOptions *options,
                   int *argc, char ***argv, GError **error);
/* The same, for a command whose only argument is a trace; gives its path, or NULL. */
const char *command_parse_trace(const Command *command, const GOptionEntry *entries,
                                TraceOptions *options, int argc, char **argv, GError **error);

/* Reads `path` into `model` and finishes it, with progress and warnings on standard error. */
bool load_trace(Model *model, const char *path, const TraceOptions *options, GError **error);
/* Fails, saying how to record them, unless the trace has context switches on a real clock. */
bool require_switches(const Model *model, const char *path, GError **error);

/* "whywait: warning: ..." on standard error, made printable. */
void print_warning(const char *format, ...) G_GNUC_PRINTF(1, 2);
