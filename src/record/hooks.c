#include "record/hooks.h"

#include "base/intern.h"
#include "record/bpf/protocol.h"
#include "record/kvm.h"
#include "record/request_hooks.h"
#include "recorder.skel.h"

#include <bpf/btf.h>
#include <errno.h>

typedef enum {
    REQUIRED = 1,
    IN_SUMMARY = 2,
    SCOPED_ONLY = 4,
    X86_ONLY = 8,
    ARM_ONLY = 16,
    EXITS_ONLY = 32,
    WITH_FAULT_TRACEPOINT = 1 << 12,
    WITHOUT_FAULT_TRACEPOINT = 1 << 13,
#ifdef __x86_64__
    OTHER_ARCHITECTURE = ARM_ONLY,
#else
    OTHER_ARCHITECTURE = X86_ONLY,
#endif
} HookFlags;

typedef struct {
    const char *tracepoint, *program;
    HookFlags flags;
    const char *exit; /* the tracepoint that ends the interrupt which this one begins */
} Hook;

static const Hook hooks[] = {
    {"sched_switch", "on_switch", REQUIRED | IN_SUMMARY},
    {"sched_waking", "on_waking", REQUIRED | IN_SUMMARY},
    {"sched_wakeup_new", "on_wakeup_new", REQUIRED},
    {"sched_migrate_task", "on_migrate", REQUIRED},
    {"task_newtask", "on_new_task", REQUIRED | IN_SUMMARY},
    {"sched_process_exec", "on_exec", REQUIRED | IN_SUMMARY},
    {"sched_process_exit", "on_exit", IN_SUMMARY},
    {"task_rename", "on_rename", IN_SUMMARY},
    {"cgroup_attach_task", "on_cgroup_move", IN_SUMMARY},
    {"irq_handler_entry", "enter_device", 0, "irq_handler_exit"},
    {"softirq_entry", "enter_softirq", 0, "softirq_exit"},
    {"hrtimer_expire_entry", "enter_hrtimer", 0, "hrtimer_expire_exit"},
    {"timer_expire_entry", "enter_timer", 0, "timer_expire_exit"},
    {"call_function_entry", "enter_call_function", X86_ONLY, "call_function_exit"},
    {"call_function_single_entry", "enter_call_function", X86_ONLY, "call_function_single_exit"},
    {"irq_work_entry", "enter_irq_work", X86_ONLY, "irq_work_exit"},
    {"ipi_entry", "enter_ipi", ARM_ONLY, "ipi_exit"},
    {"netif_rx", "on_local_packet"},
    {"mm_filemap_fault", "on_file_fault", WITH_FAULT_TRACEPOINT},
    {"mm_filemap_add_to_page_cache", "on_page_cached", WITHOUT_FAULT_TRACEPOINT},
    {"block_rq_insert", "on_block_insert", SCOPED_ONLY},
    {"block_rq_issue", "on_block_issue"},
    {"block_rq_complete", "on_block_complete"},
    {"kvm_vcpu_wakeup", "on_kvm_vcpu_wakeup"},
    {"kvm_msi_set_irq", "on_kvm_msi", X86_ONLY},
    {"kvm_set_irq", "on_kvm_line"},
    {"kvm_apic_accept_irq", "on_kvm_accept", X86_ONLY},
    {"kvm_apic_ipi", "on_kvm_ipi", X86_ONLY},
    {"vgic_update_irq_pending", "on_kvm_arm_line", ARM_ONLY},
    {"kvm_entry", "on_kvm_entry", EXITS_ONLY | REQUIRED},
    {"kvm_exit", "on_kvm_exit", EXITS_ONLY | REQUIRED},
};

static bool is_wanted(const Hook *hook, const RawSettings *settings)
{
    return !(hook->flags & OTHER_ARCHITECTURE) &&
           !(hook->flags &
             (settings->has_fault_tracepoint ? WITHOUT_FAULT_TRACEPOINT : WITH_FAULT_TRACEPOINT)) &&
           !((hook->flags & SCOPED_ONLY) && settings->scope == SCOPE_SYSTEM) &&
           (!(hook->flags & EXITS_ONLY) || settings->exits) &&
           ((hook->flags & IN_SUMMARY) || !settings->summary);
}

static struct bpf_program *program_of(const struct recorder_bpf *bpf, const Hook *hook)
{
    return bpf_object__find_program_by_name(bpf->obj, hook->program);
}

/* leave_X goes with enter_X. */
static struct bpf_program *exit_program_of(const struct recorder_bpf *bpf, const Hook *hook)
{
    g_autofree char *name = g_strconcat("leave", strchr(hook->program, '_'), NULL);
    return bpf_object__find_program_by_name(bpf->obj, name);
}

/* -1 if the kernel has no such tracepoint. */
static int count_arguments(const struct btf *btf, const char *tracepoint)
{
    g_autofree char *name = g_strconcat("btf_trace_", tracepoint, NULL);
    int id = btf__find_by_name_kind(btf, name, BTF_KIND_TYPEDEF);
    if (id < 0)
        return -1;
    const struct btf_type *pointer = btf__type_by_id(btf, btf__type_by_id(btf, id)->type);
    return btf_vlen(btf__type_by_id(btf, pointer->type)) - 1; /* the first is the probe's own */
}

bool hooks_choose(struct recorder_bpf *bpf, const struct btf *btf, const RecordOptions *options,
                  Trace *trace, GError **error)
{
    RawSettings *settings = &bpf->rodata->settings;
    settings->switch_has_state = count_arguments(btf, "sched_switch") > 3;
    settings->request_is_second = count_arguments(btf, "block_rq_issue") > 1;
    settings->has_fault_tracepoint = count_arguments(btf, "mm_filemap_fault") >= 0;
    bool has_resume = count_arguments(btf, "sched_exit_tp") >= 0;
    bool has_blocks = count_arguments(btf, "block_rq_issue") >= 0;
    bool recent = btf__find_by_name_kind(btf, "bpf_ringbuf", BTF_KIND_STRUCT) >= 0;
    if (btf__find_by_name_kind(btf, "bpf_get_task_stack", BTF_KIND_FUNC) < 0)
        trace_set_fact(trace, "skipped_helpers",
                       "bpf_get_task_stack: no kernel stacks of threads that were found asleep");
    request_hooks_choose(bpf, btf, !options->summary);
    if (!recent)
        return fail(error, "recording needs Linux 5.8 or later, and this is %s", trace->kernel);
    settings->exits = options->exits;
    if (options->exits && !find_exit_fields(settings, error))
        return false;

    for (size_t i = 0; i < G_N_ELEMENTS(hooks); i++) {
        bool loadable = has_blocks || !g_str_has_prefix(hooks[i].tracepoint, "block_");
        bpf_program__set_autoload(program_of(bpf, &hooks[i]),
                                  loadable && is_wanted(&hooks[i], settings));
    }
    bpf_program__set_autoload(bpf->progs.on_resume, has_resume);
    bpf_program__set_autoload(bpf->progs.on_resume_probe, settings->stacks && !has_resume);
    bpf_program__set_autoload(bpf->progs.on_sample, options->frequency && !options->summary);
    return true;
}

static bool keep(GPtrArray *links, struct bpf_link *link)
{
    if (link)
        g_ptr_array_add(links, link);
    return link;
}

static bool attach(const struct recorder_bpf *bpf, const Hook *hook, GPtrArray *links)
{
    const struct bpf_program *program = program_of(bpf, hook);
    if (bpf_program__type(program) == BPF_PROG_TYPE_TRACING)
        return keep(links, bpf_program__attach_trace(program));
    if (bpf_program__type(program) == BPF_PROG_TYPE_TRACEPOINT)
        return keep(links, bpf_program__attach_tracepoint(program, "kvm", hook->tracepoint));
    if (hook->exit &&
        !keep(links, bpf_program__attach_raw_tracepoint(exit_program_of(bpf, hook), hook->exit)))
        return false;
    if (keep(links, bpf_program__attach_raw_tracepoint(program, hook->tracepoint)))
        return true;
    if (hook->exit)
        g_ptr_array_remove_index(links, links->len - 1);
    return false;
}

/* Gives the hook's name, or NULL. The compiler decides what the function is called. */
static const char *attach_resume(const struct recorder_bpf *bpf, GPtrArray *links)
{
    static const char *const functions[] = {"finish_task_switch.isra.0", "finish_task_switch"};
    if (bpf_program__autoload(bpf->progs.on_resume) &&
        keep(links, bpf_program__attach_raw_tracepoint(bpf->progs.on_resume, "sched_exit_tp")))
        return "sched_exit_tp";
    const struct bpf_program *probe = bpf->progs.on_resume_probe;
    /* Without this, libbpf would define a probe in tracefs, where a kill would leave it. */
    bool has_kprobes = g_file_test("/sys/bus/event_source/devices/kprobe", G_FILE_TEST_EXISTS);
    for (size_t i = 0; has_kprobes && i < G_N_ELEMENTS(functions); i++) {
        if (bpf_program__autoload(probe) &&
            keep(links, bpf_program__attach_kprobe(probe, false, functions[i])))
            return functions[i];
    }
    return NULL;
}

bool hooks_attach(struct recorder_bpf *bpf, GPtrArray *links, Trace *trace, GError **error)
{
    g_autoptr(GString) skipped = g_string_new(NULL);
    for (const Hook *hook = hooks; hook < hooks + G_N_ELEMENTS(hooks); hook++) {
        if (!is_wanted(hook, &bpf->rodata->settings) || attach(bpf, hook, links))
            continue;
        if (hook->flags & REQUIRED)
            return fail(error, "cannot attach to the tracepoint %s: %s", hook->tracepoint,
                        g_strerror(errno));
        g_string_append_printf(skipped, " %s", hook->tracepoint);
    }
    const char *resume = attach_resume(bpf, links);
    if (bpf->rodata->settings.stacks) {
        bpf->bss->control.resume_hook = resume != NULL;
        trace_set_fact(trace, "short_wait_stacks",
                       resume ? intern_printf("sampled at %s", resume) : "all");
        if (!resume)
            g_string_append(skipped, " sched_exit_tp finish_task_switch");
    }
    trace_set_fact(trace, "request_marks", request_hooks_attach(bpf, links) ? "yes" : "no");
    if (skipped->len)
        trace_set_fact(trace, "skipped_hooks", skipped->str + 1);
    return true;
}
