/* One trace, ready for questions. The report, the timeline, diff, the exports and `flame
 * --critical` all ask here, so that they agree. */
#pragma once

#include "query/blame.h"
#include "query/predict/predict.h"
#include "query/requests/server.h"
#include "query/select.h"

typedef struct {
    Model *model;
    WaitGraph *graph;
    const History *history;
    VmFinder *vm_finder;
    RequestLog *requests;
} Session;

/* Observes `model`. It can be queried once the model is finished. `vcpu_pattern`, which may be
 * NULL, is as for vm_finder_new(). */
Session *session_new(Model *model, const char *vcpu_pattern);
void session_close(Session *session);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Session, session_close)

/* With no `who`: the recorded command, else the VMs, else an error that lists candidates. */
Focus *session_focus(const Session *session, const char *who, GError **error);
/* As requests_to_explain(). `focus` may be NULL. */
RequestSet *session_requests(const Session *session, const Focus *focus, GError **error);
/* A server's is that of its requests, with idleness between them. */
Blame *session_blame(const Session *session, const Focus *focus, BlameDetail detail);
/* `predictor` is one for the focus's query. */
Prediction session_predict(const Session *session, const Focus *focus, Predictor *predictor,
                           const Change *changes, size_t count);
