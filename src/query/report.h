/* The answer to "why did this take so long?", ready to be written. */
#pragma once

#include "query/advice.h"
#include "query/finding.h"
#include "query/requests/tail.h"
#include "query/session.h"
#include "query/vm/vm_report.h"
#include "query/what_if.h"

typedef struct {
    const Change *change;
    Finding finding;
    Prediction prediction;
} Remedy;

/* How many CPUs the focus kept busy while the lead was computing, of how many it could use. */
typedef struct {
    double used;
    uint32_t available;
} CpuUse;

typedef struct {
    const Session *session;
    const Focus *focus;
    Blame *blame;

    /* What to look at first: what is most worth changing, unless more than that is unknown or
     * nobody's fault. Its cause is NULL if no time passed. */
    Finding lead;
    const Remedy *remedy; /* for the lead; NULL if that cannot be fixed */
    GArray *remedies;     /* Remedy, the largest saving first */
    CpuUse cpu_use;

    GArray *changes; /* Change: what the user asked about; may be empty */
    Prediction with_changes;

    /* NULL unless the focus is a server. Then these are the answer, and there are no remedies. */
    RequestSet *requests;
    Tails *tails;

    VmReport *vm;   /* NULL unless the focus is VMs */
    GArray *advice; /* Advice */

    GArray *candidates; /* Change */
    Predictor *predictor;
} Report;

/* `session` and `focus` outlive it. */
Report *report_new(const Session *session, const Focus *focus, BlameDetail detail);
void report_free(Report *report);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Report, report_free)

/* Predicts for all of `what_ifs`, each a CAUSE=FACTOR, at once. */
bool report_predict(Report *report, char *const *what_ifs, GError **error);
