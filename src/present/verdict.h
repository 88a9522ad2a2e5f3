/* The report's sentences, which the terminal, the JSON and the pages share. Names in them are as
 * the trace has them: escape them like any name. */
#pragma once

#include "query/report.h"

/* A prediction's range is stated from this much of the run on. */
enum { WIDE_RANGE_PERCENT = 5 };

/* At most three short sentences: where the time went, on what, and what a fix would save. */
char *verdict_sentence(const Report *report);
/* Sentences on how far the answer can be trusted. */
GPtrArray *trust_sentences(const Report *report);

/* " would save about 1.20 s", with its range if that is wide, and what would limit it. */
void describe_saving(GString *out, const Report *report, const Remedy *remedy);
