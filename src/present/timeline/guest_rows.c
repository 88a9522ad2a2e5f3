#include "present/timeline/guest_rows.h"

#include "base/intern.h"
#include "present/timeline/span_lanes.h"

const char *cpu_name(const Trace *trace, uint32_t cpu)
{
    for (guint i = trace->guests->len; i--;) {
        const Guest *guest = &g_array_index(trace->guests, Guest, i);
        if (cpu >= guest->first_cpu)
            return intern_printf("%s CPU %u", guest->vm, cpu - guest->first_cpu);
    }
    return intern_printf("CPU %u", cpu);
}

static Item host_wait(const WaitGraph *graph, const Stretch *stretch)
{
    bool stolen = !state_is_wait(stretch->state);
    const char *host = model_thread(graph_model(graph), stretch->waker)->name;
    return (Item){stretch->span.start, stretch->span.end,
                  .attributes = {.source = stolen
                                               ? intern_printf("stolen: %s was not running", host)
                                               : intern_printf("waiting for %s", host),
                                 .key = stolen ? SPAN_STOLEN : SPAN_PLAIN,
                                 .other = stretch->waker,
                                 .cpu = NO_CPU}};
}

GArray *host_waits(const WaitGraph *graph, ThreadId thread)
{
    GArray *items = g_array_new(false, false, sizeof(Item));
    for (uint32_t i = 0; i < history_count(graph_history(graph), thread); i++) {
        Interval interval = graph_interval(graph, thread, i);
        for (int64_t time = interval.start; time < interval.end;) {
            Stretch stretch = graph_stretch(graph, thread, i, time, NULL);
            stretch.span = (Span){time, MIN(stretch.span.end, interval.end)};
            if (stretch.cause.rule == RULE_GUEST_WAITS && stretch.waker != NO_THREAD)
                g_array_append_vals(items, (Item[]){host_wait(graph, &stretch)}, 1);
            time = stretch.span.end;
        }
    }
    return items;
}
