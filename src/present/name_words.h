/* Code, resources, commands and changes as a sentence names them: short, and interned. Names are as
 * the trace has them, so escape the result like any name. */
#pragma once

#include "query/change.h"
#include "query/code.h"

/* A long path keeps its last components. */
const char *path_in_words(const char *path);
/* The last component alone. */
const char *file_in_words(const char *path);
/* "the GIL", "the lock on app.lock". `name` may be NULL. */
const char *lock_in_words(const char *name);
/* "nginx (812)"; an interpreter goes by its command line. */
const char *process_in_words(const Thread *thread);
/* What a change matched: "disk 254:0", "the function legacy_lookup". */
const char *change_in_words(const Change *change);
/* "render (App.java:3)"; NULL if there is no function. */
const char *code_in_words(Code code);
/* "the lock on app.lock", "fdatasync of app.db"; NULL if the site tells nothing. */
const char *site_in_words(const WaitGraph *graph, WaitSiteId id);
/* Its command line, shortened; or else its name. */
const char *command_in_words(const Thread *thread);
/* The command line of the step of a build or a script that the thread works for, shortened. */
const char *step_in_words(const Model *model, const Thread *thread, const Thread *root);
