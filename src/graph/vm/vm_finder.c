#include "graph/vm/vm_finder.h"

#include "graph/vm/pair_sums.h"
#include "graph/vm/vm_grouping.h"
#include "graph/vm/vm_name.h"

enum { MOST_DESCRIBED = 12 };

typedef struct {
    const Thread *thread;
    const char *judged_name; /* the name that `name` was worked out from */
    VcpuName name;
    int64_t named_since; /* when it took its first vCPU's name; MAX_TIME if it has none */
    int64_t kvm_since;   /* its first event as KVM's vCPU; MAX_TIME if it has none */
    int32_t kvm_number;
    uint16_t last_cpu;
    Vm *vm;
} Candidate;

struct VmFinder {
    const Model *model;
    VcpuNames *names;
    GArray *candidates; /* Candidate, by ThreadId */
    PairSums wakes;     /* how often `other` woke `vcpu` */
    VcpuListener listener;
    void *listener_data;
    GPtrArray *vms; /* NULL until they are asked for */
};

static Candidate *candidate_of(VmFinder *finder, ThreadId thread)
{
    while (G_UNLIKELY(finder->candidates->len <= thread)) {
        Candidate candidate = {.thread = model_thread(finder->model, finder->candidates->len),
                               .named_since = MAX_TIME,
                               .kvm_since = MAX_TIME,
                               .kvm_number = NO_NUMBER,
                               .last_cpu = NO_CPU};
        g_array_append_val(finder->candidates, candidate);
    }
    return &g_array_index(finder->candidates, Candidate, thread);
}

/* A thread that a vCPU starts, such as a device's worker, has the vCPU's name at first. */
static bool name_is_inherited(const Model *model, const Thread *thread)
{
    if (thread->parent == NO_THREAD || thread->names->len != 1)
        return false;
    int64_t birth = g_array_index(thread->names, Naming, 0).since;
    return thread_name_at(model_thread(model, thread->parent), birth) == thread->name;
}

static void judge_name(const VmFinder *finder, Candidate *candidate)
{
    const Thread *thread = candidate->thread;
    candidate->judged_name = thread->name;
    candidate->name = vcpu_names_match(finder->names, thread->name);
    if (!thread->names->len || name_is_inherited(finder->model, thread))
        candidate->name = (VcpuName){0, NO_NUMBER};
    if (!candidate->name.family) {
        candidate->named_since = MAX_TIME;
    } else if (candidate->named_since == MAX_TIME) {
        guint last = thread->names->len - 1;
        candidate->named_since = last ? g_array_index(thread->names, Naming, last).since : 0;
    }
}

static bool seems_vcpu(const Candidate *candidate)
{
    return candidate->name.family || candidate->kvm_since != MAX_TIME;
}

/* KVM pins a guest's timer to the CPU that its vCPU last ran on. Where interrupts cannot be told,
 * a wake-up on that CPU may be the timer's, and must not tie the vCPU to another VM's. */
static void count_wake(VmFinder *finder, const Interval *wait, uint16_t last_cpu)
{
    const Candidate *waker = candidate_of(finder, wait->other);
    if (!(wait->flags & INTERVAL_GUESSED_WAKER) || wait->cpu != last_cpu || !seems_vcpu(waker))
        pair_sums_add(&finder->wakes, (ThreadPair){wait->thread, wait->other}, 1);
}

static void take_intervals(void *data, const Interval *intervals, size_t count)
{
    VmFinder *finder = data;
    for (const Interval *interval = intervals; interval < intervals + count; interval++) {
        Candidate *candidate = candidate_of(finder, interval->thread);
        if (G_UNLIKELY(candidate->judged_name != candidate->thread->name))
            judge_name(finder, candidate);
        if (interval->start < candidate->named_since &&
            (candidate->name.family || interval->end < candidate->kvm_since))
            continue;
        if (interval->state == STATE_RUNNING)
            candidate->last_cpu = interval->cpu;
        else if (interval->wake == WAKE_THREAD && interval->other != NO_THREAD)
            count_wake(finder, interval, candidate->last_cpu);
        if (finder->listener)
            finder->listener(finder->listener_data, interval);
    }
}

static void take_kvm_event(void *data, const ResolvedEvent *resolved)
{
    if (resolved->current == NO_THREAD)
        return;
    Candidate *candidate = candidate_of(data, resolved->current);
    const Event *event = resolved->event;
    candidate->kvm_since = MIN(candidate->kvm_since, resolved->time);
    if (event->kind != EVENT_KVM_VCPU_WAKEUP && event->kvm.vcpu >= 0)
        candidate->kvm_number = event->kvm.vcpu;
}

VmFinder *vm_finder_new(Model *model, const char *pattern)
{
    VmFinder *finder = g_new0(VmFinder, 1);
    finder->model = model;
    finder->names = vcpu_names_new(pattern);
    finder->candidates = g_array_new(false, false, sizeof(Candidate));
    pair_sums_init(&finder->wakes);
    uint64_t kinds =
        EVENT_BIT(EVENT_KVM_ENTRY) | EVENT_BIT(EVENT_KVM_EXIT) | EVENT_BIT(EVENT_KVM_VCPU_WAKEUP);
    model_observe(model, (Observer){take_intervals, take_kvm_event, kinds, finder});
    return finder;
}

void vm_finder_free(VmFinder *finder)
{
    g_clear_pointer(&finder->vms, g_ptr_array_unref);
    pair_sums_clear(&finder->wakes);
    g_array_unref(finder->candidates);
    vcpu_names_free(finder->names);
    g_free(finder);
}

void vm_finder_listen(VmFinder *finder, VcpuListener listener, void *data)
{
    finder->listener = listener;
    finder->listener_data = data;
}

static GArray *found_vcpus(VmFinder *finder)
{
    GArray *found = g_array_new(false, false, sizeof(FoundVcpu));
    for (ThreadId id = 0; id < model_thread_count(finder->model); id++) {
        Candidate *candidate = candidate_of(finder, id);
        judge_name(finder, candidate);
        FoundVcpu vcpu = {candidate->thread, candidate->name};
        if (vcpu.name.number == NO_NUMBER)
            vcpu.name.number = candidate->kvm_number;
        if (vcpu.thread->observed && seems_vcpu(candidate))
            g_array_append_val(found, vcpu);
    }
    return found;
}

static GArray *wake_counts(const VmFinder *finder)
{
    GArray *counts = g_array_new(false, false, sizeof(WakeCount));
    for (guint i = 0; i < finder->wakes.sums->len; i++) {
        ThreadPair pair;
        int64_t count = pair_sums_at(&finder->wakes, i, &pair);
        WakeCount wakes = {pair.other, pair.vcpu, (uint64_t)count};
        g_array_append_val(counts, wakes);
    }
    return counts;
}

const GPtrArray *vm_finder_vms(VmFinder *finder)
{
    if (finder->vms)
        return finder->vms;
    g_autoptr(GArray) found = found_vcpus(finder);
    g_autoptr(GArray) counts = wake_counts(finder);
    finder->vms = group_vcpus(finder->model, found, counts);
    name_vms(finder->model, finder->vms);
    for (guint i = 0; i < finder->vms->len; i++) {
        Vm *vm = finder->vms->pdata[i];
        for (guint j = 0; j < vm->vcpus->len; j++)
            candidate_of(finder, g_array_index(vm->vcpus, Vcpu, j).thread)->vm = vm;
    }
    return finder->vms;
}

Vm *vm_finder_vm_of(VmFinder *finder, ThreadId thread)
{
    vm_finder_vms(finder);
    return thread == NO_THREAD ? NULL : candidate_of(finder, thread)->vm;
}

/* Adds the VM that each of `threads` wakes most often. */
static void add_most_woken(VmFinder *finder, GHashTable *threads, GHashTable *matches)
{
    g_autofree int64_t *most = g_new0(int64_t, finder->candidates->len);
    g_autoptr(GHashTable) chosen = g_hash_table_new(NULL, NULL);
    for (guint i = 0; i < finder->wakes.sums->len; i++) {
        ThreadPair pair;
        int64_t count = pair_sums_at(&finder->wakes, i, &pair);
        Vm *vm = vm_finder_vm_of(finder, pair.vcpu);
        void *waker = GUINT_TO_POINTER(pair.other);
        if (vm && count > most[pair.other] && g_hash_table_contains(threads, waker)) {
            most[pair.other] = count;
            g_hash_table_insert(chosen, waker, vm);
        }
    }
    g_autoptr(GList) vms = g_hash_table_get_values(chosen);
    for (const GList *vm = vms; vm; vm = vm->next)
        g_hash_table_add(matches, vm->data);
}

static bool was_started_by(VmFinder *finder, const Vm *vm, GHashTable *threads)
{
    const Thread *vcpu = candidate_of(finder, g_array_index(vm->vcpus, Vcpu, 0).thread)->thread;
    return g_hash_table_contains(threads, GUINT_TO_POINTER(vcpu->parent));
}

GPtrArray *vm_finder_match(VmFinder *finder, const char *who, VmMatch match)
{
    const GPtrArray *vms = vm_finder_vms(finder);
    gint64 id = 0;
    g_ascii_string_to_signed(who, 10, 1, MAX_TID, &id, NULL);
    g_autoptr(GHashTable) matches = g_hash_table_new(NULL, NULL);
    g_autoptr(GHashTable) pids = g_hash_table_new(NULL, NULL);
    g_autoptr(GHashTable) named = g_hash_table_new(NULL, NULL);
    g_autoptr(GHashTable) wakers = g_hash_table_new(NULL, NULL);
    g_hash_table_add(pids, GINT_TO_POINTER(id));
    for (ThreadId i = 0; i < finder->candidates->len; i++) {
        const Candidate *candidate = candidate_of(finder, i);
        const Thread *thread = candidate->thread;
        if (thread_is_idle(thread) || (thread->tid != id && strcmp(thread->name, who) != 0))
            continue;
        g_hash_table_add(named, GUINT_TO_POINTER(i));
        if (candidate->vm)
            g_hash_table_add(matches, candidate->vm);
        else if (match == MATCH_ANY_THREAD || is_vmm_name(thread->name))
            g_hash_table_add(wakers, GUINT_TO_POINTER(i));
        if (thread->pid != NO_TID && (match == MATCH_ANY_THREAD || thread->pid == thread->tid))
            g_hash_table_add(pids, GINT_TO_POINTER(thread->pid));
    }
    for (guint i = 0; i < vms->len; i++) {
        Vm *vm = vms->pdata[i];
        if (strcmp(vm->name, who) == 0 || strcmp(vm->id, who) == 0 ||
            g_hash_table_contains(pids, GINT_TO_POINTER(vm->pid)) ||
            was_started_by(finder, vm, named))
            g_hash_table_add(matches, vm);
    }
    if (g_hash_table_size(matches) == 0)
        add_most_woken(finder, wakers, matches);

    GPtrArray *ordered = g_ptr_array_new();
    for (guint i = 0; i < vms->len; i++) {
        if (g_hash_table_contains(matches, vms->pdata[i]))
            g_ptr_array_add(ordered, vms->pdata[i]);
    }
    return ordered;
}

char *vm_finder_describe(VmFinder *finder)
{
    const GPtrArray *vms = vm_finder_vms(finder);
    GString *text = g_string_new(NULL);
    for (guint i = 0; i < MIN(vms->len, MOST_DESCRIBED); i++) {
        const Vm *vm = vms->pdata[i];
        g_autofree char *id = g_strconcat(vm->id, ", ", NULL);
        g_string_append_printf(text, "%s%s (%s%u vCPU%s)", i ? ", " : "", vm->name,
                               vm->name == vm->id ? "" : id, vm->vcpus->len,
                               vm->vcpus->len == 1 ? "" : "s");
    }
    if (vms->len > MOST_DESCRIBED)
        g_string_append_printf(text, " and %u more", vms->len - MOST_DESCRIBED);
    return g_string_free(text, false);
}
