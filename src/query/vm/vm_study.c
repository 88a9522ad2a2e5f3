#include "query/vm/vm_study.h"

#include "base/intern.h"
#include "query/vm/metrics.h"
#include "query/vm/root_cause.h"
#include "query/vm/sweep.h"

#include <math.h>

/* A doubt is worth a note if it concerns this fraction of the time. */
enum { NOTEWORTHY = 20 };
/* A VM that gains or loses less than this fraction is not what a change is about. */
enum { UNTOUCHED = 200 };

enum { MOST_NOTES = 8 };

static const char NO_KICKS[] = "Without sched_waking events a guest's requests cannot be followed, "
                               "so its halts are unexplained.";

struct VmStudy {
    const Model *model;
    const WaitGraph *graph;
    VmFinder *finder;
    KvmLog *log;
    VmWaits *vm_waits; /* NULL until they are asked for */
};

VmStudy *vm_study_new(Model *model, const WaitGraph *graph, VmFinder *finder)
{
    VmStudy *study = g_new(VmStudy, 1);
    *study = (VmStudy){model, graph, finder, .log = kvm_log_new(model)};
    return study;
}

void vm_study_free(VmStudy *study)
{
    g_clear_pointer(&study->vm_waits, vm_waits_free);
    kvm_log_free(study->log);
    g_free(study);
}

static const VmWaits *waits_of(VmStudy *study)
{
    if (!study->vm_waits)
        study->vm_waits = vm_waits_new(graph_history(study->graph), study->log, study->finder);
    return study->vm_waits;
}

const GPtrArray *vm_study_vms(VmStudy *study)
{
    waits_of(study);
    return vm_finder_vms(study->finder);
}

static void add_vcpus(GArray *threads, const Vm *vm)
{
    for (guint i = 0; i < vm->vcpus->len; i++)
        g_array_append_val(threads, g_array_index(vm->vcpus, Vcpu, i).thread);
}

static GPtrArray *vms_in(VmStudy *study, const Focus *focus)
{
    const GPtrArray *all = vm_finder_vms(study->finder);
    GPtrArray *vms = g_ptr_array_new();
    for (guint i = 0; i < all->len; i++) {
        Vm *vm = all->pdata[i];
        if (focus_contains(focus, g_array_index(vm->vcpus, Vcpu, 0).thread))
            g_ptr_array_add(vms, vm);
    }
    return vms;
}

void vm_add_notes(VmStudy *study, const Vm *vm, GPtrArray *notes)
{
    static const char *const remedy = "Record kvm:kvm_vcpu_wakeup to be sure.";
    int64_t inferred = 0, unclear = 0;
    for (guint i = 0; i < vm->vcpus->len; i++) {
        const VcpuWaits *cpu =
            vcpu_waits(waits_of(study), g_array_index(vm->vcpus, Vcpu, i).thread);
        inferred = add_times(inferred, cpu->inferred_ns);
        unclear = add_times(unclear, cpu->unclear_ns);
    }
    Span life = vm_life(study->model, vm);
    int64_t least = (life.end - life.start) / NOTEWORTHY;
    if (inferred > least)
        g_ptr_array_add(notes,
                        g_strdup_printf("%s ran for %s in step with its requests, which is "
                                        "taken for halt polling and blamed on the device. %s",
                                        vm->name, format_duration(inferred).text, remedy));
    if (unclear > least)
        g_ptr_array_add(notes, g_strdup_printf("%s ran for %s with requests in flight, which is "
                                               "taken for computing but may be halt polling. %s",
                                               vm->name, format_duration(unclear).text, remedy));
    if (!model_capabilities(study->model).wakers &&
        !g_ptr_array_find_with_equal_func(notes, NO_KICKS, g_str_equal, NULL))
        g_ptr_array_add(notes, g_strdup(NO_KICKS));
}

typedef struct {
    Blame *blame;
    int64_t contested_ns;
} Diagnoser;

static void blame_moment(void *data, const Moment *moment)
{
    Diagnoser *diagnoser = data;
    blame_add_step(diagnoser->blame, &(PathStep){moment->span, moment->vcpu, moment->phase->cause});
    if (moment->others_work)
        diagnoser->contested_ns += moment->span.end - moment->span.start;
}

Blame *vm_blame(VmStudy *study, const Focus *focus, BlameDetail detail)
{
    Diagnoser diagnoser = {blame_new(study->graph, detail)};
    sweep_vcpus(study->graph, waits_of(study), focus->threads, (Span){focus->start, focus->end},
                blame_moment, &diagnoser);
    blame_finish(diagnoser.blame);

    GPtrArray *notes = diagnoser.blame->notes;
    g_autoptr(GPtrArray) vms = vms_in(study, focus);
    if (vms->len > 1) {
        g_autofree char *known = vm_finder_describe(study->finder);
        g_ptr_array_add(notes, g_strdup_printf("The VMs run side by side, so a fix for one does "
                                               "not shorten another. --focus picks one of %s.",
                                               known));
    } else if (diagnoser.contested_ns > (focus->end - focus->start) / NOTEWORTHY) {
        g_ptr_array_add(notes, g_strdup_printf("During %s of the wait for devices another vCPU was "
                                               "busy. If that is the work that matters, faster "
                                               "devices save that much less.",
                                               format_duration(diagnoser.contested_ns).text));
    }
    for (guint i = 0; i < vms->len && notes->len < MOST_NOTES; i++) {
        const Vm *vm = vms->pdata[i];
        vm_add_notes(study, vm, notes);
        if (vm->guessed)
            g_ptr_array_add(notes, g_strdup_printf("Which vCPUs make up %s is a guess from the "
                                                   "order of their tids.",
                                                   vm->name));
    }
    return diagnoser.blame;
}

typedef struct {
    const Model *model;
    const Change *changes;
    size_t count;
    double growth, idle;
    double possible;
    double held_back; /* the saving that is lost if the other vCPUs' work is what matters */
} VmPredictor;

static double factor_of(const VmPredictor *predictor, CauseKind kind, ThreadId thread)
{
    return change_factor(
        predictor->changes, predictor->count,
        &(Cause){model_thread(predictor->model, thread)->name, kind, .thread = thread});
}

/* What is left of a request's time in flight once the work that overlaps it is done. */
static double factor_of_wait(const VmPredictor *predictor, const Phase *phase, ThreadId vcpu)
{
    const RequestWait *wait = phase->wait;
    double own = (1 + wait->head_start) *
                     change_factor(predictor->changes, predictor->count, &phase->cause) -
                 wait->head_start * factor_of(predictor, CAUSE_CPU, vcpu);
    double rival = wait->rival == NO_THREAD
                       ? 0
                       : wait->rival_share * factor_of(predictor, CAUSE_DEVICE, wait->rival);
    return MAX(own, rival);
}

static void predict_moment(void *data, const Moment *moment)
{
    VmPredictor *predictor = data;
    const Phase *phase = moment->phase;
    double ns = (double)(moment->span.end - moment->span.start);
    double factor = phase->wait
                        ? factor_of_wait(predictor, phase, moment->vcpu)
                        : change_factor(predictor->changes, predictor->count, &phase->cause);
    Need need = phase->wait ? phase->wait->request->need : NEED_LIKELY;
    if (need == NEED_UNLIKELY && factor < 1) {
        predictor->possible += ns * (1 - factor);
        return;
    }
    predictor->growth += ns * (factor - 1);
    if (phase->rank <= RANK_BRIEF)
        predictor->idle += ns * factor;
    if ((moment->others_work || need == NEED_DOUBTFUL) && factor < 1)
        predictor->held_back += ns * (1 - factor);
}

static int64_t to_time(double ns)
{
    return llround(CLAMP(ns, 0, (double)MAX_TIME));
}

/* VMs do not wait for each other, so the one that ends last decides. Of one that the changes leave
 * alone only the work counts: it would be idle for as long as the trace went on. */
Prediction vm_predict(VmStudy *study, const Focus *focus, const Change *changes, size_t count)
{
    int64_t changed = -1, changed_high = 0, changed_low = 0, untouched = 0;
    g_autoptr(GPtrArray) vms = vms_in(study, focus);
    for (guint i = 0; i < vms->len; i++) {
        g_autoptr(GArray) vcpus = g_array_new(false, false, sizeof(ThreadId));
        add_vcpus(vcpus, vms->pdata[i]);
        Span life = vm_life(study->model, vms->pdata[i]);
        VmPredictor predictor = {study->model, changes, count};
        sweep_vcpus(study->graph, waits_of(study), vcpus, life, predict_moment, &predictor);
        double end = (double)(life.end - focus->start) + predictor.growth;
        if (vms->len > 1 && fabs(predictor.growth) < (double)(life.end - life.start) / UNTOUCHED) {
            untouched = MAX(untouched, to_time(end - predictor.idle));
        } else {
            changed = MAX(changed, to_time(end));
            changed_low = MAX(changed_low, to_time(end - predictor.possible));
            changed_high = MAX(changed_high, to_time(end + predictor.held_back));
        }
    }
    if (changed < 0)
        changed = changed_low = changed_high = focus->end - focus->start;
    return (Prediction){MAX(changed, untouched), changed_low, MAX(changed_high, untouched)};
}

RunningSplit *vm_running_split(VmStudy *study, const Focus *focus)
{
    return kvm_log_split(study->log, focus->threads);
}

GHashTable *vm_root_causes(VmStudy *study, const Vm *vm)
{
    return tally_root_causes(study->graph, waits_of(study), vm);
}
