#include "query/predict/cpu_contention.h"

#include "base/search.h"

/* A stretch in which no competing thread had the CPU, with running totals, so that a long wait
 * costs no more to look up than a short one. */
typedef struct {
    int64_t end;
    Held total;
} Hold;

typedef struct {
    GArray *holds;  /* the first has no length */
    double factor;  /* of the last */
    uint32_t found; /* where the last search ended, and the next is likely to begin */
} Cpu;

struct CpuContention {
    Cpu *cpus;
    uint32_t count;
    double unnamed; /* the factor on a wait for a CPU that the trace does not name */
};

static void add_hold(Cpu *cpu, Span span, double factor)
{
    if (span.end <= span.start)
        return;
    Hold *last = &g_array_index(cpu->holds, Hold, cpu->holds->len - 1);
    Hold hold = {span.end,
                 {last->total.recorded + (span.end - span.start),
                  last->total.scaled + (span.end - span.start) * factor}};
    if (last->end == span.start && factor == cpu->factor)
        *last = hold;
    else
        g_array_append_val(cpu->holds, hold);
    cpu->factor = factor;
}

static Cpu read_cpu(const Dependencies *deps, uint32_t number, uint32_t *near,
                    const Change *changes, size_t count)
{
    Cpu cpu = {g_array_new(false, true, sizeof(Hold)), .factor = -1};
    g_array_set_size(cpu.holds, 1);
    for (int64_t time = deps->query.span.start; time < deps->query.span.end;) {
        Span held;
        Cause holder = graph_cpu_holder(deps->graph, number, time, &held, near);
        Span span = {time, MIN(held.end, deps->query.span.end)};
        if (holder.thread == NO_THREAD || !replay_competes(deps->by_id[holder.thread]))
            add_hold(&cpu, span, change_factor(changes, count, &holder));
        time = span.end;
    }
    return cpu;
}

CpuContention *cpu_contention_new(const Dependencies *deps, const Change *changes, size_t count)
{
    CpuContention *contention = g_new(CpuContention, 1);
    uint32_t cpus = model_trace(deps->model)->cpus;
    g_autofree uint32_t *near = g_new0(uint32_t, cpus);
    Span always;
    Cause unnamed = graph_cpu_holder(deps->graph, NO_CPU, 0, &always, NULL);
    *contention = (CpuContention){g_new(Cpu, cpus), cpus, change_factor(changes, count, &unnamed)};
    for (uint32_t cpu = 0; cpu < cpus; cpu++)
        contention->cpus[cpu] = read_cpu(deps, cpu, near, changes, count);
    return contention;
}

void cpu_contention_free(CpuContention *contention)
{
    for (uint32_t cpu = 0; cpu < contention->count; cpu++)
        g_array_unref(contention->cpus[cpu].holds);
    g_free(contention->cpus);
    g_free(contention);
}

/* The last hold that ends by `time`. */
static const Hold *hold_before(Cpu *cpu, int64_t time)
{
    const Hold *all = (const Hold *)cpu->holds->data;
    cpu->found =
        PARTITION_POINT_NEAR(i, cpu->holds->len, cpu->found, i == 0 || all[i].end <= time) - 1;
    return &all[cpu->found];
}

static Held held_until(const Hold *before, const Hold *end, int64_t time)
{
    Held held = before->total;
    if (before + 1 == end)
        return held;
    const Hold *next = before + 1;
    double length = next->total.recorded - held.recorded;
    double part = length - (next->end - time);
    if (part > 0) {
        held.recorded += part;
        held.scaled += (next->total.scaled - held.scaled) / length * part;
    }
    return held;
}

Held cpu_contention_within(CpuContention *contention, uint32_t number, Span span)
{
    if (number >= contention->count)
        return (Held){span.end - span.start, (span.end - span.start) * contention->unnamed};
    Cpu *cpu = &contention->cpus[number];
    const Hold *end = (const Hold *)cpu->holds->data + cpu->holds->len;
    Held from = held_until(hold_before(cpu, span.start), end, span.start);
    Held to = held_until(hold_before(cpu, span.end), end, span.end);
    return (Held){to.recorded - from.recorded, MAX(to.scaled - from.scaled, 0)};
}
