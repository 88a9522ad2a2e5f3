/* Where a focus's elapsed time went: causes that sum to it exactly. */
#pragma once

#include "query/focus.h"

typedef enum {
    CAUSE_CPU,      /* the thread `name` was computing */
    CAUSE_RUNQUEUE, /* `name` held the CPU */
    CAUSE_DISK,
    CAUSE_NETWORK,
    CAUSE_TIMER,
    CAUSE_INTERRUPT,
    CAUSE_DEVICE, /* a VM's device thread */
    CAUSE_UNKNOWN,
    CAUSE_KIND_COUNT,
} CauseKind;

typedef struct {
    CauseKind kind;
    const char *name; /* interned; in angle brackets if it is nothing's doing: "<guest idle>" */
    int64_t ns;
    uint32_t id;          /* as in PathStep; it survives sorting */
    GPtrArray *chain;     /* interned thread names, from the focus to the thread that waited */
    const char *function; /* that waited, where there are stacks; else NULL */
} Cause;

/* A stretch of the path: `thread` was running, or waiting for the cause itself. */
typedef struct {
    int64_t start, end;
    ThreadId thread;
    uint32_t cause; /* Cause.id */
} PathStep;

/* Gets steps that tile the focus's time, in any order. */
typedef struct {
    void (*step)(void *data, const PathStep *step);
    void *data;
} PathVisitor;

typedef struct {
    int64_t elapsed;
    GPtrArray *causes; /* Cause, largest first once finished */
    GPtrArray *notes;  /* char *: sentences on what limits this answer */
    struct DiagnosisBuilder *builder;
} Diagnosis;

const char *cause_kind_name(CauseKind kind);
int64_t diagnosis_kind_ns(const Diagnosis *diagnosis, CauseKind kind);
void diagnosis_free(Diagnosis *diagnosis);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Diagnosis, diagnosis_free)

/* Building one. `visitor` may be NULL. */
Diagnosis *diagnosis_new(const PathVisitor *visitor);
/* Adds a step. Of the cause's chain, which starts empty, and its function the caller takes care. */
Cause *diagnosis_charge(Diagnosis *diagnosis, CauseKind kind, const char *name, ThreadId thread,
                        Span span);
void diagnosis_finish(Diagnosis *diagnosis);
