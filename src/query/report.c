#include "query/report.h"

#include "base/units.h"

/* Nobody can make a thread's work free; twice as fast is a fix that people attempt. */
#define FASTER_CODE_FACTOR 0.5

enum { WORTH_MENTIONING_PERCENT = 2 };

static void choose_lead(Report *report)
{
    const GPtrArray *causes = report->diagnosis->causes;
    if (causes->len == 0)
        return;
    report->lead = causes->pdata[0];
    report->lead_ns = report->lead->ns;
    int64_t queued = diagnosis_kind_ns(report->diagnosis, CAUSE_RUNQUEUE);
    if (queued >= report->lead_ns) {
        for (guint i = 0; report->lead->kind != CAUSE_RUNQUEUE; i++)
            report->lead = causes->pdata[i];
        report->lead_ns = queued;
    }
}

static void choose_remedy(Report *report)
{
    const Cause *lead = report->lead;
    report->has_remedy =
        lead && lead->kind != CAUSE_UNKNOWN && !(lead->kind == CAUSE_TIMER && report->focus->is_vm);
    if (!report->has_remedy)
        return;
    report->remedy = (Change){lead->kind, lead->kind == CAUSE_RUNQUEUE ? NULL : lead->name,
                              lead->kind == CAUSE_CPU ? FASTER_CODE_FACTOR : 0};
    report->with_remedy = study_predict(report->study, report->focus, &report->remedy, 1);
}

static bool is_notable(const Report *report, int64_t ns)
{
    return percent_of(ns, report->diagnosis->elapsed) >= WORTH_MENTIONING_PERCENT;
}

static bool has_notable_unnamed(const Report *report, CauseKind kind)
{
    for (guint i = 0; i < report->diagnosis->causes->len; i++) {
        const Cause *cause = report->diagnosis->causes->pdata[i];
        if (cause->kind == kind && strcmp(cause->name, "<unnamed>") == 0)
            return is_notable(report, cause->ns);
    }
    return false;
}

static void advise(Report *report, bool wanted, const char *events, const char *gain)
{
    if (wanted)
        g_array_append_val(report->advice, ((Advice){events, gain}));
}

static void gather_advice(Report *report)
{
    const Model *model = report->study->model;
    Capabilities can = model_capabilities(model);
    advise(report, !can.wakers, "-e sched:sched_waking", "who ended each wait");
    if (report->focus->is_vm) {
        advise(report, !can.kvm, "-e kvm:kvm_msi_set_irq -e kvm:kvm_vcpu_wakeup",
               "exact completions and halt polling");
        advise(report, !can.timer_events, "-e 'timer:hrtimer_expire_*'",
               "the guest's timers told from its devices");
        advise(report, !can.kvm_exits, "-e kvm:kvm_entry -e kvm:kvm_exit",
               "running time split into guest and exits");
        return;
    }
    bool unnamed_interrupts = has_notable_unnamed(report, CAUSE_INTERRUPT);
    advise(report, !can.block_io && (unnamed_interrupts || has_notable_unnamed(report, CAUSE_DISK)),
           "-e block:block_rq_complete", "which disk");
    advise(report, !can.irq_events && (unnamed_interrupts || !(can.irq_context || can.stacks)),
           "-e 'irq:*'", "which interrupt ended a wait");
    advise(report, !can.timer_events && (unnamed_interrupts || !(can.irq_context || can.stacks)),
           "-e 'timer:hrtimer_expire_*'", "timers told from the threads they cut into");
    advise(report, !can.forks && !can.irq_events, "-e sched:sched_wakeup_new",
           "the program's children");
    advise(report, !can.stacks, "-g (perf), -T (trace-cmd)", "the function that waited");
}

static uint32_t count_vms(const Study *study, const Focus *focus)
{
    const GPtrArray *vms = focus->is_vm ? vm_study_vms(study->vms) : NULL;
    uint32_t count = 0;
    for (guint i = 0; vms && i < vms->len; i++) {
        const Vm *vm = vms->pdata[i];
        count += focus_contains(focus, g_array_index(vm->vcpus, Vcpu, 0).thread);
    }
    return count;
}

Report *report_new(const Study *study, const Focus *focus, const PathVisitor *visitor)
{
    Report *report = g_new(Report, 1);
    *report = (Report){.study = study,
                       .focus = focus,
                       .diagnosis = study_diagnose(study, focus, visitor),
                       .changes = g_array_new(false, false, sizeof(Change)),
                       .vm_count = count_vms(study, focus),
                       .running = focus->is_vm ? vm_running_split(study->vms, focus) : NULL,
                       .advice = g_array_new(false, false, sizeof(Advice))};
    choose_lead(report);
    choose_remedy(report);
    gather_advice(report);
    return report;
}

void report_free(Report *report)
{
    diagnosis_free(report->diagnosis);
    g_array_unref(report->changes);
    g_array_unref(report->advice);
    g_clear_pointer(&report->running, running_split_free);
    g_free(report);
}
