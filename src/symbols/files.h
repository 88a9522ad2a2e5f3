/* Opening the files that symbols come from. */
#pragma once

#include "base/error.h"
#include "event/trace.h"

/* For a path that a trace gave, which may name a FIFO, a device or something under /proc: a
 * descriptor only if it is a regular file with something in it, else -1. */
int open_regular_file(const char *path, int extra_flags);
/* A whole text file or pipe, compressed or not. */
GString *read_text_file(const char *path, GError **error);
/* Whether the trace says that it was recorded on a machine of another name. */
bool recorded_elsewhere(const Trace *trace);
