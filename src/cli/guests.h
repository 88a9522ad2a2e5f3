/* --guest: reading guests' traces together with their host's. */
#pragma once

#include "cli/command.h"

/* Reads `path` into `trace` and `sink`. */
typedef bool (*PathReader)(const char *path, const TraceOptions *options, Trace *trace,
                           EventSink sink, GError **error);

/* Reads the host's trace at `path` and those of `options->guests` into `model`, and finishes it. */
bool read_with_guests(Model *model, const char *path, const TraceOptions *options, PathReader read,
                      GError **error);
