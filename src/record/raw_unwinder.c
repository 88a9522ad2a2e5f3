#include "record/raw_unwinder.h"

#include "record/step_teacher.h"

#include <sys/uio.h>

enum {
    MAX_COPY = RAW_MAX_STACK_PAGES * RAW_PAGE_SIZE,
    /* A scan reads less of each thread once it has read much in all. */
    SCAN_COPY = 256 << 10,
    SMALL_SCAN_COPY = 16 << 10,
    MUCH_SCANNED = 8 << 20,
    MAX_SCANNED = 32 << 20,
};

/* Where pt_regs keeps each register, in the order of perf's numbers. */
#ifdef __x86_64__
#define ARCHITECTURE "x86_64"
#define REGISTER_MASK UINT64_C(0xff01ff)
#define POINTERS_MASK UINT64_C(0x1c0)
static const uint8_t register_words[] = {10, 5, 11, 12, 13, 14, 4, 19, 16, 9, 8, 7, 6, 3, 2, 1, 0};
static const uint8_t pointer_words[] = {RAW_FP, RAW_SP, RAW_PC};
#else
#define ARCHITECTURE "aarch64"
#define REGISTER_MASK UINT64_C(0x1ffffffff)
#define POINTERS_MASK UINT64_C(0x1a0000000)
static const uint8_t register_words[] = {0,  1,  2,  3,  4,  5,  6,  7,  8,  9,  10,
                                         11, 12, 13, 14, 15, 16, 17, 18, 19, 20, 21,
                                         22, 23, 24, 25, 26, 27, 28, 29, 30, 31, 32};
static const uint8_t pointer_words[] = {RAW_FP, RAW_SP, RAW_PC};
#endif

/* The pages of one stack. Those that were absent are zeros. */
typedef struct {
    uint64_t time; /* with `cpu`, it tells whose they are */
    uint16_t cpu;
    uint64_t start;
    size_t size;
    uint8_t bytes[MAX_COPY];
} Copy;

struct RawUnwinder {
    StepTeacher *teacher; /* may be NULL */
    UserStack stack;
    Copy copy;
};

RawUnwinder *raw_unwinder_new(int step_table)
{
    RawUnwinder *unwinder = g_new0(RawUnwinder, 1);
    unwinder->teacher = step_table >= 0 ? step_teacher_new(step_table) : NULL;
    return unwinder;
}

void raw_unwinder_free(RawUnwinder *unwinder)
{
    g_clear_pointer(&unwinder->teacher, step_teacher_free);
    g_free(unwinder);
}

static bool is_for(const Copy *copy, const RawEvent *event)
{
    return copy->size && copy->time == event->time && copy->cpu == event->cpu;
}

void raw_unwinder_add_page(RawUnwinder *unwinder, const RawStackPage *page)
{
    Copy *copy = &unwinder->copy;
    uint64_t offset = page->event.address - copy->start;
    if (!is_for(copy, &page->event) || offset < copy->size || offset >= MAX_COPY) {
        copy->time = page->event.time;
        copy->cpu = page->event.cpu;
        copy->start = page->event.address;
        copy->size = offset = 0;
    }
    memset(copy->bytes + copy->size, 0, offset - copy->size);
    memcpy(copy->bytes + offset, page->bytes, RAW_PAGE_SIZE);
    copy->size = offset + RAW_PAGE_SIZE;
}

void raw_unwinder_forget_steps(RawUnwinder *unwinder)
{
    if (unwinder->teacher)
        step_teacher_forget_all(unwinder->teacher);
}

/* The first pages are absent if the innermost frame has a large buffer that it has not written. */
static void use_copy(Copy *copy, uint64_t sp, UserState *state)
{
    if (sp < copy->start && copy->start - sp <= MAX_COPY - copy->size) {
        size_t absent = copy->start - sp;
        memmove(copy->bytes + absent, copy->bytes, copy->size);
        memset(copy->bytes, 0, absent);
        copy->start = sp;
        copy->size += absent;
    }
    if (sp - copy->start < copy->size) {
        state->stack = copy->bytes + (sp - copy->start);
        state->stack_size = copy->size - (sp - copy->start);
    }
    copy->size = 0;
}

static void unwind_rest(RawUnwinder *unwinder, Symbols *symbols, int32_t pid, const RawEvent *event,
                        ForeignUnwinder foreign)
{
    const RawStack *raw = raw_stack(event);
    const uint64_t *saved = raw_stack_registers(raw);
    const uint64_t *links = saved + RAW_REGISTER_WORDS;
    /* A walk keeps only the three pointers up to date. */
    const uint8_t *words = raw->walked_count ? pointer_words : register_words;
    size_t count = raw->walked_count ? sizeof pointer_words : sizeof register_words;
    uint64_t registers[sizeof register_words];
    for (size_t i = 0; i < count; i++)
        registers[i] = saved[words[i]];
    UserState state = {.arch = ARCHITECTURE,
                       .register_mask = raw->walked_count ? POINTERS_MASK : REGISTER_MASK,
                       .registers = registers,
                       .stack = (const uint8_t *)(links + 2 * (size_t)raw->link_count),
                       .stack_size = raw->copied,
                       .links = links,
                       .link_count = raw->link_count,
                       .foreign = foreign,
                       .why_copy_ends = "it was too large to copy, or --buffer was filling up"};
    if (is_for(&unwinder->copy, event))
        use_copy(&unwinder->copy, saved[RAW_SP], &state);
    symbols_unwind(symbols, pid, &state, &unwinder->stack);
}

const UserStack *raw_unwind(RawUnwinder *unwinder, Symbols *symbols, int32_t pid,
                            const RawEvent *event, ForeignUnwinder foreign)
{
    const RawStack *raw = raw_stack(event);
    const __u64 *words = raw->words + raw->kernel_count;
    UserStack *stack = &unwinder->stack;
    stack->count = 0;
    bool is_full = raw->user_count == RAW_MAX_FRAMES && words[RAW_MAX_FRAMES - 1];
    stack->why_cut =
        is_full ? "the kernel follows at most 127 frame pointers; use --unwind auto" : NULL;
    for (uint32_t i = 0; i < raw->user_count; i++)
        stack->frames[stack->count++] = (UserFrame){words[i]};
    for (size_t i = 0; i < raw->walked_count; i++)
        stack->frames[stack->count++] = (UserFrame){words[2 * i], words[2 * i + 1]};
    if (!raw->has_registers)
        return stack;
    unwind_rest(unwinder, symbols, pid, event, foreign);
    if (raw->in_exec && stack->why_cut) { /* the registers are of a program that is gone */
        stack->count = 0;
        stack->why_cut = NULL;
    }
    /* Samples stop anywhere and seldom twice, and would only crowd out the steps of waits. */
    if (unwinder->teacher && raw->address_space && event->kind != RAW_SAMPLE)
        step_teacher_teach(unwinder->teacher, raw->address_space, stack);
    return stack;
}

/* Gives the bytes read: the stack may end at any page. */
static uint32_t read_user_stack(pid_t tid, uint64_t from, uint8_t *buffer, size_t limit)
{
    struct iovec here = {buffer, limit};
    struct iovec there = {(void *)from, limit};
    ssize_t size = process_vm_readv(tid, &here, 1, &there, 1, 0);
    return (uint32_t)MAX(size, 0) & ~7U;
}

GByteArray *add_user_stacks(GByteArray *records)
{
    GByteArray *whole = g_byte_array_new();
    g_autofree uint8_t *copy = g_malloc(SCAN_COPY);
    for (size_t at = 0, size; at < records->len; at += size) {
        RawEvent *event = (RawEvent *)(records->data + at);
        RawStack *stack = (RawStack *)raw_stack(event);
        size = raw_scanned_size(event);
        if (stack && stack->has_registers && whole->len < MAX_SCANNED)
            stack->copied =
                read_user_stack(event->tid, raw_stack_registers(stack)[RAW_SP], copy,
                                whole->len < MUCH_SCANNED ? SCAN_COPY : SMALL_SCAN_COPY);
        g_byte_array_append(whole, records->data + at, (guint)size);
        g_byte_array_append(whole, copy, stack ? stack->copied : 0);
    }
    g_byte_array_unref(records);
    return whole;
}
