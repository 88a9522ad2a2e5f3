#include "query/replay/cpus.h"

#include "base/intern.h"
#include "query/wait_cause.h"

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

struct Bystanders {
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

static Cpu read_cpu(const Cast *cast, uint32_t number, const Change *changes, size_t count)
{
    Cpu cpu = {g_array_new(false, true, sizeof(Hold)), .factor = -1};
    g_array_set_size(cpu.holds, 1);
    const char *nobody = name_between_turns(model_trace(cast->model));
    double idle = change_factor(changes, count, CAUSE_RUNQUEUE, nobody);
    int64_t reached = cast->focus->start;
    uint32_t turns = history_turn_count(cast->history, number);
    for (uint32_t i = history_find_turn(cast->history, number, reached); i < turns; i++) {
        Turn turn = history_turn(cast->history, number, i);
        if (turn.start >= cast->focus->end)
            break;
        add_hold(&cpu, (Span){reached, turn.start}, idle);
        if (!role_competes(cast->role_of[turn.thread])) {
            const char *name = thread_name_at(model_thread(cast->model, turn.thread), turn.start);
            add_hold(&cpu, (Span){turn.start, turn.end},
                     change_factor(changes, count, CAUSE_RUNQUEUE, name));
        }
        reached = turn.end;
    }
    add_hold(&cpu, (Span){reached, cast->focus->end}, idle);
    return cpu;
}

Bystanders *bystanders_new(const Cast *cast, const Change *changes, size_t count)
{
    Bystanders *bystanders = g_new(Bystanders, 1);
    uint32_t cpus = model_trace(cast->model)->cpus;
    *bystanders =
        (Bystanders){g_new(Cpu, cpus), cpus,
                     change_factor(changes, count, CAUSE_RUNQUEUE, intern_string("<unnamed>"))};
    for (uint32_t cpu = 0; cpu < cpus; cpu++)
        bystanders->cpus[cpu] = read_cpu(cast, cpu, changes, count);
    return bystanders;
}

void bystanders_free(Bystanders *bystanders)
{
    for (uint32_t cpu = 0; cpu < bystanders->count; cpu++)
        g_array_unref(bystanders->cpus[cpu].holds);
    g_free(bystanders->cpus);
    g_free(bystanders);
}

/* The last hold that ends by `time`, looked for in growing strides from `low`. */
static const Hold *hold_before(const Hold *low, const Hold *end, int64_t time)
{
    ptrdiff_t stride = 1;
    for (; stride < end - low && low[stride].end <= time; stride *= 2)
        low += stride;
    while (stride /= 2)
        low += stride < end - low && low[stride].end <= time ? stride : 0;
    return low;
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

Held bystanders_held(Bystanders *bystanders, uint32_t number, Span span)
{
    if (number >= bystanders->count)
        return (Held){span.end - span.start, (span.end - span.start) * bystanders->unnamed};
    Cpu *cpu = &bystanders->cpus[number];
    const Hold *all = (const Hold *)cpu->holds->data;
    const Hold *end = all + cpu->holds->len;
    const Hold *first = all[cpu->found].end <= span.start ? all + cpu->found : all;
    first = hold_before(first, end, span.start);
    cpu->found = first - all;
    Held from = held_until(first, end, span.start);
    Held to = held_until(hold_before(first, end, span.end), end, span.end);
    return (Held){to.recorded - from.recorded, MAX(to.scaled - from.scaled, 0)};
}
