/* A trace in Perfetto's format, made from the model's intervals so that it agrees with `threads`.
 */
#pragma once

#include "query/cause_track.h"
#include "query/task_facts.h"

#include <stdio.h>

/* `causes` may be NULL. Fails for a trace that Perfetto cannot hold. Stops at a failed write, which
 * is left for output_commit(). */
bool write_perfetto(FILE *out, const Study *study, const TaskFacts *facts, const CauseTrack *causes,
                    GError **error);
