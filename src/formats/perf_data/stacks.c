#include "formats/perf_data/stacks.h"

enum {
    MAX_CHAIN = UINT16_MAX / sizeof(uint64_t),
    LINGERING = 256, /* a process's mappings outlive it by so many exits, for its last samples */
};

struct Stacks {
    const PerfFile *file;
    GHashTable *threads; /* pid -> how many are alive, for processes whose birth was seen */
    int32_t exited[LINGERING];
    unsigned exits;
    size_t most_branches;
    uint64_t kernel[MAX_CHAIN], user[MAX_CHAIN], unwound[MAX_UNWOUND_FRAMES];
    UserStack frames;
};

Stacks *stacks_new(const PerfFile *file)
{
    Stacks *stacks = g_new0(Stacks, 1);
    stacks->file = file;
    stacks->threads = g_hash_table_new(NULL, NULL);
    return stacks;
}

void stacks_free(Stacks *stacks)
{
    g_hash_table_unref(stacks->threads);
    g_free(stacks);
}

/* MMAP2 has a device and inode, or else a build id, and then the protection and flags. */
static void read_file_identity(Cursor *body, uint16_t misc, Mapping *mapping)
{
    enum { MISC_BUILD_ID = 1 << 14, ID_ROOM = 20, SIMPLEPERF_JIT = 0x4000 };
    uint8_t size = cursor_u8(body);
    cursor_take(body, 3);
    const uint8_t *id = cursor_take(body, ID_ROOM);
    if (id && (misc & MISC_BUILD_ID))
        mapping->build_id = build_id_from(id, MIN(size, ID_ROOM));
    if (cursor_u32(body) & SIMPLEPERF_JIT) /* its symbols have their addresses in memory */
        mapping->offset = mapping->start;
    cursor_u32(body);
}

void stacks_map(Stacks *stacks, const PerfRecord *record)
{
    const PerfFile *file = stacks->file;
    Cursor body = record->body;
    int32_t pid = take_tid(&body);
    cursor_u32(&body);
    Mapping mapping = {.start = cursor_u64(&body)};
    mapping.size = cursor_u64(&body);
    mapping.offset = cursor_u64(&body);
    if (record->type == PERF_RECORD_MMAP2)
        read_file_identity(&body, record->misc, &mapping);
    mapping.path = cursor_string(&body);
    /* Android's interpreted code lies in mappings that are not executable. */
    bool code = !(record->misc & PERF_RECORD_MISC_MMAP_DATA) || file->simpleperf;
    unsigned mode = record->misc & PERF_RECORD_MISC_CPUMODE_MASK;
    if (body.overrun || !code)
        return;
    if (mode == PERF_RECORD_MISC_KERNEL)
        symbols_map_kernel(file->symbols, &mapping);
    else if (mode == PERF_RECORD_MISC_USER && pid != NO_TID && file->stacks)
        symbols_map(file->symbols, pid, &mapping);
}

static int thread_count(const Stacks *stacks, int32_t pid)
{
    return GPOINTER_TO_INT(g_hash_table_lookup(stacks->threads, GINT_TO_POINTER(pid)));
}

void stacks_fork(Stacks *stacks, int32_t parent_pid, int32_t pid)
{
    if (!stacks->file->stacks || pid <= 0)
        return;
    symbols_fork(stacks->file->symbols, parent_pid, pid);
    int before = pid == parent_pid ? thread_count(stacks, pid) : 0;
    if (before || pid != parent_pid)
        g_hash_table_insert(stacks->threads, GINT_TO_POINTER(pid), GINT_TO_POINTER(before + 1));
}

void stacks_exit(Stacks *stacks, int32_t pid)
{
    int count = thread_count(stacks, pid);
    if (count > 1)
        g_hash_table_insert(stacks->threads, GINT_TO_POINTER(pid), GINT_TO_POINTER(count - 1));
    if (count != 1)
        return;
    g_hash_table_remove(stacks->threads, GINT_TO_POINTER(pid));
    int32_t *oldest = &stacks->exited[stacks->exits++ % LINGERING];
    if (*oldest && thread_count(stacks, *oldest) == 0)
        symbols_exit(stacks->file->symbols, *oldest);
    *oldest = pid;
}

static uint64_t context_of_mode(uint16_t misc)
{
    unsigned mode = misc & PERF_RECORD_MISC_CPUMODE_MASK;
    if (mode == PERF_RECORD_MISC_KERNEL)
        return PERF_CONTEXT_KERNEL;
    return mode == PERF_RECORD_MISC_USER ? PERF_CONTEXT_USER : PERF_CONTEXT_GUEST;
}

/* The addresses of a guest or a hypervisor are left out: no symbols of ours fit them. */
static CallChain split_chain(Stacks *stacks, Cursor addresses, uint64_t context)
{
    uint64_t *kernel = stacks->kernel;
    uint64_t *user = stacks->user;
    for (const uint8_t *at = addresses.at; at != addresses.end; at += sizeof(uint64_t)) {
        Cursor word = cursor_over(at, sizeof(uint64_t), addresses.swapped);
        uint64_t address = cursor_u64(&word);
        if (G_UNLIKELY(address >= (uint64_t)PERF_CONTEXT_MAX))
            context = address;
        else if (context == (uint64_t)PERF_CONTEXT_KERNEL)
            *kernel++ = address;
        else if (context == (uint64_t)PERF_CONTEXT_USER)
            *user++ = address;
    }
    return (CallChain){stacks->kernel, stacks->user, kernel - stacks->kernel, user - stacks->user};
}

/* A deferred chain ends in a marker and the cookie. One whose frames never came is cut. */
static void add_deferred_frames(Stacks *stacks, Cursor addresses, CallChain *chain)
{
    if (!cursor_take(&addresses, cursor_left(&addresses) - 2 * sizeof(uint64_t)) ||
        cursor_u64(&addresses) != CONTEXT_USER_DEFERRED)
        return;
    Cursor user = {0};
    if (!deferred_chains_find(stacks->file->deferred, cursor_u64(&addresses), &user))
        chain->why_cut = "the deferred user frames never came";
    for (chain->user_count = 0; cursor_left(&user);)
        stacks->user[chain->user_count++] = cursor_u64(&user);
}

/* With `--call-graph lbr` the processor keeps the calls that have not returned, innermost first. */
static void add_branch_frames(Stacks *stacks, const PerfRecord *sample, CallChain *chain)
{
    enum { SHALLOWEST_LBR = 16, DEEPEST_LBR = 32 };
    Cursor branches = sample->branches;
    size_t count = cursor_left(&branches) / BRANCH_SIZE;
    if (!count || !(sample->attr->branch_sample_type & PERF_SAMPLE_BRANCH_CALL_STACK))
        return;
    for (size_t i = 0; i < count; i++) {
        uint64_t from = cursor_u64(&branches);
        uint64_t to = cursor_u64(&branches);
        cursor_u64(&branches);
        if (i == 0 && chain->user_count == 0) /* the sample's own address is better */
            stacks->user[0] = to;
        stacks->user[i + 1] = from + 1; /* as a return address would, it points past the call */
    }
    chain->user_count = (uint32_t)count + 1;
    /* The file does not say how many fit. If a shallow one is full, no sample has had more. */
    stacks->most_branches = MAX(stacks->most_branches, count);
    bool is_full =
        count >= DEEPEST_LBR || (count == SHALLOWEST_LBR && count == stacks->most_branches);
    chain->why_cut = is_full ? "the processor keeps no more branch records" : NULL;
}

static void unwind(Stacks *stacks, const PerfRecord *sample, CallChain *chain)
{
    const PerfFile *file = stacks->file;
    uint64_t registers[64];
    Cursor saved = sample->user_registers;
    for (size_t i = 0; i < G_N_ELEMENTS(registers); i++)
        registers[i] = cursor_u64(&saved);
    UserState state = {file->arch ? file->arch : "",
                       sample->attr->user_registers,
                       registers,
                       sample->user_stack.at,
                       cursor_left(&sample->user_stack),
                       .why_copy_ends = "perf copied too little; use --call-graph dwarf,65528"};
    stacks->frames.count = 0;
    symbols_unwind(file->symbols, sample->pid, &state, &stacks->frames);
    if (stacks->frames.count)
        call_chain_set_user(chain, &stacks->frames, stacks->unwound);
}

StackId stacks_of_sample(Stacks *stacks, const PerfRecord *sample, bool or_ip)
{
    if (!stacks->file->stacks)
        return 0;
    uint64_t context = context_of_mode(sample->misc);
    CallChain chain = split_chain(stacks, sample->chain, context);
    bool bare = chain.kernel_count == 0 && chain.user_count == 0;
    if (bare && or_ip && sample->ip)
        chain = split_chain(stacks, cursor_over(&sample->ip, sizeof sample->ip, false), context);
    if (chain.kernel_count + chain.user_count == sample->attr->max_stack)
        chain.why_cut = "perf keeps no more frames; raise kernel.perf_event_max_stack";
    if (chain.user_count == 0)
        add_deferred_frames(stacks, sample->chain, &chain);
    add_branch_frames(stacks, sample, &chain);
    if ((bare || chain.user_count == 0) && cursor_left(&sample->user_registers) &&
        cursor_left(&sample->user_stack))
        unwind(stacks, sample, &chain);
    return symbols_stack(stacks->file->symbols, sample->pid, &chain);
}
