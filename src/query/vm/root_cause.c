#include "query/vm/root_cause.h"

#include "base/intern.h"
#include "query/vm/metrics.h"
#include "query/vm/phases.h"

typedef struct {
    const char *name;
    Span span;
} NamedSpan;

/* A name that is no thread's, such as a disk's, is put in angle brackets. */
static const char *label_of(Cause cause)
{
    if (cause.kind == CAUSE_RUNQUEUE || cause.kind == CAUSE_DEVICE ||
        cause.rule == RULE_VM_REPLIES || (is_label(cause.name) && cause.kind != CAUSE_DISK))
        return cause.name;
    return intern_printf("<host %s %s>", cause_kind_name(cause.kind), cause.name);
}

/* A neighbour holds the CPU all the same when the vCPU only wants it for a tick during a wait. */
static int64_t tally_holder_in_wait(GHashTable *tally, const Phase *phase, int64_t time,
                                    const Cause *waited_for)
{
    Span held;
    ThreadId id = graph_cpu_holder(phase->graph, phase->interval.cpu, time, &held, NULL).thread;
    int64_t end = MIN(held.end, phase->end);
    const char *holder = id == NO_THREAD ? NULL : model_thread(graph_model(phase->graph), id)->name;
    if (holder && id != phase->vcpu->thread && holder != waited_for->name)
        tally_add(tally, holder, end - time);
    return end;
}

static void note_wait(GArray *waits, const char *name, Span span)
{
    NamedSpan *last = waits->len ? &g_array_index(waits, NamedSpan, waits->len - 1) : NULL;
    if (last && last->name == name && last->span.end == span.start) {
        last->span.end = span.end;
    } else {
        NamedSpan wait = {name, span};
        g_array_append_val(waits, wait);
    }
}

static void tally_vcpu(const WaitGraph *graph, ThreadId vcpu, GHashTable *tally, GArray *waits)
{
    Phase phase = phase_before_start(graph, vcpu);
    const Thread *thread = model_thread(graph_model(graph), vcpu);
    for (int64_t time = thread->start, end; time < thread->end; time = end) {
        phase_advance(&phase, time);
        end = MIN(phase.end, thread->end);
        if (phase.interval.state == STATE_RUNNING && !phase.wait && !phase.halt)
            continue;
        Cause cause = phase_cause(&phase, time, WITH_HOLDERS, &end);
        if (phase.rank == RANK_WAITING && state_wants_cpu(phase.interval.state))
            end = tally_holder_in_wait(tally, &phase, time, &cause);
        if (phase.rank == RANK_WAITING)
            note_wait(waits, label_of(cause), (Span){time, end});
        else if (phase.rank != RANK_ABSENT)
            tally_add(tally, label_of(cause), end - time);
    }
}

static int by_start(const void *left, const void *right)
{
    const NamedSpan *a = left, *b = right;
    return (a->span.start > b->span.start) - (a->span.start < b->span.start);
}

static void tally_once(GHashTable *tally, GArray *waits)
{
    g_autoptr(GHashTable) latest = g_hash_table_new(NULL, NULL); /* name -> NamedSpan */
    g_array_sort(waits, by_start);
    for (guint i = 0; i < waits->len; i++) {
        NamedSpan *wait = &g_array_index(waits, NamedSpan, i);
        const NamedSpan *before = g_hash_table_lookup(latest, wait->name);
        int64_t start = before ? MAX(wait->span.start, before->span.end) : wait->span.start;
        if (wait->span.end > start) {
            tally_add(tally, wait->name, wait->span.end - start);
            g_hash_table_insert(latest, (void *)wait->name, wait);
        }
    }
}

GHashTable *tally_root_causes(const WaitGraph *graph, const Vm *vm)
{
    GHashTable *tally = tally_new();
    g_autoptr(GArray) waits = g_array_new(false, false, sizeof(NamedSpan));
    for (guint i = 0; i < vm->vcpus->len; i++)
        tally_vcpu(graph, vm_vcpu(vm, i), tally, waits);
    tally_once(tally, waits);
    return tally;
}
