/* Every interval of every thread, a row each. docs/export.md describes the columns. */
#pragma once

#include "query/session.h"

#include <stdio.h>

/* Stops at a failed write, which is left for output_commit(). */
void write_interval_csv(FILE *out, const Session *session, bool root_causes);
