/* Where a result goes. A file appears whole or not at all, and never replaces a good one early. */
#pragma once

#include "base/error.h"

#include <stdio.h>

typedef struct Output Output;

/* NULL or "-" is standard output. Devices and pipes are written in place. */
Output *output_open(const char *path, GError **error);
/* Writers need not check each call: output_commit() reports the first failure. */
FILE *output_stream(const Output *output);
bool output_commit(Output *output, GError **error);
/* Discards what was not committed. */
void output_free(Output *output);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Output, output_free)

/* Flushes a stream that is no Output, such as stdout, and reports any failed write. */
bool stream_flush(FILE *stream, const char *name, GError **error);
