/* Everything that causes are worked out from. The report, the timeline, diff, the exports and
 * `flame --critical` all ask here, so that they agree. */
#pragma once

#include "query/vm/vm_study.h"

typedef struct {
    Model *model;
    History *history;
    VmStudy *vms;
} Study;

/* Observes `model`. It can be queried once the model is finished. */
Study *study_new(Model *model);
void study_free(Study *study);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Study, study_free)

/* With no `who`: the recorded command, else the VMs, else an error that lists candidates. */
Focus *study_focus(const Study *study, const char *who, GError **error);
/* `visitor` may be NULL. */
Diagnosis *study_diagnose(const Study *study, const Focus *focus, const PathVisitor *visitor);
Prediction study_predict(const Study *study, const Focus *focus, const Change *changes,
                         size_t count);
