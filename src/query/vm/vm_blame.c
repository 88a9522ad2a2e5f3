#include "query/vm/vm_blame.h"

#include "base/intern.h"
#include "query/vm/behind.h"
#include "query/vm/sweep.h"

#include <math.h>

enum {
    UNTOUCHED_PART = 200, /* a VM that gains or loses less is not what a change is about */
    FEWEST_TURNS = 101,
};

GPtrArray *vms_in_focus(const WaitGraph *graph, const Focus *focus)
{
    const GPtrArray *all = graph_vms(graph)->vms;
    GPtrArray *vms = g_ptr_array_new();
    for (guint i = 0; focus->is_vm && i < all->len; i++) {
        if (focus_contains(focus, vm_vcpu(all->pdata[i], 0)))
            g_ptr_array_add(vms, all->pdata[i]);
    }
    return vms;
}

/* ThreadId -> Vm, for each vCPU and device thread. Notes in `uses` who has each name. */
static GHashTable *find_owners(const VmWaits *waits, GHashTable *uses)
{
    GHashTable *owners = g_hash_table_new(NULL, NULL);
    for (guint i = 0; i < waits->vms->len; i++) {
        Vm *vm = waits->vms->pdata[i];
        for (guint j = 0; j < vm->vcpus->len + vm->devices->len; j++) {
            ThreadId id = j < vm->vcpus->len
                              ? vm_vcpu(vm, j)
                              : g_array_index(vm->devices, ThreadId, j - vm->vcpus->len);
            const char *name = model_thread(waits->model, id)->name;
            const Vm *user =
                g_hash_table_contains(uses, name) ? g_hash_table_lookup(uses, name) : vm;
            g_hash_table_insert(uses, (void *)name, user == vm ? vm : NULL);
            g_hash_table_insert(owners, GUINT_TO_POINTER(id), vm);
        }
    }
    return owners;
}

/* ThreadId -> the name of a thread that needs its VM's with it. */
static GHashTable *qualified_names(const VmWaits *waits, const GPtrArray *in_focus)
{
    g_autoptr(GHashTable) uses = g_hash_table_new(NULL, NULL); /* name -> Vm, or NULL for several */
    GHashTable *names = find_owners(waits, uses);
    GHashTableIter entries;
    void *id, *vm;
    for (g_hash_table_iter_init(&entries, names); g_hash_table_iter_next(&entries, &id, &vm);) {
        const char *name = model_thread(waits->model, GPOINTER_TO_UINT(id))->name;
        if (g_hash_table_lookup(uses, name) || (in_focus->len == 1 && in_focus->pdata[0] == vm))
            g_hash_table_iter_remove(&entries);
        else
            g_hash_table_iter_replace(&entries,
                                      (void *)intern_printf("%s (%s)", name, ((Vm *)vm)->name));
    }
    return names;
}

static Cause qualified(GHashTable *names, Cause cause)
{
    const char *name = g_hash_table_lookup(names, GUINT_TO_POINTER(cause.thread));
    if (name && g_str_has_prefix(name, cause.name))
        cause.name = name;
    return cause;
}

typedef struct {
    Blame *blame;
    GHashTable *names;
} Blamer;

static void blame_moment(void *data, const Moment *moment)
{
    const Blamer *blamer = data;
    const Phase *phase = moment->phase;
    blame_add_step(blamer->blame,
                   &(PathStep){moment->span, phase->vcpu->thread,
                               qualified(blamer->names, moment->cause), .sharing = moment->sharing,
                               .occurrence = phase->wait ? phase->wait->end : phase->interval.end});
}

/* Puts the VM that had most of each cause before its vCPU. */
static void begin_chains_with_vms(Blame *blame, const VmWaits *waits)
{
    g_autofree const BlameEntry **largest = g_new0(const BlameEntry *, blame->causes->len);
    for (guint i = 0; i < blame->entries->len; i++) {
        const BlameEntry *entry = &g_array_index(blame->entries, BlameEntry, i);
        if (!largest[entry->total->id] || entry->ns > largest[entry->total->id]->ns)
            largest[entry->total->id] = entry;
    }
    for (guint id = 0; id < blame->causes->len; id++) {
        if (largest[id])
            g_ptr_array_insert(largest[id]->total->chain, 0,
                               (void *)vcpu_waits(waits, largest[id]->thread)->vm->name);
    }
}

Blame *vm_blame(const WaitGraph *graph, const Focus *focus, BlameDetail detail)
{
    g_autoptr(GPtrArray) vms = vms_in_focus(graph, focus);
    g_autoptr(GHashTable) names = qualified_names(graph_vms(graph), vms);
    Blamer blamer = {blame_new(graph, detail), names};
    Query query = focus_query(focus);
    sweep_vcpus(graph, &query, (MomentVisitor){WITH_HOLDERS, SWEEP_TURNS, blame_moment, &blamer});
    blame_finish(blamer.blame);
    if (vms->len > 1)
        begin_chains_with_vms(blamer.blame, graph_vms(graph));
    return blamer.blame;
}

typedef struct {
    const WaitGraph *graph;
    const Change *changes;
    size_t count;
    GHashTable *names;
    BehindScaler behind;

    double growth, idle;
    double doubtful; /* of the saving, what is lost if the guest was not waiting */
    double possible; /* beyond it, what is gained if it was, or if it was spinning */
} VmPredictor;

static bool covers(const VmPredictor *predictor, const Change *change, const Cause *cause)
{
    Cause in_full = qualified(predictor->names, *cause);
    return change_covers(change, cause) || change_covers(change, &in_full);
}

static double factor_of(const VmPredictor *predictor, const Cause *cause)
{
    double factor = 1;
    for (size_t i = 0; i < predictor->count; i++)
        factor *=
            covers(predictor, &predictor->changes[i], cause) ? predictor->changes[i].factor : 1;
    return factor;
}

/* All computing, queueing and sleeping means the vCPUs' own, and no device is behind another. */
static bool reaches_behind_devices(const Change *change)
{
    bool is_vcpus_own =
        change->kind == CAUSE_CPU || change->kind == CAUSE_RUNQUEUE || change->kind == CAUSE_TIMER;
    return change->kind != CAUSE_DEVICE && (change->name || !is_vcpus_own);
}

/* By what the changes do to the request's thread, while the request is in flight. */
static double factor_of_device(const VmPredictor *predictor, const Moment *moment)
{
    const VmRequest *request = moment->phase->wait->request;
    Span span = {MAX(moment->span.start, request->start), MIN(moment->span.end, request->done)};
    if (span.end <= span.start)
        return 1;
    double share =
        (double)(span.end - span.start) / (double)(moment->span.end - moment->span.start);
    return 1 +
           share * (factor_behind(&predictor->behind, &moment->cause, request->device, span) - 1);
}

static double factor_of_thread(const VmPredictor *predictor, CauseKind kind, ThreadId id)
{
    const char *name = model_thread(graph_model(predictor->graph), id)->name;
    return factor_of(predictor, &(Cause){name, kind, .thread = id});
}

/* What is left of a request's time in flight once the work that overlaps it is done. */
static double factor_of_wait(const VmPredictor *predictor, const Moment *moment)
{
    const RequestWait *wait = moment->phase->wait;
    double flight = factor_of(predictor, &moment->cause) * factor_of_device(predictor, moment) *
                    change_wait_factor(predictor->graph, predictor->changes, predictor->count,
                                       wait->request->guest_site, 0);
    double own =
        (1.0 + wait->head_start) * flight -
        wait->head_start * factor_of_thread(predictor, CAUSE_CPU, moment->phase->vcpu->thread);
    double rival = wait->rival == NO_THREAD
                       ? 0
                       : wait->rival_share * factor_of_thread(predictor, CAUSE_DEVICE, wait->rival);
    return MAX(own, rival);
}

static bool is_held_by_sibling(const VmPredictor *predictor, const Moment *moment)
{
    const VcpuWaits *holder = vcpu_waits(graph_vms(predictor->graph), moment->cause.thread);
    return moment->cause.kind == CAUSE_RUNQUEUE && holder && holder->vm == moment->phase->vcpu->vm;
}

static void predict_moment(void *data, const Moment *moment)
{
    VmPredictor *predictor = data;
    const Phase *phase = moment->phase;
    bool waits = phase->rank == RANK_WAITING;
    double ns = (double)(moment->span.end - moment->span.start);
    double factor =
        waits ? factor_of_wait(predictor, moment) : factor_of(predictor, &moment->cause);
    double saving = ns * MAX(0, 1 - factor);
    Need need = waits ? phase->wait->request->need : NEED_LIKELY;
    if (need == NEED_UNLIKELY || is_held_by_sibling(predictor, moment))
        predictor->possible += saving;
    if (need == NEED_UNLIKELY && factor < 1)
        return;
    predictor->growth += ns * (factor - 1);
    predictor->idle += phase->rank <= RANK_BRIEF ? ns * factor : 0;
    predictor->doubtful += moment->others_work || need == NEED_DOUBTFUL ? saving : 0;
}

static int64_t to_time(double ns)
{
    return llround(CLAMP(ns, 0, (double)MAX_TIME));
}

/* With one VM, they also tell whether its vCPUs preempt each other. */
static bool needs_holders(const Change *change, guint vm_count)
{
    return (change->name || vm_count == 1) &&
           (change->kind == CAUSE_RUNQUEUE || change->kind == ANY_CAUSE);
}

static Span sweep_vm(VmPredictor *predictor, const Vm *vm, MomentVisitor visitor)
{
    g_autofree ThreadId *vcpus = g_new(ThreadId, vm->vcpus->len);
    for (guint i = 0; i < vm->vcpus->len; i++)
        vcpus[i] = vm_vcpu(vm, i);
    Query query = {vcpus, vm->vcpus->len, vcpus[0], vm_life(graph_model(predictor->graph), vm)};
    predictor->growth = predictor->idle = predictor->doubtful = predictor->possible = 0;
    sweep_vcpus(predictor->graph, &query, visitor);
    return query.span;
}

/* VMs do not wait for each other, so the one that ends last decides. Of one that the changes leave
 * alone only the work counts: it would be idle for as long as the trace went on. */
Prediction vm_predict(const WaitGraph *graph, const Focus *focus, const Change *changes,
                      size_t count)
{
    g_autoptr(GPtrArray) vms = vms_in_focus(graph, focus);
    g_autoptr(GHashTable) names = qualified_names(graph_vms(graph), vms);
    g_autoptr(PathWalker) walker = path_walker_new(graph);
    g_autofree Change *behind = g_new(Change, count);
    VmPredictor predictor = {graph, changes, count, names, {graph, walker, behind}};
    MomentVisitor visitor = {WITHOUT_HOLDERS, MAX(SWEEP_TURNS / vms->len, FEWEST_TURNS),
                             predict_moment, &predictor};
    for (size_t i = 0; i < count; i++) {
        visitor.detail = needs_holders(&changes[i], vms->len) ? WITH_HOLDERS : visitor.detail;
        if (reaches_behind_devices(&changes[i]))
            behind[predictor.behind.count++] = changes[i];
    }
    Prediction changed = {-1};
    int64_t untouched = 0;
    for (guint i = 0; i < vms->len; i++) {
        Span life = sweep_vm(&predictor, vms->pdata[i], visitor);
        double end = (double)(life.end - focus->start) + predictor.growth;
        double least = (double)(life.end - life.start) / UNTOUCHED_PART;
        if (vms->len > 1 && fabs(predictor.growth) + predictor.possible < least) {
            untouched = MAX(untouched, to_time(end - predictor.idle));
        } else {
            changed.elapsed = MAX(changed.elapsed, to_time(end));
            changed.low = MAX(changed.low, to_time(end - predictor.possible));
            changed.high = MAX(changed.high, to_time(end + predictor.doubtful));
        }
    }
    if (changed.elapsed < 0)
        changed.elapsed = changed.low = changed.high = focus->end - focus->start;
    return (Prediction){MAX(changed.elapsed, untouched), changed.low, MAX(changed.high, untouched)};
}
