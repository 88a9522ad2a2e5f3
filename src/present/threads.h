/* Each thread's time by state. `rows` are ThreadRow. */
#pragma once

#include "query/thread_stats.h"

#include <stdio.h>

void write_threads_text(FILE *out, const Model *model, const GArray *rows);
void write_threads_json(FILE *out, const Model *model, const GArray *rows);
void write_threads_csv(FILE *out, const Model *model, const GArray *rows);
