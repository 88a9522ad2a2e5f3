#include "graph/vm/vm_grouping.h"

#include "base/intern.h"

/* VMs that start at the same time interleave their tids; this many are considered. */
enum { NEARBY_GROUPS = 64 };

/* vCPUs that are known to be of one VM. */
typedef struct {
    GPtrArray *members; /* FoundVcpu; NULL once it is merged into another */
    GHashTable *numbers;
    int32_t pid, first_tid;
    int family;
    bool guessed;
} Group;

typedef struct {
    Group *groups; /* one for each vCPU to begin with, by tid */
    guint count;
    GHashTable *group_of; /* ThreadId -> Group */
} Grouping;

/* A vCPU is a thread of the process that made it, and one that has called exec leads its own. */
static int32_t process_of(const Model *model, const Thread *vcpu)
{
    if (vcpu->pid != NO_TID || vcpu->parent == NO_THREAD)
        return vcpu->pid;
    const Thread *parent = model_thread(model, vcpu->parent);
    return parent->pid == NO_TID && parent->executable ? parent->tid : parent->pid;
}

static Group *group_of(const Grouping *grouping, ThreadId thread)
{
    return g_hash_table_lookup(grouping->group_of, GUINT_TO_POINTER(thread));
}

static void add_member(Grouping *grouping, Group *group, FoundVcpu *vcpu)
{
    g_ptr_array_add(group->members, vcpu);
    g_hash_table_insert(grouping->group_of, GUINT_TO_POINTER(vcpu->thread->id), group);
    if (vcpu->name.number != NO_NUMBER)
        g_hash_table_add(group->numbers, GINT_TO_POINTER(vcpu->name.number));
}

static bool has_number(const Group *group, int32_t number)
{
    return g_hash_table_contains(group->numbers, GINT_TO_POINTER(number));
}

static void group_clear(Group *group)
{
    g_clear_pointer(&group->members, g_ptr_array_unref);
    g_clear_pointer(&group->numbers, g_hash_table_unref);
}

static bool may_merge(const Group *a, const Group *b)
{
    if (!a || !b || a == b || a->family != b->family ||
        (a->pid != NO_TID && b->pid != NO_TID && a->pid != b->pid))
        return false;
    const Group *small = a->members->len < b->members->len ? a : b, *large = small == a ? b : a;
    for (guint i = 0; i < small->members->len; i++) {
        const FoundVcpu *vcpu = small->members->pdata[i];
        if (has_number(large, vcpu->name.number))
            return false;
    }
    return true;
}

/* Gives the merged group, or NULL if the two cannot be one VM. */
static Group *merge(Grouping *grouping, Group *a, Group *b)
{
    if (!may_merge(a, b))
        return NULL;
    Group *small = a->members->len < b->members->len ? a : b, *large = small == a ? b : a;
    for (guint i = 0; i < small->members->len; i++)
        add_member(grouping, large, small->members->pdata[i]);
    large->pid = MAX(a->pid, b->pid);
    large->first_tid = MIN(a->first_tid, b->first_tid);
    large->guessed |= small->guessed;
    group_clear(small);
    return large;
}

/* Merges `vcpu` with the last one that had the same key. */
static void merge_by_key(Grouping *grouping, GHashTable *last, uint32_t key, ThreadId vcpu)
{
    void *other;
    if (g_hash_table_lookup_extended(last, GUINT_TO_POINTER(key), NULL, &other))
        merge(grouping, group_of(grouping, GPOINTER_TO_UINT(other)), group_of(grouping, vcpu));
    g_hash_table_insert(last, GUINT_TO_POINTER(key), GUINT_TO_POINTER(vcpu));
}

static void merge_by_descent(Grouping *grouping, const GArray *found)
{
    g_autoptr(GHashTable) by_pid = g_hash_table_new(NULL, NULL);
    g_autoptr(GHashTable) by_parent = g_hash_table_new(NULL, NULL);
    for (guint i = 0; i < found->len; i++) {
        const Thread *thread = g_array_index(found, FoundVcpu, i).thread;
        if (thread->pid != NO_TID)
            merge_by_key(grouping, by_pid, (uint32_t)thread->pid, thread->id);
        if (thread->parent != NO_THREAD)
            merge_by_key(grouping, by_parent, thread->parent, thread->id);
    }
}

static int by_falling_count(const void *left, const void *right)
{
    const WakeCount *a = left, *b = right;
    return (a->count < b->count) - (a->count > b->count);
}

/* The strongest ties go first, so that a stray wake-up finds its numbers taken. */
static void merge_by_wakeups(Grouping *grouping, GArray *wake_counts)
{
    g_array_sort(wake_counts, by_falling_count);
    for (guint i = 0; i < wake_counts->len; i++) {
        const WakeCount *wakes = &g_array_index(wake_counts, WakeCount, i);
        merge(grouping, group_of(grouping, wakes->waker), group_of(grouping, wakes->vcpu));
    }
}

static int by_first_tid(const void *left, const void *right)
{
    const Group *a = *(Group *const *)left, *b = *(Group *const *)right;
    return a->first_tid - b->first_tid;
}

static GPtrArray *remaining_groups(const Grouping *grouping)
{
    GPtrArray *groups = g_ptr_array_new();
    for (guint i = 0; i < grouping->count; i++) {
        if (grouping->groups[i].members)
            g_ptr_array_add(groups, &grouping->groups[i]);
    }
    g_ptr_array_sort(groups, by_first_tid);
    return groups;
}

/* Joins the nearest earlier VM that has room for it: a VMM starts its vCPUs in order. */
static bool join_earlier(Grouping *grouping, GPtrArray *vms, Group *group)
{
    guint nearest = 0, candidates = 0;
    for (guint i = vms->len; i-- > 0 && vms->len - i <= NEARBY_GROUPS;) {
        if (may_merge(vms->pdata[i], group) && candidates++ == 0)
            nearest = i;
    }
    if (!candidates)
        return false;
    group->guessed |= candidates > 1 || g_hash_table_size(group->numbers) == 0;
    vms->pdata[nearest] = merge(grouping, vms->pdata[nearest], group);
    return true;
}

static void merge_by_tid_order(Grouping *grouping)
{
    g_autoptr(GPtrArray) groups = remaining_groups(grouping);
    g_autoptr(GPtrArray) vms = g_ptr_array_new();
    for (guint i = 0; i < groups->len; i++) {
        if (!join_earlier(grouping, vms, groups->pdata[i]))
            g_ptr_array_add(vms, groups->pdata[i]);
    }
}

static int by_tid(const void *left, const void *right)
{
    const FoundVcpu *a = left, *b = right;
    return a->thread->tid - b->thread->tid;
}

static int member_by_tid(const void *left, const void *right)
{
    return by_tid(*(FoundVcpu *const *)left, *(FoundVcpu *const *)right);
}

static int by_number(const void *left, const void *right)
{
    const Vcpu *a = left, *b = right;
    return (a->number > b->number) - (a->number < b->number);
}

static const char *unique_id(const Group *group, GHashTable *uses)
{
    int32_t id = group->pid != NO_TID ? group->pid : group->first_tid;
    guint use = GPOINTER_TO_UINT(g_hash_table_lookup(uses, GINT_TO_POINTER(id))) + 1;
    g_hash_table_insert(uses, GINT_TO_POINTER(id), GUINT_TO_POINTER(use));
    return use == 1 ? intern_printf("vm%d", id) : intern_printf("vm%d.%u", id, use);
}

static Vm *vm_of_group(Group *group, const char *id)
{
    Vm *vm = g_new(Vm, 1);
    *vm = (Vm){id,
               id,
               group->pid,
               g_array_new(false, false, sizeof(Vcpu)),
               g_array_new(false, false, sizeof(ThreadId)),
               group->guessed};
    g_ptr_array_sort(group->members, member_by_tid);
    int32_t free_number = 0;
    for (guint i = 0; i < group->members->len; i++) {
        const FoundVcpu *found = group->members->pdata[i];
        while (has_number(group, free_number))
            free_number++;
        int32_t number = found->name.number == NO_NUMBER ? free_number++ : found->name.number;
        Vcpu vcpu = {found->thread->id, (uint32_t)number};
        g_array_append_val(vm->vcpus, vcpu);
    }
    g_array_sort(vm->vcpus, by_number);
    return vm;
}

static void vm_free(void *data)
{
    Vm *vm = data;
    g_array_unref(vm->vcpus);
    g_array_unref(vm->devices);
    g_free(vm);
}

GPtrArray *group_vcpus(const Model *model, GArray *found, GArray *wake_counts)
{
    g_autofree Group *all = g_new0(Group, found->len);
    g_autoptr(GHashTable) membership = g_hash_table_new(NULL, NULL);
    Grouping grouping = {all, found->len, membership};
    g_array_sort(found, by_tid);
    for (guint i = 0; i < found->len; i++) {
        FoundVcpu *vcpu = &g_array_index(found, FoundVcpu, i);
        all[i] = (Group){g_ptr_array_new(), g_hash_table_new(NULL, NULL),
                         process_of(model, vcpu->thread), vcpu->thread->tid, vcpu->name.family};
        add_member(&grouping, &all[i], vcpu);
    }
    merge_by_descent(&grouping, found);
    merge_by_wakeups(&grouping, wake_counts);
    merge_by_tid_order(&grouping);

    GPtrArray *vms = g_ptr_array_new_with_free_func(vm_free);
    g_autoptr(GPtrArray) groups = remaining_groups(&grouping);
    g_autoptr(GHashTable) id_uses = g_hash_table_new(NULL, NULL);
    for (guint i = 0; i < groups->len; i++) {
        g_ptr_array_add(vms, vm_of_group(groups->pdata[i], unique_id(groups->pdata[i], id_uses)));
        group_clear(groups->pdata[i]);
    }
    return vms;
}
