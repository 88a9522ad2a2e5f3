#include "query/profile/stolen.h"

#include "base/intern.h"

static void tally_run(Tally *tally, const WaitGraph *graph, const Interval *run, uint32_t index)
{
    for (int64_t time = run->start; time < run->end;) {
        Stretch stretch = graph_stretch(graph, run->thread, index, time, NULL);
        Span span = {time, MIN(stretch.span.end, run->end)};
        Interval stolen = {span.start, span.end, .thread = run->thread, .state = STATE_PREEMPTED};
        if (stretch.cause.rule == RULE_GUEST_WAITS)
            tally_interval(tally, &stolen, span, intern_string("[stolen by the host]"));
        else
            tally_interval(tally, run, span, NULL);
        time = span.end;
    }
}

void tally_with_stolen_time(Tally *tally, const WaitGraph *graph)
{
    const History *history = graph_history(graph);
    for (ThreadId id = 0; id < model_thread_count(graph_model(graph)); id++) {
        for (uint32_t i = 0; i < history_count(history, id); i++) {
            Interval interval = history_interval(history, id, i);
            if (interval.state == STATE_RUNNING)
                tally_run(tally, graph, &interval, i);
            else
                tally_interval(tally, &interval, (Span){interval.start, interval.end}, NULL);
        }
    }
}
