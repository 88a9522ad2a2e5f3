/* Where time went: the steps of one path, or of many, summed by cause. The causes sum exactly to
 * the elapsed time, and each cause's parts to the cause. */
#pragma once

#include "query/code.h"
#include "query/path.h"

/* How often something happened, and how long it took each time. */
typedef struct {
    uint64_t count;
    int64_t p50_ns, max_ns;
} Occurrences;

/* A cause's time in one process, on one resource, in one piece of code. */
typedef struct {
    int64_t ns;
    int64_t kernel_ns; /* of computing; -1 where there are no samples */
    Occurrences times;
    ThreadId thread; /* one of the process's; or NO_THREAD */
    WaitSiteId site;
    Code code;
} BlamePart;

typedef struct {
    CauseKind kind;
    const char *name; /* interned; with the kind, unique */
    int64_t ns;
    uint32_t id;          /* as in BlameStep; it survives sorting */
    GPtrArray *chain;     /* interned thread names, from the focus to the thread that waited */
    const char *function; /* that waited, where there are stacks; else NULL */
    GPtrArray *parts;     /* BlamePart, largest first */
} BlamedCause;

/* The waits on one resource that the path passed through. */
typedef struct {
    WaitSiteId site;
    int64_t ns;
    Occurrences times;
    uint32_t waiters;        /* distinct threads; of a lock, also those off the path */
    ThreadId waiter, holder; /* those with most of the time; the holder ended the waits */
    Code code, holder_code;
} BlamedWait;

/* The finest grain: time that nothing more tells apart. Computing is split by its samples. */
typedef struct {
    Cause cause;
    ThreadId thread;
    int64_t ns;
    uint64_t count;
    BlamedCause *total;
    BlamePart *part;
    BlamedWait *via; /* may be NULL */
    WaitSiteId via_site;
    StackId via_stack;
} BlameEntry;

/* Neighbouring steps of one thread, cause and site, joined. */
typedef struct {
    int64_t start, end;
    ThreadId thread;
    uint32_t cause;  /* BlamedCause.id */
    WaitSiteId site; /* this and the next are as in StepSite */
    bool passed_through;
    uint8_t sharing;   /* Sharing */
    bool is_set_aside; /* as in PathStep */
} BlameStep;

typedef struct {
    const WaitGraph *graph;
    int64_t elapsed;
    int64_t rule_ns[RULE_COUNT]; /* what rests on each rule */
    int64_t contested_ns;        /* of VMs' waits for requests: another vCPU had work */
    GPtrArray *notes;            /* char *: sentences on what limits this answer */

    /* These are complete once it is finished. */
    GPtrArray *causes;       /* BlamedCause, largest first */
    GPtrArray *causes_by_id; /* the same */
    GPtrArray *waits;        /* BlamedWait, largest first */
    GArray *entries;         /* BlameEntry */
    GArray *steps;           /* BlameStep, by start; NULL unless they were asked for */
    ThreadId stand_in;       /* as from path_stand_in() */
    int64_t stand_in_ns;

    struct BlameBuilder *builder;
} Blame;

typedef enum { WITHOUT_STEPS, WITH_STEPS } BlameDetail;

/* The blame of one path. */
Blame *blame_query(const WaitGraph *graph, const Query *query, BlameDetail detail);

/* To sum several paths, or steps found another way: feed the visitor, and then finish. */
Blame *blame_new(const WaitGraph *graph, BlameDetail detail);
PathVisitor blame_visitor(Blame *blame);
void blame_add_step(Blame *blame, const PathStep *step);
void blame_finish(Blame *blame);

/* It may outlive its graph, if only the causes' kinds, names and times are read. */
void blame_free(Blame *blame);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Blame, blame_free)

int64_t blame_kind_ns(const Blame *blame, CauseKind kind);
