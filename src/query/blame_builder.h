/* What a Blame keeps while it takes steps. A step costs one look-up, of its tally; all else is
 * worked out from the tallies at the end. */
#pragma once

#include "base/histogram.h"
#include "base/keyed_array.h"
#include "query/blame.h"

typedef struct {
    const char *name, *thread_name;
    ThreadId thread;
    int32_t pid; /* of the cause's thread */
    WaitSiteId site, via_site;
    StackId stack, via_stack;
    uint32_t kind, rule;
} TallyKey;

typedef struct {
    BlameEntry entry;
    uint32_t series;  /* index into BlameBuilder.series */
    uint32_t samples; /* that fell in it */
    int64_t longest;
    Chain chain;                       /* of its longest step */
    int64_t occurrence, occurrence_ns; /* the open one, where its steps name theirs */
} StepTally;

typedef struct {
    uint32_t tally;
    StackId stack;
    uint64_t site;
} SampleKey;

/* What makes two stretches the same part of a cause. */
typedef struct {
    const char *resource, *function;
    uint32_t cause, line;
    int32_t pid;
    uint32_t wait_kind;
} PartKey;

typedef struct {
    BlamedWait *wait;
    Histogram lengths;
} WaitTally;

/* A thread's or a stack's share of a BlamedWait. */
typedef enum {
    SHARE_WAITER,
    SHARE_HOLDER,
    SHARE_CODE,    /* the waiter's stack */
    SHARE_RELEASE, /* the holder's, as it ended the wait */
    SHARE_HELD_IN, /* the holder's, meanwhile */
    SHARE_KIND_COUNT,
} ShareKind;

typedef struct {
    uint32_t wait, kind;
    uint64_t who;
} ShareKey;

struct BlameBuilder {
    CodeFinder *codes;
    RecordSet causes;       /* by BlamedCause.id */
    KeyedArray tallies;     /* TallyKey -> StepTally */
    KeyedArray samples;     /* SampleKey -> uint32_t */
    KeyedArray series;      /* PartKey -> Histogram: the lengths of a part's occurrences */
    KeyedArray waits;       /* by resource or code -> WaitTally */
    KeyedArray wait_shares; /* ShareKey -> int64_t */

    /* The occurrence that the next step may continue. */
    Span open;
    uint32_t open_series;
    ThreadId open_thread;
};

PartKey part_key(const Blame *blame, const BlameEntry *entry);
/* The index of the BlamedWait for such waits. */
uint32_t wait_index(Blame *blame, WaitSiteId site, StackId stack);
void add_wait_share(Blame *blame, uint32_t wait, ShareKind kind, uint32_t who, int64_t ns);
void close_occurrences(struct BlameBuilder *builder);
void blame_builder_free(struct BlameBuilder *builder);
