#include "symbols/symbols.h"

#include "base/intern.h"
#include "symbols/binaries.h"
#include "symbols/chain_cache.h"
#include "symbols/files.h"
#include "symbols/jit_code.h"
#include "symbols/mapped_elf.h"
#include "symbols/proc_maps.h"
#include "symbols/unwind.h"

enum {
    RECENT_PROCESSES = 256,
    MANY_MAPPINGS = 2048,
    EVICTIONS_PER_RECHECK = 8,
    /* For debug information. A recorder must stay small, and must not fall behind its buffers. */
    DWARF_BYTES = 1 << 30,
    LIVE_DWARF_BYTES = 32 << 20,
    DOWNLOAD_SECONDS = 1800,
    LIVE_DOWNLOAD_SECONDS = 3,
};

typedef struct {
    int32_t pid;
    AddressSpace *space; /* its regions' owners are Binaries, or NULL for anonymous memory */
    uint64_t layout;     /* changes with `space`, and is never used again */
    JitCode jit;
} Process;

struct Symbols {
    Trace *trace;
    const char *symfs;
    Kernel *kernel;
    Binaries *binaries;
    ChainCache *chains;
    GHashTable *processes;             /* pid -> Process */
    Process *recent[RECENT_PROCESSES]; /* by pid; it spares most stacks that look-up */
    uint64_t layouts, evictions;
    DebugBudget budget;
};

static void free_process(void *data)
{
    Process *process = data;
    address_space_unref(process->space);
    jit_code_clear(&process->jit);
    g_free(process);
}

Symbols *symbols_new(Trace *trace, const char *kallsyms, const char *symfs, GError **error)
{
    if (symfs && !g_file_test(symfs, G_FILE_TEST_IS_DIR)) {
        g_set_error(error, WHYWAIT_ERROR, ERROR_FAILED, "--symfs %s: no such directory", symfs);
        return NULL;
    }
    Kernel *kernel = kernel_new(trace, kallsyms, error);
    if (!kernel)
        return NULL;
    symfs = symfs ? intern_string(symfs) : NULL;
    Symbols *symbols = g_new(Symbols, 1);
    *symbols = (Symbols){.trace = trace,
                         .symfs = symfs,
                         .kernel = kernel,
                         .binaries = binaries_new(trace, kernel, symfs, &symbols->budget),
                         .budget = {{DWARF_BYTES}, {(int64_t)DOWNLOAD_SECONDS * G_USEC_PER_SEC}},
                         .chains = chain_cache_new(),
                         .processes = g_hash_table_new_full(NULL, NULL, NULL, free_process)};
    return symbols;
}

void symbols_free(Symbols *symbols)
{
    if (!symbols)
        return;
    g_hash_table_unref(symbols->processes);
    chain_cache_free(symbols->chains);
    binaries_free(symbols->binaries);
    kernel_free(symbols->kernel);
    g_free(symbols);
}

void symbols_set_kallsyms(Symbols *symbols, const char *text, size_t size)
{
    kernel_set_kallsyms(symbols->kernel, text, size);
}

void symbols_use_running_kernel(Symbols *symbols)
{
    kernel_set_running(symbols->kernel);
    symbols->budget =
        (DebugBudget){{LIVE_DWARF_BYTES}, {(int64_t)LIVE_DOWNLOAD_SECONDS * G_USEC_PER_SEC}};
}

const char *symbols_kernel_function(Symbols *symbols, uint64_t address)
{
    return kernel_frame(symbols->kernel, address, false, true).function;
}

void symbols_map_kernel(Symbols *symbols, const Mapping *mapping)
{
    kernel_map(symbols->kernel, mapping);
}

void symbols_set_build_id(Symbols *symbols, const char *path, BuildId build_id)
{
    if (g_str_has_prefix(path, KERNEL_IMAGE))
        kernel_set_build_id(symbols->kernel, build_id);
    else
        binaries_set_build_id(symbols->binaries, path, build_id);
}

void symbols_add_function(Symbols *symbols, const char *path, int64_t bias, uint64_t address,
                          uint64_t size, const char *name)
{
    binaries_add_function(symbols->binaries, path, bias, address, size, name);
}

static Process **recent_slot(Symbols *symbols, int32_t pid)
{
    return &symbols->recent[(uint32_t)pid % RECENT_PROCESSES];
}

static Process *find_process(Symbols *symbols, int32_t pid)
{
    Process **recent = recent_slot(symbols, pid);
    if (!*recent || (*recent)->pid != pid)
        *recent = g_hash_table_lookup(symbols->processes, GINT_TO_POINTER(pid));
    return *recent;
}

static Process *add_process(Symbols *symbols, int32_t pid, AddressSpace *space)
{
    Process *process = g_new(Process, 1);
    const char *root = symbols->symfs                       ? symbols->symfs
                       : recorded_elsewhere(symbols->trace) ? NULL
                                                            : "";
    *process = (Process){pid, space, ++symbols->layouts, {symbols->trace, pid, .root = root}};
    *recent_slot(symbols, pid) = process;
    g_hash_table_insert(symbols->processes, GINT_TO_POINTER(pid), process);
    return process;
}

/* The kinds of memory that JIT compilers write code to. */
static bool is_anonymous(const char *path)
{
    static const char *const prefixes[] = {"//anon", "[anon",   "[heap]",    "[stack",
                                           "/SYSV",  "/memfd:", "/dev/zero", "/anon_hugepage"};
    for (size_t i = 0; i < G_N_ELEMENTS(prefixes); i++) {
        if (g_str_has_prefix(path, prefixes[i]))
            return true;
    }
    return path[0] == '\0';
}

static Process *map_region(Symbols *symbols, int32_t pid, const Mapping *mapping, Binary *binary)
{
    Process *process = find_process(symbols, pid);
    if (!process)
        process = add_process(symbols, pid, address_space_new());
    if (!address_space_map(&process->space, region_of(mapping, binary)))
        trace_warn(symbols->trace, "process %d has too many mappings; the later are ignored", pid);
    process->layout = ++symbols->layouts;
    if (binary)
        jit_code_note_file(&process->jit, mapping->path);
    return process;
}

void symbols_map(Symbols *symbols, int32_t pid, const Mapping *mapping)
{
    map_region(symbols, pid, mapping,
               is_anonymous(mapping->path) ? NULL : binaries_get(symbols->binaries, mapping));
}

void symbols_map_live(Symbols *symbols, int32_t pid, const Mapping *mapping)
{
    bool anonymous = is_anonymous(mapping->path);
    Process *process =
        map_region(symbols, pid, mapping,
                   anonymous ? NULL : binaries_get_live(symbols->binaries, pid, mapping));
    process->jit.live = true;
    if (anonymous) /* the way into a container's files closes with its process */
        jit_code_open_map(&process->jit);
}

bool symbols_scan_live(Symbols *symbols, int32_t pid)
{
    g_auto(ProcMaps) maps = {0};
    if (!proc_maps_read(&maps, pid))
        return false;
    for (guint i = 0; i < maps.mappings->len; i++)
        symbols_map_live(symbols, pid, &g_array_index(maps.mappings, Mapping, i));
    return true;
}

/* Nothing tells of dlclose(), so a process is asked what it still has where that would matter. */
static void note_mapped_binaries(G_GNUC_UNUSED void *pid, void *value, void *rechecks)
{
    Process *process = value;
    size_t count;
    const Region *regions = address_space_regions(process->space, &count);
    bool doubtful = count > MANY_MAPPINGS;
    for (size_t i = 0; i < count; i++)
        doubtful |= regions[i].owner && binary_note_mapped(regions[i].owner);
    g_auto(ProcMaps) maps = {0};
    if (doubtful && rechecks && proc_maps_read(&maps, process->pid) && maps.mappings->len)
        address_space_keep_only(&process->space, maps.mappings);
}

static void close_deleted_map(G_GNUC_UNUSED void *pid, void *value, G_GNUC_UNUSED void *data)
{
    const Process *process = value;
    if (process->jit.map)
        jit_map_close_if_deleted(process->jit.map);
}

JitMap *symbols_jit_map(Symbols *symbols, int32_t pid)
{
    const Process *process = find_process(symbols, pid);
    return process ? process->jit.map : NULL;
}

void symbols_evict(Symbols *symbols)
{
    bool rechecks = ++symbols->evictions % EVICTIONS_PER_RECHECK == 0;
    if (rechecks)
        g_hash_table_foreach(symbols->processes, close_deleted_map, NULL);
    binaries_begin_round(symbols->binaries);
    g_hash_table_foreach(symbols->processes, note_mapped_binaries, GINT_TO_POINTER(rechecks));
    binaries_evict(symbols->binaries);
    mapped_elf_release_all(); /* one look at a file can bring in megabytes of it */
}

static void take_over_process(G_GNUC_UNUSED void *pid, void *value, void *data)
{
    Symbols *symbols = data;
    const Process *old = value;
    size_t count;
    const Region *regions = address_space_regions(old->space, &count);
    for (const Region *region = regions; region < regions + count; region++) {
        Binary *binary =
            region->owner ? binaries_take_over(symbols->binaries, region->owner) : NULL;
        Mapping mapping = {region->start, region->end - region->start, region->offset,
                           binary ? binary_path(binary) : ""};
        map_region(symbols, old->pid, &mapping, binary)->jit.live = true;
    }
}

void symbols_take_over(Symbols *symbols, Symbols *old)
{
    g_hash_table_foreach(old->processes, take_over_process, symbols);
    symbols->budget.downloads = old->budget.downloads;
    symbols_free(old);
}

void symbols_fork(Symbols *symbols, int32_t parent_pid, int32_t child_pid)
{
    if (parent_pid == child_pid)
        return;
    const Process *parent = find_process(symbols, parent_pid);
    if (parent)
        jit_code_inherit(&add_process(symbols, child_pid, address_space_ref(parent->space))->jit,
                         &parent->jit);
    else
        symbols_exit(symbols, child_pid);
}

void symbols_exec(Symbols *symbols, int32_t pid)
{
    symbols_exit(symbols, pid);
}

void symbols_exit(Symbols *symbols, int32_t pid)
{
    *recent_slot(symbols, pid) = NULL;
    g_hash_table_remove(symbols->processes, GINT_TO_POINTER(pid));
}

static StackId push_user(Symbols *symbols, Process *process, StackId caller, uint64_t address,
                         bool is_return)
{
    StackTable *stacks = symbols->trace->stacks;
    if (!process)
        return stack_push(stacks, caller, &(Frame){.offset = address});
    const Region *region = address_space_find(process->space, address - is_return);
    if (region && region->owner)
        return binary_push_frames(region->owner, address - region->start + region->offset,
                                  is_return, caller);
    /* What is in no mapping is junk from a broken frame pointer, and need not be told apart. */
    if (!region)
        return stack_push(stacks, caller, &(Frame){0});
    Frame frame = jit_code_frame(&process->jit, address, is_return);
    return stack_push(stacks, caller, &frame);
}

StackId symbols_push_user(Symbols *symbols, int32_t pid, StackId caller, uint64_t address,
                          bool is_return)
{
    return push_user(symbols, find_process(symbols, pid), caller, address, is_return);
}

StackId symbols_push_kernel(Symbols *symbols, StackId caller, const CallChain *chain)
{
    for (uint32_t i = chain->kernel_count; i-- > 0;) {
        if (chain->kernel[i] == 0)
            continue;
        Frame frame = kernel_frame(symbols->kernel, chain->kernel[i], i > 0, false);
        caller = stack_push(symbols->trace->stacks, caller, &frame);
    }
    return caller;
}

static StackId resolve(Symbols *symbols, Process *process, const CallChain *chain)
{
    StackId stack = stack_root(symbols->trace->stacks, chain->why_cut);
    for (uint32_t i = chain->user_count; i-- > 0;) {
        if (chain->user[i] != 0) /* where a chain of frame pointers ends */
            stack = push_user(symbols, process, stack, chain->user[i], i > 0);
    }
    return symbols_push_kernel(symbols, stack, chain);
}

StackId symbols_stack(Symbols *symbols, int32_t pid, const CallChain *chain)
{
    Process *process = chain->user_count ? find_process(symbols, pid) : NULL;
    if (process && jit_code_has_changed(&process->jit))
        process->layout = ++symbols->layouts;
    uint64_t layout = process ? process->layout : 0;
    StackId *stack =
        chain_cache_slot(symbols->chains, layout << 1 | (chain->why_cut != NULL), chain);
    if (!*stack)
        *stack = resolve(symbols, process, chain);
    return *stack;
}

void symbols_unwind(Symbols *symbols, int32_t pid, const UserState *state, UserStack *stack)
{
    if (!unwind_supports(state->arch))
        trace_warn(symbols->trace,
                   "DWARF stacks are unwound only for x86-64 and arm64, so user frames are "
                   "missing: record with '--call-graph fp', or read the output of 'perf script'");
    const Process *process = find_process(symbols, pid);
    unwind(process ? process->space : NULL, state, stack);
}

void call_chain_set_user(CallChain *chain, const UserStack *stack,
                         uint64_t addresses[MAX_UNWOUND_FRAMES])
{
    for (uint32_t i = 0; i < stack->count; i++)
        addresses[i] = stack->frames[i].pc;
    chain->user = addresses;
    chain->user_count = stack->count;
    chain->why_cut = stack->why_cut;
}

/* Only code is mapped here, and a file's variables lie after its code. */
const char *symbols_variable(Symbols *symbols, int32_t pid, uint64_t address)
{
    const Process *process = find_process(symbols, pid);
    const Region *code = process ? address_space_find_before(process->space, address) : NULL;
    ElfFile *file = code && code->owner ? binary_file(code->owner) : NULL;
    return file ? elf_file_variable(file, code->offset, address - code->start) : NULL;
}

bool symbols_would_replace(Symbols *symbols, int32_t pid, const Mapping *mapping)
{
    const Process *process = find_process(symbols, pid);
    return process && address_space_has_owner_in(process->space, region_of(mapping, NULL));
}

static void settle_jit_names(G_GNUC_UNUSED void *pid, void *process, G_GNUC_UNUSED void *data)
{
    jit_code_settle(&((Process *)process)->jit);
}

void symbols_settle_jit_names(Symbols *symbols)
{
    g_hash_table_foreach(symbols->processes, settle_jit_names, NULL);
}
