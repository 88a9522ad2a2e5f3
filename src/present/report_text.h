/* The report as one screen. */
#pragma once

#include "query/report.h"

#include <stdio.h>

/* One or two sentences. Names in it are as the trace has them: escape it like any name. */
char *verdict_sentence(const Report *report);
/* Sentences, likewise, on how far the answer can be trusted. */
GPtrArray *trust_sentences(const Report *report);
void write_report_text(FILE *out, const Report *report);
