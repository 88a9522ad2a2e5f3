/* window-queries TRACE WHO: prints the seconds that 10,000 blames of 1 ms each take. */
#include "base/units.h"
#include "cli/command.h"
#include "query/session.h"

#include <stdio.h>
#include <stdlib.h>

enum { QUERIES = 10000 };

int main(int argc, char **argv)
{
    g_autoptr(GError) error = NULL;
    g_autoptr(Model) model = model_new(WHOLE_TRACE);
    g_autoptr(Session) session = session_new(model, NULL);
    TraceOptions options = trace_options_default();
    g_autoptr(Focus) focus =
        argc == 3 && load_trace(model, argv[1], &options, &error)
            ? select_focus(model, session->vm_finder, argv[2], PREFER_THREADS, &error)
            : NULL;
    if (!focus) {
        fprintf(stderr, "%s\n", error ? error->message : "usage: window-queries TRACE WHO");
        return EXIT_FAILURE;
    }
    Query query = focus_query(focus);
    int64_t began = g_get_monotonic_time();
    for (int i = 0; i < QUERIES; i++) {
        query.span.start = focus->start + (focus->end - focus->start - MILLISECOND) / QUERIES * i;
        query.span.end = query.span.start + MILLISECOND;
        g_autoptr(Blame) blame = blame_query(session->graph, &query, WITHOUT_STEPS);
        g_assert(blame->elapsed == MILLISECOND);
    }
    printf("%f\n", to_seconds((g_get_monotonic_time() - began) * MICROSECOND));
    return EXIT_SUCCESS;
}
