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
    if (cause.kind == CAUSE_RUNQUEUE || cause.name[0] == '<')
        return cause.name;
    return intern_printf("<host %s %s>", cause_kind_name(cause.kind), cause.name);
}

/* A neighbour holds the CPU all the same when the vCPU only wants it for a tick during a wait. */
static int64_t tally_holder_in_wait(GHashTable *tally, PhaseCursor *cursor, int64_t time,
                                    const Phase *waiting)
{
    ThreadId holder;
    Phase held = holder_at(cursor, time, &holder);
    int64_t end = MIN(held.end, waiting->end);
    if (holder != NO_THREAD && held.cause.name != waiting->cause.name)
        tally_add(tally, held.cause.name, end - time);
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

static void tally_vcpu(const WaitGraph *graph, const VmWaits *vm_waits, ThreadId vcpu,
                       GHashTable *tally, GArray *waits)
{
    PhaseNames names = phase_names();
    PhaseCursor cursor = phase_cursor(graph, vm_waits, vcpu, &names);
    const Thread *thread = model_thread(vm_waits->model, vcpu);
    for (int64_t time = thread->start; time < thread->end;) {
        Phase phase = phase_at(&cursor, time);
        if (phase.rank == RANK_WAITING) {
            if (state_wants_cpu(cursor.interval.state))
                phase.end = tally_holder_in_wait(tally, &cursor, time, &phase);
            note_wait(waits, phase.cause.name, (Span){time, phase.end});
        } else if (phase.cause.kind != CAUSE_CPU && phase.rank != RANK_ABSENT) {
            tally_add(tally, label_of(phase.cause), phase.end - time);
        }
        time = phase.end;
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

GHashTable *tally_root_causes(const WaitGraph *graph, const VmWaits *vm_waits, const Vm *vm)
{
    GHashTable *tally = tally_new();
    g_autoptr(GArray) waits = g_array_new(false, false, sizeof(NamedSpan));
    for (guint i = 0; i < vm->vcpus->len; i++)
        tally_vcpu(graph, vm_waits, g_array_index(vm->vcpus, Vcpu, i).thread, tally, waits);
    tally_once(tally, waits);
    return tally;
}
