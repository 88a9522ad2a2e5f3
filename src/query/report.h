/* The answer to "why did this take so long?", ready to be written. */
#pragma once

#include "query/study.h"

/* Events that would sharpen the answer. */
typedef struct {
    const char *events; /* for `trace-cmd record` and `perf record` */
    const char *gain;
} Advice;

typedef struct {
    const Study *study;
    const Focus *focus;
    Diagnosis *diagnosis;

    /* What to look at first: the largest cause, unless many small holders of a CPU add up to more.
     * NULL if no time passed. */
    const Cause *lead;
    int64_t lead_ns; /* for CAUSE_RUNQUEUE, of all its holders */
    bool has_remedy; /* the lead is something that can be fixed */
    Change remedy;
    Prediction with_remedy;

    GArray *changes; /* Change: what the user asked about; may be empty */
    Prediction with_changes;

    uint32_t vm_count;     /* in the focus */
    RunningSplit *running; /* for VMs with kvm_entry and kvm_exit; else NULL */
    GArray *advice;        /* Advice */
} Report;

/* `study` and `focus` outlive it. `visitor` may be NULL. */
Report *report_new(const Study *study, const Focus *focus, const PathVisitor *visitor);
void report_free(Report *report);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Report, report_free)

/* Checks the form of CAUSE=FACTOR, which needs no trace. */
bool what_if_check(const char *text, GError **error);
/* Predicts for all of `what_ifs` at once. An unknown cause is an error that lists the near ones. */
bool report_predict(Report *report, char *const *what_ifs, GError **error);
