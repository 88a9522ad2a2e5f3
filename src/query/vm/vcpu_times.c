#include "query/vm/vcpu_times.h"

#include "base/intern.h"
#include "graph/vm/pair_sums.h"

static const State reported_states[] = {STATE_RUNNING, STATE_SLEEP, STATE_RUNNABLE,
                                        STATE_PREEMPTED};

typedef struct {
    int64_t ns[STATE_COUNT]; /* blocked counts as sleep, and an open interval as unknown */
} StateTimes;

/* The vCPUs' time that went to other tasks in one way. */
typedef struct {
    PairSums sums;
    GHashTable *by_vm; /* Vm -> tally by the task's last name; NULL until it is asked for */
} Blame;

struct VcpuTimes {
    const Model *model;
    VmFinder *finder;
    GArray *states; /* StateTimes, by ThreadId */
    Blame preempted, blocked;
};

static StateTimes *states_of(VcpuTimes *times, ThreadId thread)
{
    if (times->states->len <= thread)
        g_array_set_size(times->states, thread + 1);
    return &g_array_index(times->states, StateTimes, thread);
}

static void take_interval(void *data, const Interval *interval)
{
    VcpuTimes *times = data;
    int64_t ns = interval->end - interval->start;
    State state = interval->state == STATE_BLOCKED ? STATE_SLEEP : interval->state;
    if (interval->flags & (INTERVAL_OPEN_START | INTERVAL_OPEN_END))
        state = STATE_UNKNOWN;
    states_of(times, interval->thread)->ns[state] += ns;
    if (interval->other != NO_THREAD && (state == STATE_SLEEP || state == STATE_PREEMPTED)) {
        Blame *blame = state == STATE_SLEEP ? &times->blocked : &times->preempted;
        pair_sums_add(&blame->sums, (ThreadPair){interval->thread, interval->other}, ns);
    }
}

VcpuTimes *vcpu_times_new(const Model *model, VmFinder *finder)
{
    VcpuTimes *times = g_new(VcpuTimes, 1);
    *times = (VcpuTimes){model, finder, g_array_new(false, true, sizeof(StateTimes))};
    pair_sums_init(&times->preempted.sums);
    pair_sums_init(&times->blocked.sums);
    vm_finder_listen(finder, take_interval, times);
    return times;
}

static void blame_clear(Blame *blame)
{
    pair_sums_clear(&blame->sums);
    g_clear_pointer(&blame->by_vm, g_hash_table_unref);
}

void vcpu_times_free(VcpuTimes *times)
{
    blame_clear(&times->preempted);
    blame_clear(&times->blocked);
    g_array_unref(times->states);
    g_free(times);
}

static GHashTable *tally_of_vm(Blame *blame, const Vm *vm)
{
    GHashTable *tally = g_hash_table_lookup(blame->by_vm, vm);
    if (!tally)
        g_hash_table_insert(blame->by_vm, (void *)vm, tally = tally_new());
    return tally;
}

static GHashTable *blamed_names(const VcpuTimes *times, Blame *blame, const Vm *vm)
{
    if (!blame->by_vm) {
        blame->by_vm = g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_hash_table_unref);
        for (guint i = 0; i < blame->sums.sums->len; i++) {
            ThreadPair pair;
            int64_t ns = pair_sums_at(&blame->sums, i, &pair);
            tally_add(tally_of_vm(blame, vm_finder_vm_of(times->finder, pair.vcpu)),
                      model_thread(times->model, pair.other)->name, ns);
        }
    }
    return tally_of_vm(blame, vm);
}

/* Adds OWNER_STATE for each state, and gives OWNER_time. */
static Total add_states(Metrics *metrics, const char *owner, const StateTimes *states)
{
    Total total = {intern_printf("%s_time", owner)};
    for (size_t i = 0; i < G_N_ELEMENTS(reported_states); i++)
        total.ns = add_times(total.ns, states->ns[reported_states[i]]);
    for (size_t i = 0; i < G_N_ELEMENTS(reported_states); i++) {
        State state = reported_states[i];
        metrics_add(metrics, intern_printf("%s_%s", owner, state_name(state)), states->ns[state],
                    &total);
    }
    return total;
}

Total vcpu_times_add_metrics(VcpuTimes *times, const Vm *vm, Metrics *metrics)
{
    StateTimes sum = {{0}};
    for (guint i = 0; i < vm->vcpus->len; i++) {
        const Vcpu *vcpu = &g_array_index(vm->vcpus, Vcpu, i);
        const StateTimes *states = states_of(times, vcpu->thread);
        add_states(metrics, intern_printf("vcpu%u", vcpu->number), states);
        for (State state = 0; state < STATE_COUNT; state++)
            sum.ns[state] = add_times(sum.ns[state], states->ns[state]);
    }
    Total total = add_states(metrics, "total_vcpu", &sum);
    metrics_add(metrics, total.name, total.ns, NULL);
    metrics_add_ranked(metrics, "preempted", blamed_names(times, &times->preempted, vm), &total);
    metrics_add_ranked(metrics, "blocked", blamed_names(times, &times->blocked, vm), &total);
    return total;
}

int64_t vcpu_times_left_out(VcpuTimes *times, ThreadId vcpu)
{
    return states_of(times, vcpu)->ns[STATE_UNKNOWN];
}
