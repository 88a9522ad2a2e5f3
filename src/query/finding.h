/* What the time that one change covers has in common: enough to describe it in a sentence. */
#pragma once

#include "query/blame.h"
#include "query/change.h"

#define PAGE_FAULTS "page faults"

typedef struct {
    int64_t ns;
    const BlamedCause *cause; /* the largest in it; NULL if it covers nothing */
    int64_t cause_ns;
    RuleId guess; /* the guess that most of it rests on, */
    int64_t guessed_ns;
    const BlamedWait *via; /* the wait that most of it was reached through; or NULL */
    int64_t via_ns;

    /* The resources with most of it, whatever its kind; or 0. */
    WaitSiteId site, second_site;
    int64_t site_ns;
    uint32_t files;     /* how many it is spread over, */
    const char *folder; /* and the deepest folder that has most of it; interned, or NULL */
    /* The system call with most of it, or PAGE_FAULTS; interned, or NULL. */
    const char *call;
    int64_t call_ns;
    WaitKind call_kind;
    ThreadId waiter; /* the thread on the path for most of it */

    /* The rest is about its time of the largest cause's kind. */
    int64_t kind_ns;
    int64_t kernel_ns;
    int64_t unanswered_ns; /* in waits on a connection that timed out */
    const BlamePart *part; /* the largest */
    uint64_t count;        /* of the stretches in the same place as that part, */
    int64_t counted_ns;    /* which took this long in all */
    ThreadId thread;       /* of the command with most of it, */
    int64_t command_ns;
    uint32_t processes; /* out of so many */
    struct {
        uint32_t count;
        int64_t ns;
        const char *name; /* of those with most of it */
        int64_t name_ns;
    } brief; /* the processes that did little more than start */
    /* Where most of it waited; for computing, the deepest function that has most of it. */
    Code code;
    int64_t code_ns;
} Finding;

/* The time in a finished blame that the change covers. */
int64_t change_blamed_ns(const Blame *blame, const Change *change);
/* `blame` is finished, and outlives it. */
Finding finding_of(const Blame *blame, const Change *change);
/* That of one of its causes. */
Finding finding_of_cause(const Blame *blame, const BlamedCause *cause);
/* Whether it is the computing of many processes, each of which does little more than start. */
bool is_short_processes(const Finding *finding);
