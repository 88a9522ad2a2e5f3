/* Whose time a question is about, as the user knows them. */
#pragma once

#include "graph/graph.h"

/* Which part of the threads' time it is about. */
typedef enum { EXTENT_ALL, EXTENT_SPAN, EXTENT_SLOW_REQUESTS } Extent;

typedef struct {
    const char *name; /* interned */
    int64_t start, end;
    GArray *threads;        /* ThreadId, ascending */
    ThreadId root;          /* the thread that the others descend from, or else the first */
    bool is_vm;             /* `threads` are vCPUs, of one VM or of several */
    bool guessed;           /* neither the user nor the trace says that it is what was recorded */
    const char *instead_of; /* the recorded command, if it was passed over for this; or NULL */
    Extent extent;
    int64_t slower_than; /* for EXTENT_SLOW_REQUESTS; 0 to go by the distribution */
} Focus;

/* The command that the recorder ran, with its children; NULL if the trace does not show one. */
Focus *focus_recorded_command(const Model *model);
/* Takes `threads`, which is not empty. */
Focus *focus_of_threads(const Model *model, const char *name, GArray *threads);
/* `roots`, the other threads of those that lead a process, and everything that these start. */
Focus *focus_of_families(const Model *model, const char *name, const GArray *roots);
bool focus_contains(const Focus *focus, ThreadId thread);
void focus_free(Focus *focus);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Focus, focus_free)

static inline Query focus_query(const Focus *focus)
{
    return (Query){(const ThreadId *)focus->threads->data,
                   focus->threads->len,
                   focus->root,
                   {focus->start, focus->end}};
}

GArray *thread_list_new(void);
/* A recorder's child has the recorder's name until it becomes the command. */
bool was_started_by_recorder(const Thread *thread);
/* The kernel keeps only the first 15 bytes of a name. */
bool comm_matches(const char *name, const char *who);
/* With the rest of it, where its executable tells. */
const char *thread_full_name(const Thread *thread);
