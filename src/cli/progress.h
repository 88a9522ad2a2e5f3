/* A progress bar on standard error: only on a terminal, and only after half a second. */
#pragma once

#include "formats/input.h"

typedef struct Progress Progress;

/* NULL where standard error is no terminal. */
Progress *progress_start(const Input *input);
/* Erases the bar. */
void progress_stop(Progress *progress);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Progress, progress_stop)
