#include "model/site_tracker.h"

#include "base/intern.h"
#include "model/wait_functions.h"

typedef struct {
    const WaitFunction *kernel, *user, *enclosing;
    ThreadRole role;
    bool in_python_code; /* and not in its standard library's signalling */
} StackFunctions;

typedef struct {
    const WaitFunction *kernel, *user, *enclosing;
    const char *cgroup;
    WaitSiteId recorded;
    int32_t pid;
    uint64_t state;
} Question;

void site_tracker_init(SiteTracker *tracker, Trace *trace)
{
    *tracker = (SiteTracker){.trace = trace,
                             .by_stack = g_array_new(false, true, sizeof(StackFunctions)),
                             .by_function = g_hash_table_new(NULL, NULL),
                             .answers = g_array_new(false, false, sizeof(WaitSiteId))};
    g_array_set_size(tracker->by_stack, 1);
    record_set_init(&tracker->questions, sizeof(Question));
}

void site_tracker_clear(SiteTracker *tracker)
{
    g_array_unref(tracker->by_stack);
    g_hash_table_unref(tracker->by_function);
    record_set_clear(&tracker->questions);
    g_array_unref(tracker->answers);
}

static const WaitFunction *function_of(SiteTracker *tracker, const Frame *frame)
{
    void *known = NULL;
    if (frame->function &&
        !g_hash_table_lookup_extended(tracker->by_function, frame->function, NULL, &known)) {
        known = (void *)find_wait_function(frame->function, frame->kernel);
        g_hash_table_insert(tracker->by_function, (char *)frame->function, known);
    }
    return known;
}

static StackFunctions functions_of(SiteTracker *tracker, StackId wanted)
{
    const StackTable *stacks = tracker->trace->stacks;
    for (StackId stack = tracker->by_stack->len; stack <= wanted; stack++) {
        Frame frame = stack_frame(stacks, stack);
        StackFunctions all =
            g_array_index(tracker->by_stack, StackFunctions, stack_caller(stacks, stack));
        const WaitFunction *own = function_of(tracker, &frame);
        if (own && own->unless_signalling && !all.in_python_code)
            own = NULL;
        if (frame.language == LANGUAGE_PYTHON)
            all.in_python_code = !is_python_signalling(&frame);
        if (frame.language != LANGUAGE_NATIVE || (own && own->calls_back))
            all.enclosing = NULL; /* a callback's sleeps are its own */
        if (own && own->only_in)
            all.enclosing = own;
        else if (own && own->role)
            all.role = own->role;
        else if (frame.kernel)
            all.kernel = more_telling(all.kernel, own);
        else if (!own || !own->calls_back)
            all.user = more_telling(all.user, own);
        g_array_append_val(tracker->by_stack, all);
    }
    return g_array_index(tracker->by_stack, StackFunctions, wanted);
}

static ResourceId named(ResourceTable *table, ResourceKind kind, uint64_t key, const char *name)
{
    return name ? resource_add(table, &(Resource){kind, key, intern_string(name)}) : 0;
}

static WaitSite add_kernel_function(ResourceTable *table, WaitSite site, const Question *question)
{
    const WaitFunction *function = question->kernel;
    WaitKind kind = function->kind;
    /* These happen within any system call, or outside of all. */
    bool overrides =
        kind == WAIT_LIMIT || kind == WAIT_STOPPED || (kind == WAIT_PAGE_FAULT && function->name);
    if (site.kind != WAIT_UNKNOWN && (!overrides || (site.kind == kind && site.resource)))
        return site;
    site = (WaitSite){kind, function->call ? intern_string(function->call) : NULL,
                      named(table, function->resource, 0, function->name)};
    if (kind == WAIT_LIMIT && !site.resource)
        site.resource = named(table, RESOURCE_CGROUP, 0, question->cgroup);
    return site;
}

/* A lock or a sleep of a runtime's may be built on any of these. */
static bool may_be_built_on(const WaitFunction *function, WaitKind kind, bool in_futex)
{
    return kind == WAIT_UNKNOWN || kind == WAIT_CONDITION || in_futex ||
           (kind == WAIT_POLL && (function->hides_futex || function->kind == WAIT_SLEEP));
}

static WaitSite add_user_function(ResourceTable *table, WaitSite site, const Question *question)
{
    static const WaitFunction mutex = {
        .kind = WAIT_LOCK, .resource = RESOURCE_LOCK, .name = "mutex"};
    bool in_futex = g_strcmp0(site.call, "futex") == 0;
    Resource futex = resource_at(table, in_futex ? site.resource : 0);
    const WaitFunction *function =
        more_telling(futex.name ? find_futex_symbol(futex.name) : NULL, question->user);
    if (!function && in_futex && site.kind == WAIT_LOCK)
        function = &mutex;
    if (question->enclosing && site.kind == question->enclosing->only_in &&
        (site.kind == WAIT_SLEEP || (site.timed != question->enclosing->only_untimed && !function)))
        function = question->enclosing;
    else if (!function || !may_be_built_on(function, site.kind, in_futex))
        return site;
    site.kind = function->kind;
    if (function->hides_futex || !futex.name || !function->name) {
        /* A lock that is waited for in a poll or on a semaphore is shared between processes. */
        bool shared = site.call && (!in_futex || (futex.name && !futex.key));
        site.resource =
            named(table, function->resource, shared ? 0 : MAX(question->pid, 0), function->name);
    } else if (g_str_has_prefix(futex.name, "futex ")) {
        futex.name = intern_printf("%s%s", function->name, futex.name + strlen("futex"));
        site.resource = resource_add(table, &futex);
    }
    return site;
}

static WaitSiteId answer(ResourceTable *table, const Question *question)
{
    WaitSite site = wait_site_at(table, question->recorded);
    if (question->state == TASK_STOPPED || question->state == TASK_TRACED)
        site = (WaitSite){WAIT_STOPPED,
                          intern_string(question->state == TASK_STOPPED ? "signal" : "debugger")};
    else if (question->kernel)
        site = add_kernel_function(table, site, question);
    if (question->state == TASK_SLEEPING || question->state == TASK_WAITING)
        site = add_user_function(table, site, question);
    return wait_site_add(table, &site);
}

WaitSiteId site_of_wait(SiteTracker *tracker, Thread *thread, WaitSiteId recorded, StackId stack,
                        TaskState state)
{
    if (!recorded && !stack && state != TASK_STOPPED && state != TASK_TRACED)
        return 0;
    StackFunctions functions = functions_of(tracker, stack);
    if (functions.role)
        thread->role = functions.role;
    Question question = {
        functions.kernel, functions.user, functions.enclosing, thread->cgroup, recorded,
        thread->pid,      state};
    uint32_t index = record_set_add(&tracker->questions, &question);
    if (index == tracker->answers->len) {
        WaitSiteId site = answer(tracker->trace->resources, &question);
        g_array_append_val(tracker->answers, site);
    }
    return g_array_index(tracker->answers, WaitSiteId, index);
}

WaitSiteId site_of_cpu_wait(SiteTracker *tracker, Thread *thread, WaitSiteId recorded,
                            StackId stack)
{
    const WaitFunction *function = functions_of(tracker, stack).kernel;
    bool throttled = function && function->call && strcmp(function->call, "cpu.max") == 0;
    if (!recorded && throttled)
        return site_of_wait(tracker, thread, 0, stack, TASK_RUNNABLE);
    return wait_site_at(tracker->trace->resources, recorded).kind == WAIT_LIMIT ? recorded : 0;
}

WaitSiteId site_woken_by(SiteTracker *tracker, WaitSiteId id, const Thread *waker)
{
    ResourceTable *table = tracker->trace->resources;
    WaitSite site = wait_site_at(table, id);
    Resource resource = resource_at(table, site.resource);
    if (site.kind == WAIT_CHILD && waker->parent != NO_THREAD) {
        resource = (Resource){RESOURCE_CHILD, 0, waker->command ? waker->command : waker->name,
                              MAX(waker->pid, 0)};
        site.resource = resource_add(table, &resource);
        return wait_site_add(table, &site);
    }
    if ((resource.kind == RESOURCE_SOCKET || resource.kind == RESOURCE_PIPE) && waker->pid > 0 &&
        resource.peer_pid != waker->pid) {
        resource.peer_pid = waker->pid;
        resource_add(table, &resource);
    }
    return id;
}
