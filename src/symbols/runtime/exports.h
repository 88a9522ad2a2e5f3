/* Finds a language runtime in a running process, in its program or in a library. Safe from any
 * thread. */
#pragma once

#include "symbols/runtime/target.h"

typedef struct ProcessFiles ProcessFiles;

/* Opens the program, and the libraries whose file names begin with one of `libraries`, which ends
 * in NULL. Gives NULL if the process cannot be read. */
ProcessFiles *process_files_open(int32_t pid, const char *const *libraries);
void process_files_free(ProcessFiles *files);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(ProcessFiles, process_files_free)

/* What they export, if `symbol` is among it; else NULL. It lasts as long as `files`. */
const Exports *process_files_exports(ProcessFiles *files, const char *symbol);
/* The process's memory as these files fill it at the start. It lasts as long as `files`. */
const Target *process_files_image(const ProcessFiles *files);
bool is_library(const char *path, const char *const *libraries);
