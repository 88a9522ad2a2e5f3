#include "query/select.h"

#include "base/intern.h"
#include "base/near.h"
#include "graph/vm/vm_causes.h"
#include "query/blame.h"

enum { MAX_CANDIDATES = 8, PLACEHOLDER_PART = 8 };

static int most_active_first(const void *a, const void *b)
{
    int64_t left = thread_active_ns(*(const Thread *const *)a);
    int64_t right = thread_active_ns(*(const Thread *const *)b);
    return (left < right) - (left > right);
}

/* For a user who has to choose: "name (tid), name (tid)". */
static char *list_busiest(const Model *model)
{
    g_autoptr(GPtrArray) threads = g_ptr_array_new();
    for (ThreadId id = 0; id < model_thread_count(model); id++) {
        if (model_thread(model, id)->observed)
            g_ptr_array_add(threads, (Thread *)model_thread(model, id));
    }
    g_ptr_array_sort(threads, most_active_first);
    GString *list = g_string_new(NULL);
    for (guint i = 0; i < MIN(threads->len, MAX_CANDIDATES); i++) {
        const Thread *thread = threads->pdata[i];
        g_string_append_printf(list, "%s%s (%d)", i ? ", " : "", thread->name, thread->tid);
    }
    return g_string_free(list, false);
}

typedef enum {
    BY_TID,
    BY_PID,
    BY_LONG_PROCESS_NAME, /* its first 15 bytes may also name threads of other processes */
    BY_NAME,
    BY_PROCESS_NAME,
    BY_FORMER_NAME,
    MATCH_COUNT
} Match;

static bool matches(const Thread *thread, Match match, const char *who, int64_t number)
{
    if (match == BY_TID || match == BY_PID)
        return number > 0 && (match == BY_TID ? thread->tid : thread->pid) == number;
    if (match == BY_NAME)
        return comm_matches(thread->name, who);
    if (match == BY_PROCESS_NAME ||
        (match == BY_LONG_PROCESS_NAME && strlen(who) >= sizeof(Comm))) {
        const char *slash = thread->process_name ? strrchr(thread->process_name, '/') : NULL;
        return g_strcmp0(thread->process_name, who) == 0 || (slash && strcmp(slash + 1, who) == 0);
    }
    for (guint i = 0; match == BY_FORMER_NAME && i < thread->names->len; i++) {
        if (comm_matches(g_array_index(thread->names, Naming, i).name, who))
            return true;
    }
    return false;
}

static void fail_with_near_names(const Model *model, const char *who, GError **error)
{
    g_autoptr(GHashTable) names = g_hash_table_new(NULL, NULL);
    for (ThreadId id = 0; id < model_thread_count(model); id++) {
        const Thread *thread = model_thread(model, id);
        if (thread->names->len)
            g_hash_table_add(names, (char *)thread->name);
        if (thread->process_name)
            g_hash_table_add(names, (char *)thread->process_name);
    }
    bool is_number = *who && who[strspn(who, "0123456789")] == '\0';
    g_autofree char *near = is_number ? list_busiest(model) : nearest_names(who, names);
    g_set_error(
        error, WHYWAIT_ERROR, ERROR_FAILED,
        "no thread or process '%s' is in the trace\n%s: %s\n'whywait threads' lists them all", who,
        is_number ? "the busiest" : "the nearest names", *near ? near : "none");
}

/* A process is explained from its main thread, whichever thread the trace shows first. */
static void put_main_thread_first(const Model *model, GArray *threads)
{
    ThreadId *ids = (ThreadId *)threads->data;
    int32_t pid = model_thread(model, ids[0])->pid;
    for (guint i = 0; i < threads->len; i++) {
        ThreadId id = ids[i];
        if (model_thread(model, id)->tid == pid) {
            ids[i] = ids[0];
            ids[0] = id;
            return;
        }
    }
}

static Focus *select_threads(const Model *model, const char *who)
{
    gint64 number = 0;
    g_ascii_string_to_signed(who, 10, 1, INT32_MAX, &number, NULL);
    g_autoptr(GArray) roots = thread_list_new();
    for (Match match = 0; match < MATCH_COUNT; match++) {
        for (ThreadId id = 0; id < model_thread_count(model); id++) {
            const Thread *thread = model_thread(model, id);
            if (!thread_is_idle(thread) && matches(thread, match, who, number))
                g_array_append_val(roots, id);
        }
        if (roots->len) {
            put_main_thread_first(model, roots);
            const char *name =
                thread_full_name(model_thread(model, g_array_index(roots, ThreadId, 0)));
            return focus_of_families(model, match <= BY_PID ? name : intern_string(who), roots);
        }
    }
    return NULL;
}

static Focus *select_vms(const Model *model, const GPtrArray *vms)
{
    if (!vms->len)
        return NULL;
    GArray *threads = thread_list_new();
    for (guint i = 0; i < vms->len; i++) {
        const Vm *vm = vms->pdata[i];
        for (guint cpu = 0; cpu < vm->vcpus->len; cpu++)
            g_array_append_val(threads, g_array_index(vm->vcpus, Vcpu, cpu).thread);
    }
    const Vm *first = vms->pdata[0];
    const char *name = vms->len == 1 ? first->name : intern_printf("%u VMs", vms->len);
    Focus *focus = focus_of_threads(model, name, threads);
    focus->is_vm = true;
    return focus;
}

Focus *select_all_vms(const Model *model, VmFinder *vms)
{
    return select_vms(model, vm_finder_vms(vms));
}

Focus *select_focus(const Model *model, VmFinder *vms, const char *who, Preference preference,
                    GError **error)
{
    g_autoptr(GPtrArray) named = vm_finder_match(vms, who, MATCH_VCPUS_AND_VMM);
    Focus *focus = preference == PREFER_VMS && named->len ? NULL : select_threads(model, who);
    focus = focus ? focus : select_vms(model, named);
    if (!focus)
        fail_with_near_names(model, who, error);
    return focus;
}

static int64_t active_ns(const Model *model, const Focus *focus)
{
    int64_t ns = 0;
    for (guint i = 0; i < focus->threads->len; i++) {
        const Thread *thread = model_thread(model, g_array_index(focus->threads, ThreadId, i));
        ns += MIN(thread_active_ns(thread), MAX_TIME - ns);
    }
    return ns;
}

/* How a command that did next to nothing spent most of its time. */
typedef enum { AWAITS_IO, AWAITS_OTHERS, AWAITS_TIME_OR_VMS } Awaited;

static bool is_of_a_vm(const WaitGraph *graph, ThreadId thread)
{
    const VmWaits *waits = graph_vms(graph);
    for (guint i = 0; i < waits->vms->len; i++) {
        if (vm_has_device(waits->vms->pdata[i], thread))
            return true;
    }
    return vcpu_waits(waits, thread);
}

static Awaited what_it_awaits(const WaitGraph *graph, const Focus *command)
{
    Query query = focus_query(command);
    g_autoptr(Blame) blame = blame_query(graph, &query, WITHOUT_STEPS);
    int64_t io = 0, time_or_vms = 0;
    for (guint i = 0; i < blame->entries->len; i++) {
        const BlameEntry *entry = &g_array_index(blame->entries, BlameEntry, i);
        CauseKind kind = entry->cause.kind;
        if (kind == CAUSE_TIMER || is_of_a_vm(graph, entry->thread))
            time_or_vms += entry->ns;
        else if (kind == CAUSE_NETWORK || kind == CAUSE_DISK)
            io += entry->ns;
    }
    if (io > blame->elapsed / 2)
        return AWAITS_IO;
    return time_or_vms > blame->elapsed / 2 ? AWAITS_TIME_OR_VMS : AWAITS_OTHERS;
}

/* The command may be the VM itself, or a `sleep 10` that only sets the recording's length. */
static bool is_about_vms(const WaitGraph *graph, const Focus *command, const Focus *vms)
{
    const Model *model = graph_model(graph);
    for (guint i = 0; i < vms->threads->len; i++) {
        if (focus_contains(command, g_array_index(vms->threads, ThreadId, i)))
            return true;
    }
    const Trace *trace = model_trace(model);
    int64_t active = active_ns(model, command);
    if (trace->scoped || active >= (command->end - command->start) / PLACEHOLDER_PART)
        return false;
    Awaited awaited = what_it_awaits(graph, command);
    return awaited == AWAITS_TIME_OR_VMS || strcmp(command->name, "sleep") == 0 ||
           (awaited == AWAITS_OTHERS && active < active_ns(model, vms));
}

Focus *select_default_focus(const WaitGraph *graph, VmFinder *vms, GError **error)
{
    const Model *model = graph_model(graph);
    g_autoptr(Focus) guests = select_all_vms(model, vms);
    g_autoptr(Focus) command = focus_recorded_command(model);
    if (guests && (!command || is_about_vms(graph, command, guests))) {
        if (command && !command->guessed && !focus_contains(command, guests->root))
            guests->instead_of = command->name;
        return g_steal_pointer(&guests);
    }
    if (!command) {
        g_autofree char *candidates = list_busiest(model);
        g_set_error(error, WHYWAIT_ERROR, ERROR_FAILED,
                    "the trace shows no recorded command and no VM: say whose time to explain with "
                    "--focus and a name, pid or tid\nthe busiest candidates: %s",
                    *candidates ? candidates : "none");
    }
    return g_steal_pointer(&command);
}
