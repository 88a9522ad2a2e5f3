/* What `whywait diff` prints. */
#pragma once

#include "query/comparison.h"

#include <stdio.h>

void write_comparison_text(FILE *out, const Comparison *comparison);
/* `limit` is --fail-above, or NULL. */
void write_comparison_json(FILE *out, const Comparison *comparison, const GrowthLimit *limit);
