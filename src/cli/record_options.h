/* The options that `record` and `run` share. */
#pragma once

#include "cli/command.h"
#include "record/recorder.h"

/* `entries` are the command's own, and may be NULL. `options->path` stays NULL without -o. */
bool parse_record_options(const Command *command, const GOptionEntry *entries, int argc,
                          char **argv, RecordOptions *options, GError **error);
/* False for standard output, a pipe or a device. */
bool records_to_file(const RecordOptions *options);
