/* A finding in plain words. Names are as the trace has them: escape the result like any name. */
#pragma once

#include "query/finding.h"

typedef enum { WORDS_FULL, WORDS_BRIEF } Verbosity;

/* What follows "that time was": "waiting for 127.0.0.1:8080, where billing-svc (812) was sleeping
 * on a timer, in main (svc.py:4)". `change` is the one that the finding is of; it may be NULL.
 * `subject` is the thread that the reader already has in mind, which needs no introduction. */
void describe_finding(GString *out, const WaitGraph *graph, const Finding *finding,
                      const Change *change, const Thread *subject, Verbosity verbosity);

/* The rest are interned. */

/* The subject of "would save": "A free disk". */
const char *remedy_in_words(const WaitGraph *graph, const Finding *finding, const Change *change);
/* What a change matched: "disk 254:0", "the function legacy_lookup". */
const char *change_in_words(const Change *change);
/* "render (App.java:3)"; NULL if there is no function. */
const char *code_in_words(Code code);
/* "the lock on app.lock", "fdatasync of app.db"; NULL if the site tells nothing. */
const char *site_in_words(const WaitGraph *graph, WaitSiteId site);
/* Its command line, shortened; or else its name. */
const char *command_in_words(const Thread *thread);
/* The command line of the step of a build or a script that the thread works for, shortened. */
const char *step_in_words(const Model *model, const Thread *thread, const Thread *root);
