/* A command that is forked but held before its exec, so that tracing can attach to its pid first.
 * Under sudo it runs as the invoking user. Call launch_hold() before starting any thread. */
#pragma once

#include "base/error.h"

#include <sys/types.h>

typedef enum { LAUNCH_PLAIN = 0, LAUNCH_STDOUT_TO_STDERR = 1 } LaunchFlags;

typedef struct Launch Launch;

/* Fails if argv[0] is not a program on PATH. */
Launch *launch_hold(char *const *argv, LaunchFlags flags, GError **error);
/* A command that was never released ends unrun; one that was is left alone. */
void launch_free(Launch *launch);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Launch, launch_free)

pid_t launch_pid(const Launch *launch);
/* The file that it will execute. */
const char *launch_program(const Launch *launch);
/* Lets it go, and returns once the exec has succeeded or failed. */
bool launch_release(Launch *launch, GError **error);
/* Does not block. */
bool launch_has_ended(Launch *launch);
/* Waits for its end. The status is a shell's: 128 + N if signal N killed it. */
int launch_wait(Launch *launch);
