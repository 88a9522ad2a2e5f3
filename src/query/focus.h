/* Whose time a question is about. */
#pragma once

#include "base/error.h"
#include "model/history.h"

typedef struct {
    const char *name; /* interned */
    int64_t start, end;
    GArray *threads; /* ThreadId, ascending */
    ThreadId root;   /* the thread that the others descend from, or else the first */
    bool is_vm;      /* `threads` are vCPUs, of one VM or of several */
} Focus;

/* WHO is a tid, a pid or a name; it takes in the threads and children that they start. An unknown
 * one is an error that lists the near ones. The model must be finished. */
Focus *focus_named(const Model *model, const char *who, GError **error);
/* The command that the recorder ran, with its children; NULL if the trace does not show one. */
Focus *focus_recorded_command(const Model *model);
/* Takes `threads`, which is not empty. */
Focus *focus_of_threads(const Model *model, const char *name, GArray *threads);
bool focus_contains(const Focus *focus, ThreadId thread);
void focus_free(Focus *focus);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Focus, focus_free)

/* The busiest threads, for a user who has to choose: "name (tid), name (tid)". */
char *focus_candidates(const Model *model);
/* The time in which it was known to have work: running, waiting for a CPU or blocked. */
int64_t thread_active_ns(const Thread *thread);
