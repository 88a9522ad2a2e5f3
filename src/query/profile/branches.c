#include "query/profile/branches.h"

#include "base/intern.h"
#include "model/stack_clues.h"
#include "query/profile/frame_name.h"

struct Branches {
    Profile *profile;
    const Model *model;
    const StackTable *stacks;
    const char **names; /* by stack: of its innermost frame, once it is needed */
    GArray *path;       /* StackId; only scratch */
    StackClues clues;
    bool tids, lines, offsets;
    const ResourceTable *resources; /* NULL where they are only what the stacks say already */
    bool verbatim;                  /* another tool has named the frames */
};

Branches *branches_new(Profile *profile, const Model *model, const ProfileOptions *options)
{
    const Trace *trace = model_trace(model);
    Branches *branches = g_new(Branches, 1);
    *branches = (Branches){
        .profile = profile,
        .model = model,
        .stacks = trace->stacks,
        .names = g_new0(const char *, stack_count(trace->stacks)),
        .path = g_array_new(false, false, sizeof(StackId)),
        .resources = g_hash_table_contains(trace->facts, FACT_WAIT_SITES) ? trace->resources : NULL,
        .tids = options->tids,
        .lines = options->lines,
        .verbatim = trace->summed,
        /* Some versions of perf script print an offset and others an address, and none says which.
         */
        .offsets = !options->no_offsets && g_strcmp0(trace->format, "perf-script") != 0,
    };
    stack_clues_init(&branches->clues, trace->stacks);
    return branches;
}

void branches_free(Branches *branches)
{
    stack_clues_clear(&branches->clues);
    g_array_unref(branches->path);
    g_free(branches->names);
    g_free(branches);
}

static const char *name_thread(const Branches *branches, ThreadId id, const char *name)
{
    if (id == NO_THREAD)
        return name ? name : intern_string("[unknown]");
    const Thread *thread = model_thread(branches->model, id);
    name = name_in_guest(trace_guest_of(model_trace(branches->model), thread->tid),
                         name ? name : thread->name);
    return branches->tids ? intern_printf("%s-%d", name, thread->tid) : name;
}

static NodeId add_frame(Branches *branches, NodeId parent, StackId stack, bool of_waker)
{
    Frame frame = stack_frame(branches->stacks, stack);
    if (branches->verbatim)
        branches->names[stack] = frame.function;
    if (!branches->names[stack])
        branches->names[stack] = branches->lines ? frame_name_with_line(&frame, branches->offsets)
                                                 : frame_name(&frame, branches->offsets);
    NodeKind kind = of_waker ? NODE_WAKER : frame.kernel ? NODE_KERNEL : NODE_USER;
    return profile_child(branches->profile, parent, kind, branches->names[stack], frame.module);
}

static NodeId add_stack(Branches *branches, NodeId node, StackId stack)
{
    g_array_set_size(branches->path, 0);
    for (; stack; stack = stack_caller(branches->stacks, stack))
        g_array_append_val(branches->path, stack);
    for (guint i = branches->path->len; i-- > 0;)
        node = add_frame(branches, node, g_array_index(branches->path, StackId, i), false);
    return node;
}

static StackId without_tracer(const Branches *branches, StackId stack)
{
    for (; stack; stack = stack_caller(branches->stacks, stack)) {
        Frame frame = stack_frame(branches->stacks, stack);
        if (!frame_is_tracer(&frame))
            break;
    }
    return stack;
}

static const char *name_waker(const Branches *branches, const TallyKey *key)
{
    static const char *const kinds[] = {[WAKE_DISK] = "disk",
                                        [WAKE_TIMER] = "timer",
                                        [WAKE_NETWORK] = "network",
                                        [WAKE_INTERRUPT] = "interrupt"};
    if (key->wake == WAKE_THREAD)
        return name_thread(branches, key->waker, NULL);
    return key->name ? intern_printf("[%s: %s]", kinds[key->wake], key->name)
                     : intern_printf("[%s]", kinds[key->wake]);
}

/* Innermost frame first, as bcc's offwaketime draws it. What an interrupt cut into had no part in
 * the wake-up, so its frames are left out. */
static NodeId add_waker(Branches *branches, NodeId node, const TallyKey *key)
{
    node = profile_child(branches->profile, node, NODE_WAKER, intern_string("--"), NULL);
    for (StackId stack = without_tracer(branches, key->waker_stack); stack;
         stack = stack_caller(branches->stacks, stack)) {
        if (key->wake != WAKE_THREAD &&
            !(stack_clues(&branches->clues, stack) & (CLUE_HARDIRQ | CLUE_SOFTIRQ)))
            break;
        node = add_frame(branches, node, stack, true);
    }
    return profile_child(branches->profile, node, NODE_WAKER, name_waker(branches, key), NULL);
}

/* What the stack does not say; NULL if nothing. A wait for a CPU has the stack of the wait before
 * it, and folded stacks have no colour to tell the two apart. */
static const char *remark_on(const TallyKey *key)
{
    if (key->cause)
        return key->cause;
    if (key->kind == TALLY_EARLY_WAIT)
        return intern_string("[waiting since before the trace]");
    if (tally_key_is_sample(key))
        return NULL;
    bool wants_cpu = key->activity == ACTIVITY_RUNNABLE || key->activity == ACTIVITY_PREEMPTED;
    return wants_cpu || !key->stack ? activity_remark(key->activity) : NULL;
}

/* "[file: /var/db/wal]"; NULL if there is nothing to name. A futex that is no lock says nothing. */
static const char *name_resource(const Branches *branches, const TallyKey *key)
{
    if (!branches->resources || tally_key_is_sample(key))
        return NULL;
    WaitSite site = wait_site_at(branches->resources, key->site);
    Resource resource = resource_at(branches->resources, site.resource);
    if (!resource.name || site.kind == WAIT_CONDITION || site.kind == WAIT_CHILD)
        return NULL;
    bool is_limit = site.kind == WAIT_LIMIT && site.call;
    return intern_printf("[%s: %s]", is_limit ? site.call : resource_kind_name(resource.kind),
                         resource_stable_name(resource.name));
}

NodeId branch_of(Branches *branches, const TallyKey *key, const char *thread_name)
{
    Profile *profile = branches->profile;
    NodeId node = profile_child(profile, 0, NODE_THREAD,
                                name_thread(branches, key->thread, thread_name), NULL);
    node = add_stack(branches, node,
                     tally_key_is_sample(key) ? key->stack : without_tracer(branches, key->stack));
    const char *resource = name_resource(branches, key);
    if (resource)
        node = profile_child(profile, node, NODE_REMARK, resource, NULL);
    const char *remark = branches->verbatim ? NULL : remark_on(key);
    if (remark)
        node = profile_child(profile, node, NODE_REMARK, remark, NULL);
    return key->wake == WAKE_UNKNOWN ? node : add_waker(branches, node, key);
}
