#include "query/advice.h"

enum { NOTABLE_PART = 50 };

static bool has_notable_unnamed(const Blame *blame, CauseKind kind)
{
    for (guint i = 0; i < blame->causes->len; i++) {
        const BlamedCause *cause = blame->causes->pdata[i];
        if (cause->kind == kind && cause->name == label_name(LABEL_UNNAMED))
            return cause->ns >= blame->elapsed / NOTABLE_PART;
    }
    return false;
}

static void advise(GArray *advice, bool wanted, const char *events, const char *gain)
{
    if (wanted)
        g_array_append_val(advice, ((Advice){events, gain}));
}

GArray *gather_advice(const Blame *blame, bool is_vm)
{
    GArray *advice = g_array_new(false, false, sizeof(Advice));
    Capabilities can = model_capabilities(graph_model(blame->graph));
    advise(advice, !can.wakers, "-e sched:sched_waking", "who ended each wait");
    if (is_vm) {
        advise(advice, !can.kvm, "-e kvm:kvm_msi_set_irq -e kvm:kvm_vcpu_wakeup",
               "exact completions and halt polling; on arm64 the first is vgic_update_irq_pending");
        advise(advice, !can.timer_events, "-e 'timer:hrtimer_expire_*'",
               "the guest's timers told from its devices");
        advise(advice, !can.kvm_exits, "-e kvm:kvm_entry -e kvm:kvm_exit",
               "running time split into guest and exits; whywait record has --exits");
        bool has_devices = blame_kind_ns(blame, CAUSE_DEVICE) + blame_kind_ns(blame, CAUSE_DISK) >
                           blame->elapsed / NOTABLE_PART;
        advise(advice, has_devices && !can.block_io && !can.irq_events,
               "-e 'block:block_rq_*' -e 'irq:softirq_*'",
               "the host's disk or network behind a device");
        return advice;
    }
    bool unnamed_interrupts = has_notable_unnamed(blame, CAUSE_INTERRUPT);
    bool hidden_interrupts = unnamed_interrupts || !(can.irq_context || can.stacks);
    advise(advice, !can.block_io && (unnamed_interrupts || has_notable_unnamed(blame, CAUSE_DISK)),
           "-e block:block_rq_complete", "which disk");
    advise(advice, !can.irq_events && hidden_interrupts, "-e 'irq:*'",
           "which interrupt ended a wait");
    advise(advice, !can.timer_events && hidden_interrupts, "-e 'timer:hrtimer_expire_*'",
           "timers told from the threads they cut into");
    advise(advice, !can.forks, "-e sched:sched_wakeup_new", "the program's children");
    advise(advice, !can.stacks, "-g (perf), -T (trace-cmd)", "the function that waited");
    return advice;
}
