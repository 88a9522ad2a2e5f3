#include "model/interrupt_log.h"

#include "base/intern.h"
#include "base/search.h"
#include "event/softirq.h"
#include "model/waker.h"

typedef struct {
    Span span;
    const char *name;
} Handler;

typedef struct {
    GArray *handlers; /* Handler, in order and apart */
    struct {
        int64_t since;
        const char *name; /* NULL if none is open */
        ThreadId thread;
    } open[IRQ_KIND_COUNT];
} CpuLog;

struct InterruptLog {
    GArray *cpus; /* CpuLog */
};

static const char *handler_name(const Event *event)
{
    if (event->irq.kind == IRQ_SOFT)
        return softirq_numbered(event->irq.number).name;
    if (event->irq.kind >= IRQ_HRTIMER)
        return event->irq.kind == IRQ_HRTIMER ? "hrtimer" : "timer";
    return event->irq.name ? event->irq.name : intern_printf("irq %d", event->irq.number);
}

static void add_handler(CpuLog *cpu, Handler handler)
{
    if (!cpu->handlers)
        cpu->handlers = g_array_new(false, false, sizeof(Handler));
    guint kept = cpu->handlers->len;
    while (kept && g_array_index(cpu->handlers, Handler, kept - 1).span.end > handler.span.start)
        kept--;
    g_array_set_size(cpu->handlers, kept);
    g_array_append_val(cpu->handlers, handler);
}

static void take_event(void *data, const ResolvedEvent *resolved)
{
    InterruptLog *log = data;
    const Event *event = resolved->event;
    if (event->cpu >= MAX_CPUS)
        return;
    if (event->cpu >= log->cpus->len)
        g_array_set_size(log->cpus, event->cpu + 1);
    CpuLog *cpu = &g_array_index(log->cpus, CpuLog, event->cpu);
    if (event->kind == EVENT_LOST) {
        memset(cpu->open, 0, sizeof cpu->open);
        return;
    }
    __auto_type open = &cpu->open[MIN(event->irq.kind, IRQ_TIMER)];
    if (event->kind == EVENT_IRQ_ENTRY) {
        open->since = resolved->time;
        open->thread = resolved->current;
        open->name = event->tid > 0 ? handler_name(event) : NULL;
        return;
    }
    if (open->name && open->thread == resolved->current && resolved->time > open->since)
        add_handler(cpu, (Handler){{open->since, resolved->time}, intern_string(open->name)});
    open->name = NULL;
}

static void clear_cpu(void *cpu)
{
    g_clear_pointer(&((CpuLog *)cpu)->handlers, g_array_unref);
}

InterruptLog *interrupt_log_new(Model *model)
{
    InterruptLog *log = g_new(InterruptLog, 1);
    log->cpus = g_array_new(false, true, sizeof(CpuLog));
    g_array_set_clear_func(log->cpus, clear_cpu);
    model_observe(model,
                  (Observer){.event = take_event,
                             .event_kinds = EVENT_BIT(EVENT_IRQ_ENTRY) | EVENT_BIT(EVENT_IRQ_EXIT) |
                                            EVENT_BIT(EVENT_LOST),
                             .data = log});
    return log;
}

void interrupt_log_free(InterruptLog *log)
{
    g_array_unref(log->cpus);
    g_free(log);
}

const char *interrupt_at(const InterruptLog *log, uint32_t cpu, int64_t time, Span *same)
{
    const GArray *all =
        cpu < log->cpus->len ? g_array_index(log->cpus, CpuLog, cpu).handlers : NULL;
    *same = (Span){0, INT64_MAX};
    if (!all)
        return NULL;
    const Handler *handlers = (const Handler *)all->data;
    uint32_t next = PARTITION_POINT(i, all->len, handlers[i].span.end <= time);
    if (next < all->len && handlers[next].span.start <= time) {
        *same = handlers[next].span;
        return handlers[next].name;
    }
    *same = (Span){next ? handlers[next - 1].span.end : 0,
                   next < all->len ? handlers[next].span.start : INT64_MAX};
    return NULL;
}
