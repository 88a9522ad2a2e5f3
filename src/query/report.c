#include "query/report.h"

#include "query/candidates.h"
#include "query/what_if.h"

enum {
    MAX_REMEDIES = 5,
    HOPELESS_PART = 8,    /* of the best saving so far: a candidate that cannot reach it is left */
    NEGLIGIBLE_PART = 20, /* of the elapsed time */
};

static int64_t saving_of(const Report *report, const Remedy *remedy)
{
    return report->blame->elapsed - remedy->prediction.elapsed;
}

static bool is_fixable(const Report *report, CauseKind kind)
{
    return kind != CAUSE_UNKNOWN && !(kind == CAUSE_TIMER && report->focus->is_vm);
}

typedef struct {
    const Change *change;
    double promise; /* what it saves if nothing else becomes the limit */
} Trial;

static int by_promise(const void *left, const void *right)
{
    const Trial *a = left;
    const Trial *b = right;
    return (a->promise < b->promise) - (a->promise > b->promise);
}

/* A VM saves about what a change promises, so those worth trying are known beforehand. */
static void try_on_vms(Report *report, const Trial *trials, guint count)
{
    Change changes[MAX_REMEDIES];
    Prediction predictions[MAX_REMEDIES];
    guint tried = 0;
    for (; tried < count && trials[tried].promise * HOPELESS_PART >= trials->promise; tried++)
        changes[tried] = *trials[tried].change;
    if (tried)
        vm_predict(report->session->graph, report->focus, changes, 1, tried, predictions);
    for (guint i = 0; i < tried; i++) {
        const Change *change = trials[i].change;
        Remedy remedy = {change, finding_of(report->blame, change), predictions[i]};
        g_array_append_val(report->remedies, remedy);
    }
}

/* Each costs a simulation, so those that cannot come near the best are not tried. */
static void try_candidates(Report *report)
{
    g_autoptr(GArray) trials = g_array_new(false, false, sizeof(Trial));
    for (guint i = 0; i < report->candidates->len; i++) {
        const Change *change = &g_array_index(report->candidates, Change, i);
        Trial trial = {change,
                       (double)change_blamed_ns(report->blame, change) * (1 - change->factor)};
        if (is_fixable(report, change->kind) && trial.promise > 0)
            g_array_append_val(trials, trial);
    }
    g_array_sort(trials, by_promise);
    if (report->focus->is_vm) {
        try_on_vms(report, (const Trial *)trials->data, MIN(trials->len, MAX_REMEDIES));
        return;
    }
    int64_t best = 0;
    for (guint i = 0; i < MIN(trials->len, MAX_REMEDIES); i++) {
        const Trial *trial = &g_array_index(trials, Trial, i);
        if (trial->promise * HOPELESS_PART < (double)best)
            break;
        Remedy remedy = {trial->change, finding_of(report->blame, trial->change),
                         predict(report->predictor, trial->change, 1)};
        best = MAX(best, saving_of(report, &remedy));
        g_array_append_val(report->remedies, remedy);
    }
}

/* A lock that is held while computing, or an affinity that leaves CPUs out. */
static bool makes_threads_take_turns(const Report *report, const Remedy *remedy)
{
    const Model *model = report->session->model;
    const Finding *finding = &remedy->finding;
    if (remedy->change->kind != CAUSE_RUNQUEUE || remedy->change->name || report->vm)
        return remedy->change->kind == CAUSE_LOCK && finding->cause->kind == CAUSE_CPU;
    const Thread *waiter = model_thread(model, finding->waiter);
    uint32_t cpus = trace_machine_cpus(model_trace(model), waiter->tid);
    return thread_allowed_cpus(waiter, cpus) < cpus;
}

/* Where threads take turns at computing, that is the fault, even if faster code would do as much.
 */
static void prefer_parallel_to_faster_code(Report *report)
{
    int64_t in_parallel = 0;
    for (guint i = 0; i < report->remedies->len; i++) {
        const Remedy *remedy = &g_array_index(report->remedies, Remedy, i);
        if (makes_threads_take_turns(report, remedy))
            in_parallel = MAX(in_parallel, saving_of(report, remedy));
    }
    for (guint i = report->remedies->len; i-- > 0;) {
        const Remedy *remedy = &g_array_index(report->remedies, Remedy, i);
        int64_t saving = saving_of(report, remedy);
        if (remedy->change->kind == CAUSE_CPU && saving >= in_parallel && saving / 2 < in_parallel)
            g_array_remove_index(report->remedies, i);
    }
}

static int by_saving(const void *left, const void *right)
{
    const Remedy *a = left;
    const Remedy *b = right;
    return (a->prediction.elapsed > b->prediction.elapsed) -
           (a->prediction.elapsed < b->prediction.elapsed);
}

static void choose_lead(Report *report)
{
    const Blame *blame = report->blame;
    const Remedy *all = (const Remedy *)report->remedies->data;
    const Remedy *remedy = report->remedies->len ? all : NULL;
    /* If nothing helps much, where the time went is the news. So it is for several VMs, where a fix
     * for one does not shorten the others. */
    bool by_time = remedy && (saving_of(report, all) < blame->elapsed / NEGLIGIBLE_PART ||
                              (report->vm && report->vm->vms->len > 1));
    for (guint i = 1; by_time && i < report->remedies->len; i++)
        remedy = all[i].finding.ns > remedy->finding.ns ? &all[i] : remedy;
    const BlamedCause *largest = blame->causes->len ? blame->causes->pdata[0] : NULL;
    if (report->vm && largest)
        largest = vm_leading_cause(blame, remedy ? saving_of(report, remedy) : 0);
    if (largest &&
        (!remedy || (!is_fixable(report, largest->kind) && largest->ns > remedy->finding.ns))) {
        report->lead = finding_of_cause(blame, largest);
    } else if (remedy) {
        report->lead = remedy->finding;
        report->remedy = remedy;
    }
}

static int64_t running_within(const History *history, ThreadId thread, Span span)
{
    int64_t ns = 0;
    for (uint32_t i = history_count_before(history, thread, span.end, UINT32_MAX); i-- > 0;) {
        Interval interval = history_interval(history, thread, i);
        if (interval.end <= span.start)
            break;
        if (interval.state == STATE_RUNNING || state_wants_cpu(interval.state))
            ns += MIN(interval.end, span.end) - MAX(interval.start, span.start);
    }
    return ns;
}

/* Over the life of the command that has most of the lead, or else over all of the focus's. */
static CpuUse find_cpu_use(const Report *report)
{
    const Model *model = report->session->model;
    const Finding *lead = &report->lead;
    const Focus *focus = report->focus;
    if (!lead->cause || lead->cause->kind != CAUSE_CPU || focus->is_vm || lead->thread == NO_THREAD)
        return (CpuUse){0};
    const Thread *thread = model_thread(model, lead->thread);
    Span span = {focus->start, focus->end};
    if (lead->command_ns > lead->kind_ns / 2 && thread->end - thread->start >= lead->command_ns)
        span = (Span){MAX(span.start, thread->start), MIN(span.end, thread->end)};
    uint32_t cpus = trace_machine_cpus(model_trace(model), thread->tid);
    CpuUse use = {.available = thread_allowed_cpus(thread, cpus)};
    for (guint i = 0; i < focus->threads->len && span.end > span.start; i++) {
        ThreadId id = g_array_index(focus->threads, ThreadId, i);
        use.used += (double)running_within(report->session->history, id, span) /
                    (double)(span.end - span.start);
    }
    return use;
}

Report *report_new(const Session *session, const Focus *focus, BlameDetail detail)
{
    Report *report = g_new(Report, 1);
    Query query = focus_query(focus);
    VmReport *vm = vm_report_begin(session->graph, focus);
    RequestSet *requests = server_requests(session->graph, session->requests, focus);
    Blame *blame =
        requests ? server_blame(requests, focus, detail) : session_blame(session, focus, detail);
    *report = (Report){.session = session,
                       .focus = focus,
                       .blame = blame,
                       .requests = requests,
                       .remedies = g_array_new(false, false, sizeof(Remedy)),
                       .changes = changes_new(),
                       .vm = vm,
                       .advice = gather_advice(blame, focus->is_vm),
                       .candidates = find_candidates(blame),
                       .predictor = predictor_new(session->graph, &query)};
    if (vm)
        vm_report_finish(vm, blame);
    if (requests) {
        report->tails = tails_new(requests, 0);
        tails_explain(report->tails);
        return report;
    }
    try_candidates(report);
    prefer_parallel_to_faster_code(report);
    g_array_sort(report->remedies, by_saving);
    choose_lead(report);
    report->cpu_use = find_cpu_use(report);
    return report;
}

bool report_predict(Report *report, char *const *what_ifs, GError **error)
{
    if (report->tails && !tails_predict(report->tails, what_ifs, report->focus, error))
        return false;
    if (!what_if_resolve(what_ifs, report->blame, report->focus, report->changes, error))
        return false;
    if (report->changes->len)
        report->with_changes =
            session_predict(report->session, report->focus, report->predictor,
                            (Change *)report->changes->data, report->changes->len);
    return true;
}

void report_free(Report *report)
{
    g_clear_pointer(&report->tails, tails_free);
    g_clear_pointer(&report->requests, request_set_free);
    blame_free(report->blame);
    g_array_unref(report->remedies);
    g_array_unref(report->changes);
    g_array_unref(report->advice);
    g_array_unref(report->candidates);
    predictor_free(report->predictor);
    g_clear_pointer(&report->vm, vm_report_free);
    g_free(report);
}
