/* What limits an answer about VMs. */
#include "present/vm_words.h"

#include "base/units.h"

enum {
    NOTEWORTHY_PART = 20, /* of the time */
    MOST_SENTENCES = 12,
};

static const char NO_KICKS[] = "Without sched_waking events a guest's requests cannot be followed, "
                               "so its halts are unexplained.";

static void add(GPtrArray *sentences, const char *format, ...) G_GNUC_PRINTF(2, 3);
static void add(GPtrArray *sentences, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_ptr_array_add(sentences, g_strdup_vprintf(format, arguments));
    va_end(arguments);
}

void add_polling_caveats(GPtrArray *sentences, const WaitGraph *graph, const Vm *vm)
{
    static const char *const remedy = "Record kvm:kvm_vcpu_wakeup to be sure.";
    const VmWaits *waits = graph_vms(graph);
    int64_t inferred = 0, unclear = 0;
    for (guint i = 0; i < vm->vcpus->len; i++) {
        inferred = add_times(inferred, vcpu_waits(waits, vm_vcpu(vm, i))->inferred_ns);
        unclear = add_times(unclear, vcpu_waits(waits, vm_vcpu(vm, i))->unclear_ns);
    }
    Span life = vm_life(waits->model, vm);
    int64_t least = (life.end - life.start) / NOTEWORTHY_PART;
    if (inferred > least)
        add(sentences,
            "%s ran for %s in step with its requests, which is taken for halt polling and blamed "
            "on "
            "the device. %s",
            vm->name, format_duration(inferred).text, remedy);
    if (unclear > least)
        add(sentences,
            "%s ran for %s with requests in flight, which is taken for computing but may be halt "
            "polling. %s",
            vm->name, format_duration(unclear).text, remedy);
    if (!waits->kicks_are_known &&
        !g_ptr_array_find_with_equal_func(sentences, NO_KICKS, g_str_equal, NULL))
        add(sentences, "%s", NO_KICKS);
}

static void describe_guests(GPtrArray *sentences, const GArray *guests)
{
    for (guint i = 0; i < guests->len; i++) {
        const Guest *guest = &g_array_index(guests, Guest, i);
        add(sentences,
            "%s is the guest of %s, %s to within %s. Its CPUs are numbered from %u, and its ids "
            "have "
            "%u added.",
            guest->path, guest->vm,
            guest->synchronised ? "on the clock that trace-cmd set, which its events fit"
                                : "put on the host's clock by its events,",
            format_duration(guest->clock_error_ns).text, guest->first_cpu,
            (i + 1) * GUEST_TID_BASE);
    }
}

static void describe_readings(GPtrArray *sentences, const Report *report)
{
    const Blame *blame = report->blame;
    int64_t least = blame->elapsed / NOTEWORTHY_PART;
    if (report->vm->contested_ns > least)
        add(sentences,
            "During %s of the wait for devices another vCPU was busy. If that is the work that "
            "matters, faster devices save that much less.",
            format_duration(report->vm->contested_ns).text);
    if (report->vm->by_sibling_ns > least)
        add(sentences,
            "For %s one vCPU kept another of the same VM off its CPU. If it was spinning on a lock "
            "that "
            "the other held, more host CPUs save more than that.",
            format_duration(report->vm->by_sibling_ns).text);
    if (blame->rule_ns[RULE_VM_REPLIES] > least)
        add(sentences,
            "A server whose next request follows its last answer looks like a client that "
            "waits for replies: it too is waiting for the other side.");
    if (blame->rule_ns[RULE_VM_BACKGROUND] > least)
        add(sentences,
            "The guest's own trace, with --guest, would show whether a task waits for its disk.");
    if (blame->rule_ns[RULE_VM_IDLE] > blame->elapsed - least && !report->vm->devices->len)
        add(sentences, "A request from before the trace that went by asynchronous I/O or over the "
                       "network leaves no thread waiting, and would not show.");
}

void add_vm_caveats(GPtrArray *sentences, const Report *report)
{
    const WaitGraph *graph = report->session->graph;
    describe_guests(sentences, model_trace(graph_model(graph))->guests);
    if (!report->vm)
        return;
    const GPtrArray *vms = report->vm->vms;
    if (vms->len > 1) {
        g_autofree char *known = vm_finder_describe(graph_vm_finder(graph));
        add(sentences,
            "The VMs run side by side, so a fix for one does not shorten another. --focus "
            "picks one of %s.",
            known);
    }
    describe_readings(sentences, report);
    for (guint i = 0; i < vms->len && sentences->len < MOST_SENTENCES; i++) {
        const Vm *vm = vms->pdata[i];
        add_polling_caveats(sentences, graph, vm);
        if (vm->guessed)
            add(sentences, "Which vCPUs make up %s is a guess from the order of their tids.",
                vm->name);
    }
}
