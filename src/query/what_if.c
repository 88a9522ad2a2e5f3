#include "query/what_if.h"

#include "base/intern.h"
#include "base/near.h"
#include "query/vm/vm_report.h"

#define MAX_FACTOR 1000.0

/* Names may hold '=', factors cannot. */
static bool split_what_if(const char *text, const char **cause, double *factor, GError **error)
{
    const char *equals = strrchr(text, '=');
    char *end = NULL;
    *factor = equals ? g_ascii_strtod(equals + 1, &end) : 0;
    *cause = intern(text, equals ? (size_t)(equals - text) : 0);
    if (!equals || equals == text || end == equals + 1 || *end ||
        !(*factor >= 0 && *factor <= MAX_FACTOR))
        return fail_usage(error,
                          "--what-if takes CAUSE=FACTOR, with a factor from 0 to %g, such as "
                          "disk=0 or worker=0.5; not '%s'",
                          MAX_FACTOR, text);
    return true;
}

bool what_if_check(const char *text, GError **error)
{
    const char *cause;
    double factor;
    return split_what_if(text, &cause, &factor, error);
}

static CauseKind kind_named(const char *name, size_t length)
{
    CauseKind kind = 0;
    while (kind < CAUSE_KIND_COUNT && intern_string(cause_kind_name(kind)) != intern(name, length))
        kind++;
    return kind;
}

/* A disk called "vda (254:0)" answers to either half. */
static bool answers_to(const BlamedCause *cause, const char *name)
{
    return cause->name == name || (cause->kind == CAUSE_DISK &&
                                   (g_str_has_prefix(cause->name, intern_printf("%s (", name)) ||
                                    g_str_has_suffix(cause->name, intern_printf(" (%s)", name))));
}

/* The largest cause with this name, and of this kind unless that is ANY_CAUSE. */
static const BlamedCause *find_cause(const Blame *blame, CauseKind kind, const char *name)
{
    for (guint i = 0; i < blame->causes->len; i++) {
        const BlamedCause *cause = blame->causes->pdata[i];
        if ((kind == ANY_CAUSE || cause->kind == kind) && answers_to(cause, name))
            return cause;
    }
    return NULL;
}

/* Gives the change the kind and the full name of the cause that it names, if there is one. That may
 * be behind a VM's device thread. */
static bool take_cause(const Blame *blame, const Focus *focus, Change *change)
{
    const BlamedCause *cause = find_cause(blame, change->kind, change->name);
    VmReport *vms = cause ? NULL : vm_report_begin(blame->graph, focus);
    if (vms)
        vm_report_finish(vms, blame);
    for (guint i = 0; vms && !cause && i < vms->devices->len; i++) {
        const Blame *behind = g_array_index(vms->devices, DeviceReport, i).behind;
        cause = behind ? find_cause(behind, change->kind, change->name) : NULL;
    }
    if (cause) {
        change->kind = cause->kind;
        change->name = cause->name;
    }
    bool found = cause;
    g_clear_pointer(&vms, vm_report_free);
    return found;
}

static bool is_only_in_guests(const Model *model, const char *name)
{
    bool in_guest = false;
    for (ThreadId id = 0; id < model_thread_count(model); id++) {
        const Thread *thread = model_thread(model, id);
        if (thread->name == name && !trace_guest_of(model_trace(model), thread->tid))
            return false;
        in_guest |= thread->name == name;
    }
    return in_guest;
}

/* Adds every name that the threads had; only the focus's, if it is given. */
static void add_thread_names(GHashTable *names, const Model *model, const Focus *focus)
{
    for (ThreadId id = 0; id < model_thread_count(model); id++) {
        const GArray *had = model_thread(model, id)->names;
        for (guint i = 0; i < had->len && (!focus || focus_contains(focus, id)); i++)
            g_hash_table_add(names, (char *)g_array_index(had, Naming, i).name);
    }
}

static bool fail_with_near_causes(const Blame *blame, const char *name, GHashTable *names,
                                  GError **error)
{
    for (guint i = 0; i < blame->entries->len; i++) {
        const BlameEntry *entry = &g_array_index(blame->entries, BlameEntry, i);
        const char *known[] = {entry->cause.name, entry->part->code.function,
                               graph_resource(blame->graph, entry->cause.site).name,
                               graph_resource(blame->graph, entry->via_site).name};
        for (size_t n = 0; n < G_N_ELEMENTS(known); n++) {
            if (known[n])
                g_hash_table_add(names, (char *)known[n]);
        }
    }
    for (CauseKind kind = 0; kind < CAUSE_KIND_COUNT; kind++)
        g_hash_table_add(names, (char *)intern_string(cause_kind_name(kind)));
    g_autofree char *near = nearest_names(name, names);
    return fail(error,
                "--what-if: no cause, thread, resource or function is called '%s'\nthe nearest "
                "names: %s",
                name, near);
}

static bool find_target(const WaitGraph *graph, Change *change)
{
    static const ChangeTarget targets[] = {TARGET_THREADS, TARGET_RESOURCE, TARGET_COMMAND,
                                           TARGET_FUNCTION};
    for (size_t i = 0; i < G_N_ELEMENTS(targets); i++) {
        *change = change_new(graph, change->kind, targets[i], change->name, change->factor);
        if (change->matched)
            return true;
        change_clear(change);
    }
    return false;
}

static bool resolve(const Blame *blame, const Focus *focus, Change *change, GError **error)
{
    const Model *model = graph_model(blame->graph);
    const char *name = change->name;
    change->kind = kind_named(name, strcspn(name, ":"));
    if (change->kind != ANY_CAUSE) {
        const char *colon = strchr(name, ':');
        name = change->name = colon ? intern_string(colon + 1) : NULL;
        if (!name)
            return true;
    }
    if (focus->is_vm && is_only_in_guests(model, name))
        return fail(error,
                    "--what-if: '%s' is a guest's task, whose work a whole VM's prediction cannot "
                    "tell apart: give --focus a process of that guest",
                    name);
    g_autoptr(GHashTable) threads = g_hash_table_new(NULL, NULL);
    add_thread_names(threads, model, focus);
    /* The bare name of one of the program's own threads means its computing. */
    if (change->kind == ANY_CAUSE && g_hash_table_contains(threads, name))
        change->kind = CAUSE_CPU;
    add_thread_names(threads, model, NULL);
    bool is_thread = g_hash_table_contains(threads, name);
    if (is_thread && change->kind != ANY_CAUSE)
        return true;
    if (!is_thread && take_cause(blame, focus, change))
        return true;
    return find_target(blame->graph, change) || fail_with_near_causes(blame, name, threads, error);
}

bool what_if_resolve(char *const *what_ifs, const Blame *blame, const Focus *focus, GArray *changes,
                     GError **error)
{
    for (; what_ifs && *what_ifs; what_ifs++) {
        Change change = {0};
        if (!split_what_if(*what_ifs, &change.name, &change.factor, error) ||
            !resolve(blame, focus, &change, error))
            return false;
        g_array_append_val(changes, change);
    }
    return true;
}
