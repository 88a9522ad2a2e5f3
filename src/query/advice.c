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

typedef struct {
    GArray *list;
    bool for_perfetto;
} Adviser;

/* `perfetto` is NULL where it has no such event. */
static void advise(const Adviser *adviser, bool wanted, const char *options, const char *perfetto,
                   const char *gain)
{
    Advice advice = {adviser->for_perfetto ? perfetto : options, gain};
    if (wanted && advice.events)
        g_array_append_val(adviser->list, advice);
}

#define TIMER_OPTIONS "-e 'timer:hrtimer_expire_*'"
#define TIMER_EVENTS "timer/hrtimer_expire_entry timer/hrtimer_expire_exit"

static void advise_on_vm(const Adviser *to, const Blame *blame, Capabilities can)
{
    if (model_trace(graph_model(blame->graph))->has_wake_causes) {
        advise(to, can.kvm && !can.kvm_exits, "--exits", NULL,
               "running time split into guest and exits");
        return;
    }
    advise(to, !can.kvm, "-e kvm:kvm_msi_set_irq -e kvm:kvm_vcpu_wakeup",
           "kvm/kvm_msi_set_irq kvm/kvm_vcpu_wakeup",
           "exact completions and halt polling; on arm64 the first is vgic_update_irq_pending");
    advise(to, !can.timer_events, TIMER_OPTIONS, TIMER_EVENTS,
           "the guest's timers told from its devices");
    advise(to, !can.kvm_exits, "-e kvm:kvm_entry -e kvm:kvm_exit", "kvm/kvm_entry kvm/kvm_exit",
           "running time split into guest and exits; whywait record has --exits");
    bool has_devices = blame_kind_ns(blame, CAUSE_DEVICE) + blame_kind_ns(blame, CAUSE_DISK) >
                       blame->elapsed / NOTABLE_PART;
    advise(to, has_devices && !can.block_io && !can.irq_events,
           "-e 'block:block_rq_*' -e 'irq:softirq_*'", "block/block_rq_complete irq/*",
           "the host's disk or network behind a device");
}

static void advise_on_program(const Adviser *to, const Blame *blame, Capabilities can)
{
    bool unnamed_interrupts = has_notable_unnamed(blame, CAUSE_INTERRUPT);
    bool hidden_interrupts = unnamed_interrupts || !(can.irq_context || can.stacks);
    advise(to, !can.block_io && (unnamed_interrupts || has_notable_unnamed(blame, CAUSE_DISK)),
           "-e block:block_rq_complete", "block/block_rq_complete", "which disk");
    advise(to, !can.irq_events && hidden_interrupts, "-e 'irq:*'", "irq/*",
           "which interrupt ended a wait");
    advise(to, !can.timer_events && hidden_interrupts, TIMER_OPTIONS, TIMER_EVENTS,
           "timers told from the threads they cut into");
    advise(to, !can.forks, "-e sched:sched_wakeup_new", "sched/sched_wakeup_new",
           "the program's children");
    advise(to, !can.stacks, "-g (perf), -T (trace-cmd)", NULL, "the function that waited");
}

bool is_advised_for_perfetto(const Model *model)
{
    return g_strcmp0(model_trace(model)->format, "perfetto") == 0;
}

GArray *gather_advice(const Blame *blame, bool is_vm)
{
    const Model *model = graph_model(blame->graph);
    Adviser to = {g_array_new(false, false, sizeof(Advice)), is_advised_for_perfetto(model)};
    Capabilities can = model_capabilities(model);
    advise(&to, !can.wakers, "-e sched:sched_waking", "sched/sched_waking", "who ended each wait");
    (is_vm ? advise_on_vm : advise_on_program)(&to, blame, can);
    return to.list;
}
