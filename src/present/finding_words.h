/* A finding in plain words. Names are as the trace has them: escape the result like any name. */
#pragma once

#include "present/name_words.h"
#include "query/finding.h"

typedef enum { WORDS_FULL, WORDS_BRIEF } Verbosity;

/* What follows "that time was": "waiting for 127.0.0.1:8080, where billing-svc (812) was sleeping
 * on a timer, in main (svc.py:4)". `change` is the one that the finding is of; it may be NULL.
 * `subject` is the thread that the reader already has in mind, which needs no introduction. */
void describe_finding(GString *out, const WaitGraph *graph, const Finding *finding,
                      const Change *change, const Thread *subject, Verbosity verbosity);

/* The subject of "would save": "A free disk". Interned or constant. */
const char *remedy_in_words(const WaitGraph *graph, const Finding *finding, const Change *change);
