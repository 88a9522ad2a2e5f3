#include "query/session.h"

#include "query/requests/tail.h"
#include "query/vm/vm_blame.h"

Session *session_new(Model *model, const char *vcpu_pattern)
{
    Session *session = g_new(Session, 1);
    session->model = model;
    session->graph = graph_new(model, vcpu_pattern);
    session->history = graph_history(session->graph);
    session->vm_finder = graph_vm_finder(session->graph);
    session->requests = request_log_new(model);
    return session;
}

void session_close(Session *session)
{
    request_log_free(session->requests);
    graph_free(session->graph);
    g_free(session);
}

Focus *session_focus(const Session *session, const char *who, GError **error)
{
    return who ? select_focus(session->model, session->vm_finder, who, PREFER_VMS, error)
               : select_default_focus(session->graph, session->vm_finder, error);
}

RequestSet *session_requests(const Session *session, const Focus *focus, GError **error)
{
    g_autoptr(Focus) recorded = focus ? NULL : session_focus(session, NULL, NULL);
    return requests_to_explain(session->graph, session->requests, focus, recorded, error);
}

Blame *session_blame(const Session *session, const Focus *focus, BlameDetail detail)
{
    if (focus->extent == EXTENT_SLOW_REQUESTS) {
        g_autoptr(RequestSet) all = session_requests(session, focus, NULL);
        return slow_requests_blame(session->graph, all, focus->slower_than);
    }
    g_autoptr(RequestSet) requests = server_requests(session->graph, session->requests, focus);
    if (requests)
        return server_blame(requests, focus, detail);
    Query query = focus_query(focus);
    return focus->is_vm ? vm_blame(session->graph, focus, detail)
                        : blame_query(session->graph, &query, detail);
}

Prediction session_predict(const Session *session, const Focus *focus, Predictor *predictor,
                           const Change *changes, size_t count)
{
    if (!focus->is_vm)
        return predict(predictor, changes, count);
    Prediction prediction;
    vm_predict(session->graph, focus, changes, count, 1, &prediction);
    return prediction;
}
