#include "analysis/replay/cpus.h"

/* A bystander's turn, with running totals so that a long wait costs no more than a short one. */
typedef struct {
    int64_t end;
    Held total;
} Hold;

struct Bystanders {
    GPtrArray *cpus; /* GArray of Hold, which starts with one of no length */
    uint32_t *found; /* by CPU: where the last search ended, and the next is likely to */
};

static void note_latency(const Cast *cast, Role *role, const Turn *turn, int64_t idle_since)
{
    if (turn->index == 0 || turn->start > role_span(role).end)
        return;
    Interval queue = history_interval(cast->history, turn->thread, turn->index - 1);
    if (queue.state == STATE_RUNNABLE)
        role->wake_latency += turn->start - MAX(queue.start, idle_since);
}

static void add_hold(GArray *holds, const Turn *turn, double factor)
{
    Held total = g_array_index(holds, Hold, holds->len - 1).total;
    total.recorded += turn->end - turn->start;
    total.scaled += (turn->end - turn->start) * factor;
    g_array_append_val(holds, ((Hold){turn->end, total}));
}

static GArray *read_cpu(Cast *cast, uint32_t cpu, const Change *changes, size_t count)
{
    GArray *holds = g_array_new(false, true, sizeof(Hold));
    g_array_set_size(holds, 1);
    int64_t idle_since = cast->focus->start;
    uint32_t turns = history_turn_count(cast->history, cpu);
    for (uint32_t i = history_find_turn(cast->history, cpu, idle_since); i < turns; i++) {
        Turn turn = history_turn(cast->history, cpu, i);
        if (turn.start >= cast->focus->end)
            break;
        Role *role = cast->role_of[turn.thread];
        if (!role_competes(role)) {
            const char *name = thread_name_at(model_thread(cast->model, turn.thread), turn.start);
            add_hold(holds, &turn, change_factor(changes, count, CAUSE_RUNQUEUE, name));
        } else if (turn.start > idle_since) {
            note_latency(cast, role, &turn, idle_since);
        }
        idle_since = turn.end;
    }
    return holds;
}

Bystanders *bystanders_new(Cast *cast, const Change *changes, size_t count)
{
    Bystanders *bystanders = g_new(Bystanders, 1);
    bystanders->cpus = g_ptr_array_new_with_free_func((GDestroyNotify)g_array_unref);
    bystanders->found = g_new0(uint32_t, model_trace(cast->model)->cpus);
    for (uint32_t cpu = 0; cpu < model_trace(cast->model)->cpus; cpu++)
        g_ptr_array_add(bystanders->cpus, read_cpu(cast, cpu, changes, count));
    return bystanders;
}

void bystanders_free(Bystanders *bystanders)
{
    g_ptr_array_unref(bystanders->cpus);
    g_free(bystanders->found);
    g_free(bystanders);
}

/* The last hold that ends by `time`, from `low` on. */
static const Hold *hold_before(const Hold *low, const Hold *end, int64_t time)
{
    if (low + 1 == end || low[1].end > time)
        return low;
    for (size_t left = end - low; left > 1; left -= left / 2)
        low += low[left / 2].end <= time ? left / 2 : 0;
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
        held.scaled += (next->total.scaled - held.scaled) * part / length;
    }
    return held;
}

Held bystanders_held(Bystanders *bystanders, uint32_t cpu, Span span)
{
    if (cpu >= bystanders->cpus->len)
        return (Held){0};
    const GArray *holds = bystanders->cpus->pdata[cpu];
    const Hold *all = (const Hold *)holds->data;
    const Hold *end = all + holds->len;
    const Hold *first = all + bystanders->found[cpu];
    first = hold_before(first->end <= span.start ? first : all, end, span.start);
    bystanders->found[cpu] = first - all;
    Held from = held_until(first, end, span.start);
    Held to = held_until(hold_before(first, end, span.end), end, span.end);
    return (Held){to.recorded - from.recorded, MAX(to.scaled - from.scaled, 0)};
}
