#include "record/resolver.h"

#include <sys/uio.h>
#include <unistd.h>

enum { MAX_TRACING_FRAMES = 8, MAX_SCAN_BYTES = 40 << 20 };

/* Where pt_regs keeps each register, in the order of perf's numbers. */
#ifdef __x86_64__
#define ARCHITECTURE "x86_64"
#define REGISTER_MASK UINT64_C(0xff01ff)
static const uint8_t register_words[] = {10, 5, 11, 12, 13, 14, 4, 19, 16, 9, 8, 7, 6, 3, 2, 1, 0};
#else
#define ARCHITECTURE "aarch64"
#define REGISTER_MASK UINT64_C(0x1ffffffff)
static const uint8_t register_words[] = {0,  1,  2,  3,  4,  5,  6,  7,  8,  9,  10,
                                         11, 12, 13, 14, 15, 16, 17, 18, 19, 20, 21,
                                         22, 23, 24, 25, 26, 27, 28, 29, 30, 31, 32};
#endif

typedef struct {
    uint32_t threads;
    bool mapped; /* `symbols` has its mappings; they are read when a stack first needs them */
} Process;

struct Resolver {
    Symbols *symbols;
    GHashTable *processes;    /* pid -> Process */
    GHashTable *kernel_names; /* address -> interned name, or NULL */
    bool told_of_mappings;
};

static Symbols *live_symbols(Trace *trace)
{
    Symbols *symbols = symbols_new(trace, NULL, NULL, NULL);
    symbols_use_running_kernel(symbols);
    /* Reads the kernel's symbols now, when that does not yet compete with what is recorded. */
    symbols_kernel_function(symbols, UINT64_MAX);
    return symbols;
}

Resolver *resolver_new(Trace *trace, bool told_of_mappings)
{
    Resolver *resolver = g_new(Resolver, 1);
    *resolver = (Resolver){live_symbols(trace), g_hash_table_new_full(NULL, NULL, NULL, g_free),
                           g_hash_table_new(NULL, NULL), told_of_mappings};
    return resolver;
}

void resolver_free(Resolver *resolver)
{
    symbols_free(resolver->symbols);
    g_hash_table_unref(resolver->processes);
    g_hash_table_unref(resolver->kernel_names);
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
        symbols_exit(resolver->symbols, pid);
        g_hash_table_remove(resolver->processes, GINT_TO_POINTER(pid));
    }
}

static void read_mappings(Resolver *resolver, int32_t pid)
{
    Process *process = find_process(resolver, pid);
    if (process && !process->mapped)
        symbols_scan_live(resolver->symbols, pid);
    if (process)
        process->mapped = true;
}

void resolver_fork(Resolver *resolver, int32_t parent_pid, int32_t child_pid)
{
    Process *child = find_process(resolver, child_pid);
    if (!child || parent_pid == child_pid || !find_process(resolver, parent_pid))
        return;
    read_mappings(resolver, parent_pid); /* the child may be gone before it can be asked */
    symbols_fork(resolver->symbols, parent_pid, child_pid);
    child->mapped = true;
}

static void doubt_mappings(G_GNUC_UNUSED void *pid, void *process, G_GNUC_UNUSED void *data)
{
    ((Process *)process)->mapped = false;
}

void resolver_forget_stacks(Resolver *resolver, Trace *trace)
{
    symbols_free(resolver->symbols);
    resolver->symbols = live_symbols(trace);
    g_hash_table_foreach(resolver->processes, doubt_mappings, NULL);
}

void resolver_note_mappings(Resolver *resolver, const RawEvent *event)
{
    Process *process = find_process(resolver, event->tid);
    if (event->kind == RAW_MAPS_LOST) {
        g_hash_table_foreach(resolver->processes, doubt_mappings, NULL);
    } else if (process && event->kind == RAW_MAP) {
        const RawMap *map = (const RawMap *)event;
        symbols_map_live(resolver->symbols, event->tid,
                         &(Mapping){map->start, map->size, map->offset, map->path, map->build_id});
    } else if (process && (event->kind == RAW_UNMAP_ALL || !resolver->told_of_mappings)) {
        symbols_exec(resolver->symbols, event->tid);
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

static uint32_t unwind_copy(Resolver *resolver, int32_t pid, const RawStack *stack,
                            uint64_t addresses[MAX_UNWOUND_FRAMES])
{
    const __u64 *saved = stack->words + stack->kernel_count;
    uint64_t registers[G_N_ELEMENTS(register_words)];
    for (size_t i = 0; i < G_N_ELEMENTS(registers); i++)
        registers[i] = saved[register_words[i]];
    UserState state = {ARCHITECTURE, REGISTER_MASK, registers,
                       (const uint8_t *)(saved + RAW_REGISTER_WORDS), stack->copied};
    return symbols_unwind(resolver->symbols, pid, &state, addresses);
}

StackId resolver_stack(Resolver *resolver, int32_t pid, const RawEvent *event)
{
    const RawStack *stack = raw_stack(event);
    if (!stack)
        return 0;
    const uint64_t *words = (const uint64_t *)stack->words;
    uint32_t skipped = count_tracing_frames(resolver, event);
    CallChain chain = {words + skipped, words + stack->kernel_count, stack->kernel_count - skipped,
                       stack->user_count};
    if (stack->user_count || stack->has_registers)
        read_mappings(resolver, pid);
    uint64_t unwound[MAX_UNWOUND_FRAMES];
    if (stack->has_registers) {
        chain.user = unwound;
        chain.user_count = unwind_copy(resolver, pid, stack, unwound);
    }
    return symbols_stack(resolver->symbols, pid, &chain);
}

/* Gives the bytes read: the stack may end at any page. */
static uint32_t read_user_stack(pid_t tid, uint64_t from, uint8_t buffer[RAW_STACK_COPY])
{
    struct iovec here = {buffer, RAW_STACK_COPY};
    struct iovec there = {(void *)from, RAW_STACK_COPY};
    ssize_t size = process_vm_readv(tid, &here, 1, &there, 1, 0);
    return (uint32_t)MAX(size, 0) & ~7U;
}

GByteArray *add_user_stacks(GByteArray *records)
{
    GByteArray *whole = g_byte_array_new();
    uint8_t copy[RAW_STACK_COPY];
    for (size_t at = 0, size; at < records->len; at += size) {
        RawEvent *event = (RawEvent *)(records->data + at);
        RawStack *stack = (RawStack *)raw_stack(event);
        size = raw_scanned_size(event);
        if (stack && stack->has_registers && whole->len < MAX_SCAN_BYTES)
            stack->copied = read_user_stack(
                event->tid, stack->words[stack->kernel_count + RAW_STACK_POINTER], copy);
        g_byte_array_append(whole, records->data + at, (guint)size);
        g_byte_array_append(whole, copy, stack ? stack->copied : 0);
    }
    g_byte_array_unref(records);
    return whole;
}
