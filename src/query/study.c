#include "query/study.h"

#include "query/path.h"
#include "query/replay.h"

enum { PLACEHOLDER_SHARE = 20 };

Study *study_new(Model *model)
{
    Study *study = g_new(Study, 1);
    study->model = model;
    study->history = history_new(model);
    study->vms = vm_study_new(model, study->history);
    return study;
}

void study_free(Study *study)
{
    vm_study_free(study->vms);
    history_free(study->history);
    g_free(study);
}

static int64_t active_ns(const Model *model, const Focus *focus)
{
    int64_t ns = 0;
    for (guint i = 0; i < focus->threads->len; i++) {
        const Thread *thread = model_thread(model, g_array_index(focus->threads, ThreadId, i));
        ns += MIN(thread_active_ns(thread), MAX_TIME - ns);
    }
    return ns;
}

/* The command may be the VM itself, or a `sleep 10` that only sets the recording's length. */
static bool is_about_vms(const Model *model, const Focus *command, const Focus *vms)
{
    for (guint i = 0; i < vms->threads->len; i++) {
        if (focus_contains(command, g_array_index(vms->threads, ThreadId, i)))
            return true;
    }
    int64_t active = active_ns(model, command);
    return !model_trace(model)->scoped && active < active_ns(model, vms) &&
           active < (command->end - command->start) / PLACEHOLDER_SHARE;
}

Focus *study_focus(const Study *study, const char *who, GError **error)
{
    g_autoptr(Focus) vms = vm_focus(study->vms, who);
    if (who)
        return vms ? g_steal_pointer(&vms) : focus_named(study->model, who, error);
    g_autoptr(Focus) command = focus_recorded_command(study->model);
    if (vms && (!command || is_about_vms(study->model, command, vms)))
        return g_steal_pointer(&vms);
    if (!command) {
        g_autofree char *candidates = focus_candidates(study->model);
        g_set_error(error, WHYWAIT_ERROR, ERROR_FAILED,
                    "the trace shows no recorded command and no VM: say whose time to explain with "
                    "--focus and a name, pid or tid\nthe busiest candidates: %s",
                    *candidates ? candidates : "none");
    }
    return g_steal_pointer(&command);
}

Diagnosis *study_diagnose(const Study *study, const Focus *focus, const PathVisitor *visitor)
{
    return focus->is_vm ? vm_diagnose(study->vms, focus, visitor)
                        : path_diagnose(study->model, study->history, focus, visitor);
}

Prediction study_predict(const Study *study, const Focus *focus, const Change *changes,
                         size_t count)
{
    return focus->is_vm ? vm_predict(study->vms, focus, changes, count)
                        : replay_predict(study->model, study->history, focus, changes, count);
}
