#include "query/session.h"

#include "query/vm/vm_blame.h"

Session *session_new(Model *model, const char *vcpu_pattern)
{
    Session *session = g_new(Session, 1);
    session->model = model;
    session->graph = graph_new(model, vcpu_pattern);
    session->history = graph_history(session->graph);
    session->vm_finder = graph_vm_finder(session->graph);
    return session;
}

void session_close(Session *session)
{
    graph_free(session->graph);
    g_free(session);
}

Focus *session_focus(const Session *session, const char *who, GError **error)
{
    return who ? select_focus(session->model, session->vm_finder, who, PREFER_VMS, error)
               : select_default_focus(session->graph, session->vm_finder, error);
}

Blame *session_blame(const Session *session, const Focus *focus, BlameDetail detail)
{
    Query query = focus_query(focus);
    return focus->is_vm ? vm_blame(session->graph, focus, detail)
                        : blame_query(session->graph, &query, detail);
}

Prediction session_predict(const Session *session, const Focus *focus, Predictor *predictor,
                           const Change *changes, size_t count)
{
    return focus->is_vm ? vm_predict(session->graph, focus, changes, count)
                        : predict(predictor, changes, count);
}
