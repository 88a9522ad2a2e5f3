/* The report, for the commands that end in one. */
#pragma once

#include "cli/command.h"

#include <stdio.h>

typedef struct {
    char *focus;     /* may be NULL */
    char **what_ifs; /* may be NULL */
    gboolean json, explain;
    char *span; /* may be NULL */
} ReportOptions;

/* Reads the trace at `path` and writes its report to `out`. */
bool print_report(FILE *out, const char *path, TraceOptions options, const ReportOptions *wanted,
                  GError **error);
