/* A change to try: some of the time, scaled by a factor. Blame and prediction both ask here whether
 * it covers a stretch, so they cannot disagree on that. */
#pragma once

#include "graph/graph.h"

#define ANY_CAUSE CAUSE_KIND_COUNT

/* What a change's name is the name of. */
typedef enum {
    TARGET_CAUSE,    /* a row of the blame; with no name, all of the kind */
    TARGET_THREADS,  /* all that is the doing of the threads that the pattern matches */
    TARGET_COMMAND,  /* likewise, of the processes with that command line */
    TARGET_RESOURCE, /* the waits for it, and the kernel's work on it */
    TARGET_FUNCTION, /* all time in a function or a system call, and in what it calls */
} ChangeTarget;

typedef struct {
    CauseKind kind; /* or ANY_CAUSE */
    ChangeTarget target;
    const char *name; /* interned, or NULL */
    double factor;
    /* What the name stands for in this trace, by id. Each may be NULL. */
    bool *threads, *sites, *stacks;
    const char *matched; /* the full name of something that it matches; NULL if nothing does */
} Change;

/* Resources match by their name or its last path component, functions by their name or its last
 * qualified part, and threads by a pattern in which '*' stands for any text. */
Change change_new(const WaitGraph *graph, CauseKind kind, ChangeTarget target, const char *name,
                  double factor);
void change_clear(Change *change);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Change, change_clear)
/* An empty array that clears the Changes that are put into it. */
GArray *changes_new(void);

/* `cause` is of a stretch, or of a sample with the sample's stack and site. */
bool change_covers(const Change *change, const Cause *cause);
/* Whether it covers a wait that another thread ends, and with it all that is behind the wait. */
bool change_covers_wait(const WaitGraph *graph, const Change *change, WaitSiteId site,
                        StackId stack);

/* The products of the factors of those that do; 1 if none does. */
double change_factor(const Change *changes, size_t count, const Cause *cause);
double change_wait_factor(const WaitGraph *graph, const Change *changes, size_t count,
                          WaitSiteId site, StackId stack);

/* What the threads of one pool have in common: "garbage collection", or "worker-*" for "worker-7".
 * Interned. */
const char *thread_group_name(const Thread *thread, const char *name);
