/* Where a result goes. A file appears whole or not at all, never replaces a good one early, and
 * never replaces an input or another output. It is reached with the invoking user's rights. */
#pragma once

#include "base/error.h"

#include <stdio.h>

typedef struct Output Output;

/* NULL or "-" is standard output. Devices and pipes are written in place. */
Output *output_open(const char *path, GError **error);
/* For a file that is its owner's alone, and that this process may write again. */
Output *output_open_private(const char *path, GError **error);
/* Writers need not check each call: output_commit() reports the first failure. */
FILE *output_stream(const Output *output);
bool output_commit(Output *output, GError **error);
/* Discards what was not committed. */
void output_free(Output *output);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Output, output_free)

/* No output will replace this file, under any name. "-" is standard input. */
void output_protect_input(const char *path);
/* For before a long job: fails unless both can be written, and differ. Either may be NULL. */
bool output_check_pair(const char *path, const char *other, GError **error);
/* Has this file removed like a draft, should the process die. NULL takes that back. */
void output_set_temporary(const char *path);
/* For a process that is about to die. Safe in a signal handler. */
void output_remove_draft(void);

/* Flushes a stream that is no Output, such as stdout, and reports any failed write. */
bool stream_flush(FILE *stream, const char *name, GError **error);
