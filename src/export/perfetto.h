/* A trace in Perfetto's format, made from the model's intervals so that it agrees with `threads`.
 */
#pragma once

#include "export/perfetto_tracks.h"
#include "query/session.h"
#include "query/task_facts.h"

#include <stdio.h>

/* `focus`, whose causes get a track, may be NULL. Fails for a trace that Perfetto cannot hold.
 * Stops at a failed write, which is left for output_commit(). */
bool write_perfetto(FILE *out, const Session *session, const TaskFacts *facts, SliceTracks *tracks,
                    const Focus *focus, GError **error);
