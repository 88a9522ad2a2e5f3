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

/* ThreadId -> the name of a thread that needs its VM's with it; NULL if none does. */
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
    if (!g_hash_table_size(names))
        g_clear_pointer(&names, g_hash_table_unref);
    return names;
}

static Cause qualified(GHashTable *names, Cause cause)
{
    const char *name = names ? g_hash_table_lookup(names, GUINT_TO_POINTER(cause.thread)) : NULL;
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
    blamer->blame->contested_ns += moment->others_work ? moment->span.end - moment->span.start : 0;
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

    Prediction changed; /* for the VMs so far that the changes touch; -1 while there is none */
    int64_t untouched;  /* the longest work of the others */

    /* For the VM that is being swept. */
    double growth, idle;
    double doubtful; /* of the saving, what is lost if the guest was not waiting */
    double possible; /* beyond it, what is gained if it was, or if it was spinning */
} VmPredictor;

static bool covers(const VmPredictor *predictor, const Change *change, const Cause *cause)
{
    if (change_covers(change, cause))
        return true;
    Cause in_full = qualified(predictor->names, *cause);
    return in_full.name != cause->name && change_covers(change, &in_full);
}

static double factor_of(const VmPredictor *predictor, const Cause *cause)
{
    double factor = 1;
    for (size_t i = 0; i < predictor->count; i++)
        factor *=
            covers(predictor, &predictor->changes[i], cause) ? predictor->changes[i].factor : 1;
    return factor;
}

static bool covers_only_vcpus(const WaitGraph *graph, const Change *change)
{
    const Model *model = graph_model(graph);
    for (ThreadId id = 0; id < model_thread_count(model); id++) {
        const Thread *thread = model_thread(model, id);
        if (!vcpu_waits(graph_vms(graph), id) &&
            (change->threads ? change->threads[id] : thread->name == change->name))
            return false;
    }
    return true;
}

/* All computing, queueing and sleeping means the vCPUs' own, and no device is behind another. */
static bool reaches_behind_devices(const WaitGraph *graph, const Change *change)
{
    if (change->kind == CAUSE_CPU && change->name && !change->sites)
        return !covers_only_vcpus(graph, change);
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

/* Several sets of changes share one sweep, which is most of a prediction's cost. */
typedef struct {
    VmPredictor *predictors;
    size_t count;
} Predictors;

static void predict_moment_for_each(void *data, const Moment *moment)
{
    const Predictors *all = data;
    for (size_t i = 0; i < all->count; i++)
        predict_moment(&all->predictors[i], moment);
}

static Span sweep_vm(const WaitGraph *graph, const Vm *vm, MomentVisitor visitor)
{
    g_autofree ThreadId *vcpus = g_new(ThreadId, vm->vcpus->len);
    for (guint i = 0; i < vm->vcpus->len; i++)
        vcpus[i] = vm_vcpu(vm, i);
    Query query = {vcpus, vm->vcpus->len, vcpus[0], vm_life(graph_model(graph), vm)};
    sweep_vcpus(graph, &query, visitor);
    return query.span;
}

/* VMs do not wait for each other, so the one that ends last decides. Of one that the changes leave
 * alone only the work counts: it would be idle for as long as the trace went on. */
static void finish_vm(VmPredictor *predictor, Span life, const Focus *focus, bool is_alone)
{
    double end = (double)(life.end - focus->start) + predictor->growth;
    double least = (double)(life.end - life.start) / UNTOUCHED_PART;
    Prediction *changed = &predictor->changed;
    if (!is_alone && fabs(predictor->growth) + predictor->possible < least) {
        predictor->untouched = MAX(predictor->untouched, to_time(end - predictor->idle));
    } else {
        changed->elapsed = MAX(changed->elapsed, to_time(end));
        changed->low = MAX(changed->low, to_time(end - predictor->possible));
        changed->high = MAX(changed->high, to_time(end + predictor->doubtful));
    }
    predictor->growth = predictor->idle = predictor->doubtful = predictor->possible = 0;
}

static Prediction prediction_of(const VmPredictor *predictor, const Focus *focus)
{
    int64_t elapsed = focus->end - focus->start;
    Prediction changed = predictor->changed.elapsed < 0 ? (Prediction){elapsed, elapsed, elapsed}
                                                        : predictor->changed;
    return (Prediction){MAX(changed.elapsed, predictor->untouched), changed.low,
                        MAX(changed.high, predictor->untouched)};
}

void vm_predict(const WaitGraph *graph, const Focus *focus, const Change *changes, size_t set_size,
                size_t sets, Prediction *predictions)
{
    g_autoptr(GPtrArray) vms = vms_in_focus(graph, focus);
    g_autoptr(GHashTable) names = qualified_names(graph_vms(graph), vms);
    g_autoptr(PathWalker) walker = path_walker_new(graph);
    g_autofree Change *behind = g_new(Change, sets * set_size);
    g_autofree VmPredictor *predictors = g_new(VmPredictor, sets);
    MomentVisitor visitor = {WITHOUT_HOLDERS, MAX(SWEEP_TURNS / vms->len, FEWEST_TURNS),
                             predict_moment_for_each, &(Predictors){predictors, sets}};
    for (size_t set = 0, first = 0; set < sets; set++, first += set_size) {
        predictors[set] = (VmPredictor){
            graph,          changes + first, set_size, names, {graph, walker, behind + first},
            .changed = {-1}};
        for (const Change *change = changes + first; change < changes + first + set_size;
             change++) {
            visitor.detail = needs_holders(change, vms->len) ? WITH_HOLDERS : visitor.detail;
            if (reaches_behind_devices(graph, change))
                behind[first + predictors[set].behind.count++] = *change;
        }
    }
    for (guint i = 0; i < vms->len; i++) {
        Span life = sweep_vm(graph, vms->pdata[i], visitor);
        for (size_t set = 0; set < sets; set++)
            finish_vm(&predictors[set], life, focus, vms->len == 1);
    }
    for (size_t set = 0; set < sets; set++)
        predictions[set] = prediction_of(&predictors[set], focus);
}
