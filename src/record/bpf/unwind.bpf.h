/* User stacks, through code with or without frame pointers.
 *
 * Tables of unwinding rules take too long to load for a compiler that lives ten milliseconds, and
 * a copy of the whole stack is too much for a server's every wait. So the stack is walked here as
 * far as the loader has taught the steps, and from the first frame that it has not, the rest is
 * copied. The loader unwinds the copy, and teaches the steps that it took. */
#pragma once

#include "record/bpf/output.bpf.h"
#include "record/bpf/step_table.h"

enum {
    WORD = sizeof(__u64),
    FRAME_BYTES = RAW_MAX_FRAMES * WORD,
    REGISTER_BYTES = RAW_REGISTER_WORDS * WORD,
    /* Where a stack ends is not known for a coroutine's, or a signal's. */
    PAGES_OF_UNKNOWN_STACK = 8,
    WINDOW_WORDS = 128,
    MAX_STACK_WORDS = RAW_MAX_FRAMES + 2 * RAW_MAX_WALKED + RAW_REGISTER_WORDS + 2 * RAW_MAX_LINKS,
};

#ifdef __TARGET_ARCH_x86
enum { USER_REGISTER_BYTES = 21 * WORD };
#else
enum { USER_REGISTER_BYTES = REGISTER_BYTES };
#endif

#pragma clang attribute push(__attribute__((preserve_access_index)), apply_to = record)
struct mm_struct___unwind {
    unsigned long start_stack;
};
struct thread_struct___unwind {
    unsigned long fsbase;
    struct {
        unsigned long tp_value;
    } uw;
};
struct task_struct___unwind {
    struct mm_struct___unwind *mm;
    unsigned in_execve : 1;
    struct thread_struct___unwind thread;
};
#pragma clang attribute pop

typedef struct {
    RawEvent event;
    RawStack stack;
} StackedEvent;

typedef struct {
    __u64 registers[RAW_REGISTER_WORDS]; /* pc, sp and fp are those of the frame reached */
    __u64 main_stack_end;
    __u64 address_mask;
    __u64 hash; /* of the frames walked */
    __u64 at;   /* the next of the stack's words to fill, or the next page to send */
    __u64 pages_left;
    /* The part of the stack that was read last: a read costs about the same for many frames. */
    __u64 window_start, window_size;
    __u64 window[WINDOW_WORDS];
} Walk;

typedef struct {
    Walk walk;
    StackedEvent stacked;
} Scratch;

/* The programs of one slot never interrupt each other. */
typedef enum { SLOT_INTERRUPTS_OFF, SLOT_RESUME, SLOT_SCAN, SLOT_COUNT } Slot;

struct {
    __uint(type, BPF_MAP_TYPE_PERCPU_ARRAY);
    __uint(max_entries, SLOT_COUNT);
    __uint(key_size, sizeof(__u32));
    /* The end is never written, but the verifier cannot tell. */
    __uint(value_size, sizeof(Scratch) + MAX_STACK_WORDS * WORD + REGISTER_BYTES);
} scratch SEC(".maps");

struct {
    __uint(type, BPF_MAP_TYPE_ARRAY);
    __uint(map_flags, BPF_F_MMAPABLE);
    __uint(max_entries, STEP_BUCKETS);
    __type(key, __u32);
    __type(value, RawStepBucket);
} steps SEC(".maps");

static __always_inline __u64 at_most(__u64 value, __u64 limit)
{
    OPAQUE(value);
    if (value > limit)
        value = limit;
    OPAQUE(value);
    return value;
}

static __always_inline Scratch *scratch_of(__u32 slot)
{
    return bpf_map_lookup_elem(&scratch, &slot);
}

static __always_inline __u64 *next_words(Scratch *room)
{
    return &room->stacked.stack.words[at_most(room->walk.at, MAX_STACK_WORDS)];
}

/* Before bpf_task_pt_regs(), they are found where the default configuration has them. */
static __always_inline void *guess_user_registers(struct task_struct *task)
{
    return BPF_CORE_READ(task, stack) + THREAD_SIZE - bpf_core_type_size(struct pt_regs);
}

static __always_inline RawStep find_step(__u64 key)
{
    __u32 index = step_bucket(key);
    const volatile RawStepBucket *bucket = bpf_map_lookup_elem(&steps, &index);
    for (int i = 0; bucket && i < STEPS_PER_BUCKET; i++) {
        __u64 bits = bucket->entries[i].step;
        if ((bucket->entries[i].check ^ bits) == key)
            return (RawStep){.bits = bits};
    }
    return (RawStep){.bits = 0};
}

static __always_inline bool read_stack_word(Walk *walk, __u64 address, __u64 *word)
{
    __u64 offset = address - walk->window_start;
    if (offset >= walk->window_size) {
        /* The next page may be absent. */
        __u64 size = at_most(PAGE_SIZE - address % PAGE_SIZE, sizeof walk->window);
        if (address % WORD || bpf_probe_read_user(walk->window, size, (void *)address) != 0)
            return false;
        walk->window_start = address;
        walk->window_size = size;
        offset = 0;
    }
    OPAQUE(offset);
    *word = walk->window[offset / WORD % WINDOW_WORDS];
    return true;
}

typedef enum { WALK_ON, WALK_DONE, WALK_STUCK } WalkOutcome;

/* The functions that are not static are verified once, however often a loop calls them. */
__noinline int step_to_caller(__u32 slot)
{
    Scratch *room = scratch_of(slot);
    if (!room)
        return WALK_STUCK;
    RawStack *stack = &room->stacked.stack;
    __u64 *registers = room->walk.registers;
    __u64 pc = registers[RAW_PC], sp = registers[RAW_SP];
    RawStep step = find_step(step_key(stack->address_space, pc - (stack->walked_count > 0)));
    if (step.kind == RAW_STEP_NONE)
        return WALK_STUCK;
    if (step.kind != RAW_STEP_OUTERMOST) {
        __u64 fp = registers[RAW_FP], caller = registers[RAW_RETURN_ADDRESS];
        __u64 cfa = (step.kind == RAW_STEP_FROM_SP ? sp : fp) + step.cfa_offset;
        if ((step.fp_offset && !read_stack_word(&room->walk, cfa + step.fp_offset, &fp)) ||
            (step.pc_offset && !read_stack_word(&room->walk, cfa + step.pc_offset, &caller)))
            return WALK_STUCK;
        registers[RAW_FP] = fp;
        registers[RAW_PC] = caller & room->walk.address_mask;
        registers[RAW_SP] = cfa;
    }
    __u64 *frame = next_words(room);
    frame[0] = pc;
    frame[1] = sp;
    room->walk.at += 2;
    room->walk.hash = mix(room->walk.hash, pc);
    stack->walked_count++;
    /* Many libraries begin a coroutine with a return address of 0. */
    return step.kind == RAW_STEP_OUTERMOST || !registers[RAW_PC] ? WALK_DONE : WALK_ON;
}

__noinline int walk_taught_steps(__u32 slot)
{
    for (int i = 0; i < RAW_MAX_WALKED; i++) {
        int outcome = step_to_caller(slot);
        if (outcome != WALK_ON)
            return outcome;
    }
    return WALK_STUCK;
}

/* Adds the two words that the last frame pointer points to. */
__noinline int add_link(__u32 slot)
{
    Scratch *room = scratch_of(slot);
    if (!room)
        return false;
    __u64 *link = next_words(room);
    __u64 address = room->walk.registers[RAW_FP];
    /* A read that fails is slow, and most of what is no pointer looks it. */
    if (address < 16 * PAGE_SIZE || !read_stack_word(&room->walk, address, &link[0]) ||
        !read_stack_word(&room->walk, address + WORD, &link[1]))
        return false;
    room->walk.registers[RAW_FP] = link[0];
    room->walk.at += 2;
    room->stacked.stack.link_count++;
    return link[0] != address;
}

__noinline int add_links(__u32 slot)
{
    for (int i = 0; i < RAW_MAX_LINKS && add_link(slot); i++)
        continue;
    return 0;
}

/* Arm signs return addresses in the bits above those that an address can have. */
static __always_inline __u64 address_mask(__u64 highest_address)
{
#ifdef __TARGET_ARCH_x86
    (void)highest_address;
    return ~0ULL;
#else
    for (int shift = 1; shift < 64; shift *= 2)
        highest_address |= highest_address >> shift;
    return highest_address;
#endif
}

/* Adds to the stack in `slot` all of its user part but the pages. Gives how many words it has. */
__noinline int unwind_user_stack(__u32 slot)
{
    Scratch *room = scratch_of(slot);
    if (!room)
        return 0;
    RawStack *stack = &room->stacked.stack;
    Walk *walk = &room->walk;
    struct task_struct *task = current_task();
    struct task_struct___unwind *same = (void *)task;
    struct mm_struct___unwind *mm = BPF_CORE_READ(same, mm);
    void *saved = HAS_HELPER(task_pt_regs) ? (void *)bpf_task_pt_regs(bpf_get_current_task_btf())
                                           : guess_user_registers(task);
    bpf_probe_read_kernel(walk->registers, USER_REGISTER_BYTES, saved);
    walk->main_stack_end = BPF_CORE_READ(mm, start_stack);
    walk->address_mask = address_mask(walk->main_stack_end);
    walk->at = stack->kernel_count;
    walk->window_size = 0;
    /* It must differ after a fork, after an exec, and when a pid comes round again. */
    stack->address_space =
        mix(mix((__u64)mm, walk->main_stack_end),
            bpf_get_current_pid_tgid() >> 32 << 32 | (__u32)BPF_CORE_READ(task, self_exec_id));
    walk->hash = stack->address_space;
    if (settings.unwind == RAW_UNWIND_AUTO && walk_taught_steps(slot) == WALK_DONE)
        return walk->at;
    bpf_probe_read_kernel(next_words(room), REGISTER_BYTES, walk->registers);
    walk->at += RAW_REGISTER_WORDS;
    stack->has_registers = true;
    stack->in_exec = BPF_CORE_READ_BITFIELD_PROBED(same, in_execve);
    add_links(slot);
    return walk->at;
}

/* glibc and musl keep a thread's own data just above its stack. 0 for another kind of thread. */
static __always_inline __u64 thread_stack_end(void)
{
    struct task_struct___unwind *task = (void *)current_task();
#ifdef __TARGET_ARCH_x86
    __u64 pointer = BPF_CORE_READ(task, thread.fsbase), self = 0;
    bpf_probe_read_user(&self, sizeof self, (void *)pointer);
    return self == pointer ? pointer : 0;
#else
    return BPF_CORE_READ(task, thread.uw.tp_value);
#endif
}

typedef enum { PAGE_SENT, PAGE_ABSENT, PAGE_NO_ROOM } PageOutcome;

/* Copies never fill more than half a ring: a cut stack is better than a lost event. */
__noinline int send_next_page(__u32 slot)
{
    Scratch *room = scratch_of(slot);
    __u32 index = bpf_get_smp_processor_id() % settings.ring_count;
    void *ring = bpf_map_lookup_elem(&rings, &index);
    if (!room || !ring)
        return PAGE_NO_ROOM;
    __u64 used = bpf_ringbuf_query(ring, BPF_RB_AVAIL_DATA) + sizeof(RawStackPage);
    if (used > bpf_ringbuf_query(ring, BPF_RB_RING_SIZE) / 2)
        return PAGE_NO_ROOM;
    RawStackPage *page = bpf_ringbuf_reserve(ring, sizeof *page, 0);
    if (!page)
        return PAGE_NO_ROOM;
    __u64 address = room->walk.at;
    room->walk.at += RAW_PAGE_SIZE;
    if (bpf_probe_read_user(page->bytes, RAW_PAGE_SIZE, (void *)address) != 0) {
        bpf_ringbuf_discard(page, BPF_RB_NO_WAKEUP);
        return PAGE_ABSENT;
    }
    begin_event(&page->event, RAW_STACK_PAGE, RAW_NO_TID, room->stacked.event.time);
    page->event.address = address;
    bpf_ringbuf_submit(page,
                       used > settings.wake_reader_at ? BPF_RB_FORCE_WAKEUP : BPF_RB_NO_WAKEUP);
    return PAGE_SENT;
}

/* False when it was the last. Within a stack whose end is known, a page may be absent: part of a
 * buffer never written. */
__noinline int send_page_if_left(__u32 slot, __u32 may_skip)
{
    Scratch *room = scratch_of(slot);
    if (!room || room->walk.pages_left-- == 0)
        return false;
    int outcome = send_next_page(slot);
    return outcome == PAGE_SENT || (outcome == PAGE_ABSENT && may_skip);
}

/* The count stays in memory: Linux 6.1's verifier would follow a bound in a register through every
 * pair of turns. */
__noinline int send_pages(__u32 slot, __u32 may_skip)
{
    for (int i = 0; i < RAW_MAX_STACK_PAGES && send_page_if_left(slot, may_skip); i++)
        continue;
    return 0;
}

/* Sends what unwind_user_stack() could not walk. Call it just before the event is sent. */
__noinline int send_rest_of_stack(__u32 slot)
{
    Scratch *room = scratch_of(slot);
    if (!room || !room->stacked.stack.has_registers)
        return 0;
    __u64 first = room->walk.registers[RAW_SP] & ~(__u64)(RAW_PAGE_SIZE - 1);
    __u64 count = (room->walk.main_stack_end - first) / RAW_PAGE_SIZE + 1;
    if (count > RAW_MAX_STACK_PAGES)
        count = (thread_stack_end() - first) / RAW_PAGE_SIZE + 1;
    bool known = count <= RAW_MAX_STACK_PAGES;
    room->walk.at = first;
    room->walk.pages_left = known ? count : PAGES_OF_UNKNOWN_STACK;
    return first ? send_pages(slot, known) : 0;
}
