#include "record/resolver.h"

#include "base/intern.h"
#include "record/raw_unwinder.h"
#include "record/runtime_stacks.h"

enum { MAX_TRACING_FRAMES = 8 };
/* For the JIT maps and the runtimes' code of all processes. Those that have just had a stack keep
 * theirs even so, or they would be read again and again. */
enum { MAX_CODE_BYTES = 8 << 20, RECENT_EVICTIONS = 3 };

typedef struct {
    uint32_t threads;
    bool mapped;       /* `symbols` has its mappings; they are read when a stack first needs them */
    uint64_t named_at; /* the count of evictions at its last stack */
} Process;

struct Resolver {
    Symbols *symbols;
    GHashTable *processes;    /* pid -> Process */
    GHashTable *kernel_names; /* address -> interned name, or NULL */
    bool told_of_mappings;
    RawUnwinder *unwinder;
    Trace *trace;
    Runtimes *runtimes;
    RuntimeStacks *runtime_stacks;
    uint64_t evictions;
};

/* Frees `old`, which may be NULL. */
static Symbols *live_symbols(Trace *trace, Symbols *old)
{
    Symbols *symbols = symbols_new(trace, NULL, NULL, NULL);
    symbols_use_running_kernel(symbols);
    if (old)
        symbols_take_over(symbols, old);
    return symbols;
}

Resolver *resolver_new(Trace *trace, bool told_of_mappings, int step_table, PythonWatch *pythons)
{
    Resolver *resolver = g_new(Resolver, 1);
    *resolver =
        (Resolver){live_symbols(trace, NULL),    g_hash_table_new_full(NULL, NULL, NULL, g_free),
                   g_hash_table_new(NULL, NULL), told_of_mappings,
                   raw_unwinder_new(step_table), trace,
                   runtimes_new(trace),          runtime_stacks_new(pythons)};
    /* Reads the kernel's symbols now, when that does not yet compete with what is recorded. */
    symbols_kernel_function(resolver->symbols, UINT64_MAX);
    return resolver;
}

void resolver_free(Resolver *resolver)
{
    symbols_free(resolver->symbols);
    g_hash_table_unref(resolver->processes);
    g_hash_table_unref(resolver->kernel_names);
    raw_unwinder_free(resolver->unwinder);
    runtimes_free(resolver->runtimes);
    runtime_stacks_free(resolver->runtime_stacks);
    g_free(resolver);
}

static Process *find_process(const Resolver *resolver, int32_t pid)
{
    return g_hash_table_lookup(resolver->processes, GINT_TO_POINTER(pid));
}

void resolver_add_thread(Resolver *resolver, int32_t pid)
{
    Process *process = find_process(resolver, pid);
    if (!process) {
        process = g_new0(Process, 1);
        g_hash_table_insert(resolver->processes, GINT_TO_POINTER(pid), process);
    }
    process->threads++;
}

void resolver_remove_thread(Resolver *resolver, int32_t pid)
{
    Process *process = find_process(resolver, pid);
    if (process && --process->threads == 0) {
        G_GNUC_UNUSED g_auto(TransientScope) scope = transient_scope();
        symbols_exit(resolver->symbols, pid);
        runtimes_forget(resolver->runtimes, pid);
        g_hash_table_remove(resolver->processes, GINT_TO_POINTER(pid));
    }
}

static void read_mappings(Resolver *resolver, int32_t pid)
{
    Process *process = find_process(resolver, pid);
    if (process && !process->mapped)
        symbols_scan_live(resolver->symbols, pid);
    if (process) {
        process->mapped = true;
        process->named_at = resolver->evictions;
    }
}

void resolver_fork(Resolver *resolver, int32_t parent_pid, int32_t child_pid)
{
    G_GNUC_UNUSED g_auto(TransientScope) scope = transient_scope();
    Process *child = find_process(resolver, child_pid);
    if (!child || parent_pid == child_pid || !find_process(resolver, parent_pid))
        return;
    read_mappings(resolver, parent_pid); /* the child may be gone before it can be asked */
    symbols_fork(resolver->symbols, parent_pid, child_pid);
    runtimes_note_fork(resolver->runtimes, parent_pid, child_pid);
    child->mapped = true;
}

static void doubt_mappings(G_GNUC_UNUSED void *pid, void *process, G_GNUC_UNUSED void *data)
{
    ((Process *)process)->mapped = false;
}

void resolver_forget_stacks(Resolver *resolver, Trace *trace)
{
    G_GNUC_UNUSED g_auto(TransientScope) scope = transient_scope();
    runtimes_free(resolver->runtimes);
    resolver->symbols = live_symbols(trace, resolver->symbols);
    resolver->runtimes = runtimes_new(trace);
    g_hash_table_remove_all(resolver->kernel_names);
}

static size_t code_bytes(Resolver *resolver, int32_t pid)
{
    const JitMap *map = symbols_jit_map(resolver->symbols, pid);
    return (map ? jit_map_bytes(map) : 0) + runtimes_cached_bytes(resolver->runtimes, pid);
}

static void evict_code(Resolver *resolver)
{
    g_autoptr(GList) pids = g_hash_table_get_keys(resolver->processes);
    size_t total = 0;
    for (const GList *link = pids; link; link = link->next)
        total += code_bytes(resolver, GPOINTER_TO_INT(link->data));
    for (const GList *link = pids; link && total > MAX_CODE_BYTES; link = link->next) {
        int32_t pid = GPOINTER_TO_INT(link->data);
        size_t bytes = code_bytes(resolver, pid);
        if (!bytes ||
            find_process(resolver, pid)->named_at + RECENT_EVICTIONS > resolver->evictions)
            continue;
        JitMap *map = symbols_jit_map(resolver->symbols, pid);
        if (map)
            jit_map_evict(map);
        runtimes_forget(resolver->runtimes, pid);
        total -= bytes;
    }
}

void resolver_evict(Resolver *resolver)
{
    resolver->evictions++;
    evict_code(resolver);
    symbols_evict(resolver->symbols);
}

void resolver_note_mappings(Resolver *resolver, const RawEvent *event)
{
    G_GNUC_UNUSED g_auto(TransientScope) scope = transient_scope();
    Process *process = find_process(resolver, event->tid);
    if (event->kind == RAW_MAPS_LOST) {
        g_hash_table_foreach(resolver->processes, doubt_mappings, NULL);
    } else if (process && event->kind == RAW_MAP) {
        const RawMap *map = (const RawMap *)event;
        Mapping mapping = {map->start, map->size, map->offset, map->path, map->build_id};
        if (symbols_would_replace(resolver->symbols, event->tid, &mapping))
            raw_unwinder_forget_steps(resolver->unwinder);
        symbols_map_live(resolver->symbols, event->tid, &mapping);
        runtimes_note_mapping(resolver->runtimes, event->tid, map->path);
    } else if (process && (event->kind == RAW_UNMAP_ALL || !resolver->told_of_mappings)) {
        symbols_exec(resolver->symbols, event->tid);
        runtimes_forget(resolver->runtimes, event->tid);
        process->mapped = resolver->told_of_mappings;
    }
}

const char *resolver_kernel_function(Resolver *resolver, uint64_t address)
{
    void *name;
    if (!g_hash_table_lookup_extended(resolver->kernel_names, (void *)address, NULL, &name)) {
        name = (char *)symbols_kernel_function(resolver->symbols, address);
        g_hash_table_insert(resolver->kernel_names, (void *)address, name);
    }
    return name;
}

static bool is_tracing(const char *function)
{
    return function && (g_str_has_prefix(function, "bpf_trace_run") ||
                        g_str_has_prefix(function, "__bpf_trace_") ||
                        g_str_has_prefix(function, "__traceiter_"));
}

static uint32_t count_tracing_frames(Resolver *resolver, const RawEvent *event)
{
    const RawStack *stack = raw_stack(event);
    if (event->kind == RAW_SAMPLE || event->kind == RAW_FOUND)
        return 0;
    for (uint32_t i = MIN(stack->kernel_count, MAX_TRACING_FRAMES); i > 0; i--) {
        const char *function = resolver_kernel_function(resolver, stack->words[i - 1]);
        if (is_tracing(function) || (function && g_str_has_prefix(function, "finish_task_switch")))
            return i;
    }
    return 0;
}

void resolver_add_page(Resolver *resolver, const RawStackPage *page)
{
    raw_unwinder_add_page(resolver->unwinder, page);
}

void resolver_add_python_frames(Resolver *resolver, const RawEvent *record)
{
    runtime_stacks_add_frames(resolver->runtime_stacks, record);
}

StackId resolver_stack(Resolver *resolver, int32_t pid, const RawEvent *event)
{
    G_GNUC_UNUSED g_auto(TransientScope) scope = transient_scope();
    const RawStack *stack = raw_stack(event);
    if (!stack)
        return 0;
    uint32_t skipped = count_tracing_frames(resolver, event);
    CallChain chain = {(const uint64_t *)stack->words + skipped,
                       .kernel_count = stack->kernel_count - skipped};
    if (!stack->user_count && !stack->walked_count && !stack->has_registers)
        return symbols_stack(resolver->symbols, pid, &chain);
    read_mappings(resolver, pid);
    Attachment found =
        runtime_stacks_find(resolver->runtime_stacks, resolver->runtimes, pid, event);
    ForeignUnwinder foreign = {found.runtime ? found.runtime->step : NULL, found.state};
    const UserStack *user = raw_unwind(resolver->unwinder, resolver->symbols, pid, event, foreign);
    if (found.runtime) {
        ThreadStack thread = {resolver->trace, resolver->symbols, pid, user};
        StackId named = runtime_stacks_name(resolver->runtime_stacks, found, event, thread);
        return symbols_push_kernel(resolver->symbols, named, &chain);
    }
    uint64_t addresses[MAX_UNWOUND_FRAMES];
    call_chain_set_user(&chain, user, addresses);
    return symbols_stack(resolver->symbols, pid, &chain);
}

const char *resolver_variable(Resolver *resolver, int32_t pid, uint64_t address)
{
    G_GNUC_UNUSED g_auto(TransientScope) scope = transient_scope();
    read_mappings(resolver, pid);
    return symbols_variable(resolver->symbols, pid, address);
}

void resolver_settle_names(Resolver *resolver)
{
    G_GNUC_UNUSED g_auto(TransientScope) scope = transient_scope();
    symbols_settle_jit_names(resolver->symbols);
}
