/* Each step from a frame to its caller uses the best that is known of the frame's code: the file's
 * DWARF rule, a runtime's own knowledge, the path to its return, or else the frame pointer. A step
 * must land in mapped code. A walk that ends anywhere but at a frame known to be outermost leaves
 * the stack cut.
 *
 * libdwfl can unwind by itself, but only with a session for each process, which reads every
 * library's rules anew; here all processes share them. */
#include "symbols/unwind.h"

#include "symbols/binaries.h"
#include "symbols/dwarf_step.h"
#include "symbols/runtime/go_table.h"

#include <stdlib.h>

enum { WORD = sizeof(uint64_t), RESULT_REGISTER = 0 };

#define NO_CALLER "a return address was in no known code"
#define TOO_DEEP "there are over 1,024 frames"

typedef struct {
    const char *names[2];
    uint8_t perf_numbers[MAX_REGISTERS]; /* by DWARF number, from asm/perf_regs.h */
    int count, pc, sp, fp;
    UnwindRule at_entry; /* of any function, before it has touched the stack */
    bool signs_addresses;
} Architecture;

static const Architecture architectures[] = {
    {{"x86_64", "amd64"},
     {0, 3, 2, 1, 4, 5, 6, 7, 16, 17, 18, 19, 20, 21, 22, 23, 8},
     .count = 17,
     .pc = 16,
     .sp = 7,
     .fp = 6,
     .at_entry = {RULE_OFFSETS, .cfa_register = 7, .return_register = 16, .cfa_offset = WORD,
                  .saved_count = 1, .saved = {{16, -WORD}}}},
    {{"aarch64", "arm64"},
     {0,  1,  2,  3,  4,  5,  6,  7,  8,  9,  10, 11, 12, 13, 14, 15, 16,
      17, 18, 19, 20, 21, 22, 23, 24, 25, 26, 27, 28, 29, 30, 31, 32},
     .count = 33,
     .pc = 32,
     .sp = 31,
     .fp = 29,
     .at_entry = {RULE_OFFSETS, .cfa_register = 31, .return_register = 30},
     .signs_addresses = true},
};

typedef struct {
    const Architecture *arch;
    const AddressSpace *space;
    ForeignUnwinder foreign;
    StackMemory memory;
    Registers registers;
    const Region *region; /* that the pc is in */
    bool interrupted;     /* the pc is an instruction about to run, and no return address */
    const char *why_cut;  /* if the walk ends now; NULL at the outermost frame */
    const char *why_copy_ends;
} Walk;

static const Architecture *architecture_named(const char *name)
{
    for (size_t i = 0; name && i < G_N_ELEMENTS(architectures); i++) {
        const Architecture *arch = &architectures[i];
        if (strcmp(name, arch->names[0]) == 0 || strcmp(name, arch->names[1]) == 0)
            return arch;
    }
    return NULL;
}

bool unwind_supports(const char *arch)
{
    return architecture_named(arch);
}

static const Region *region_at(const Walk *walk, uint64_t address)
{
    const Region *last = walk->region;
    return last && address - last->start < last->end - last->start
               ? last
               : address_space_find(walk->space, address);
}

/* Arm signs a return address in the bits above the kernel's address size, which no trace gives. */
static uint64_t without_signature(const Walk *walk, uint64_t pc)
{
    static const int sizes[] = {52, 48, 47, 42, 39, 36};
    for (size_t i = 0; walk->arch->signs_addresses && i < G_N_ELEMENTS(sizes); i++) {
        uint64_t address = pc & ((UINT64_C(1) << sizes[i]) - 1);
        if (region_at(walk, address - 1))
            return address;
    }
    return pc;
}

/* Moves to the caller, unless that is in no code or is the same frame again. */
static bool arrive(Walk *walk, uint64_t pc, uint64_t sp, bool interrupted)
{
    const Architecture *arch = walk->arch;
    pc = without_signature(walk, pc);
    const Region *region = region_at(walk, pc - !interrupted);
    if (!region ||
        (pc == walk->registers.values[arch->pc] && sp == walk->registers.values[arch->sp]))
        return false;
    register_set(&walk->registers, arch->pc, pc);
    register_set(&walk->registers, arch->sp, sp);
    walk->region = region;
    walk->interrupted = interrupted;
    return true;
}

static SimpleStep simplified(const Architecture *arch, const UnwindRule *rule)
{
    SimpleStep step = {STEP_UNKNOWN, rule->cfa_offset,
                       (int16_t)unwind_rule_slot(rule, rule->return_register),
                       (int16_t)unwind_rule_slot(rule, arch->fp)};
    if (rule->cfa_register == arch->sp)
        step.kind = STEP_FROM_SP;
    else if (rule->cfa_register == arch->fp)
        step.kind = STEP_FROM_FP;
    return step;
}

/* Changes nothing if it fails. */
static bool step_by_offsets(Walk *walk, const UnwindRule *rule)
{
    Registers *registers = &walk->registers;
    uint64_t sp = registers->values[walk->arch->sp];
    uint64_t cfa;
    uint64_t pc;
    if (!register_get(registers, rule->cfa_register, &cfa))
        return false;
    cfa += (uint64_t)rule->cfa_offset;
    int pc_slot = unwind_rule_slot(rule, rule->return_register);
    if (!(pc_slot ? stack_memory_read(&walk->memory, cfa + (uint64_t)pc_slot, &pc)
                  : register_get(registers, rule->return_register, &pc)) ||
        !arrive(walk, pc, cfa, false))
        return false;
    for (unsigned i = 0; i < rule->saved_count; i++) {
        int number = rule->saved[i].number;
        uint64_t slot = cfa + (uint64_t)rule->saved[i].offset;
        uint64_t value;
        /* An epilogue has popped it, though the rule still points just below the stack pointer. */
        bool popped = sp - slot - 1 < MAX_SAVED_REGISTERS * WORD;
        if (number == walk->arch->pc || number == walk->arch->sp || popped)
            continue;
        if (stack_memory_read(&walk->memory, slot, &value))
            register_set(registers, number, value);
        else
            registers->known &= ~(UINT64_C(1) << number);
    }
    return true;
}

static bool step_by_expressions(Walk *walk, ElfFile *file, uint64_t offset, UserFrame *frame)
{
    bool is_return = !walk->interrupted;
    Dwarf_Frame *rule = elf_file_general_rule(file, offset);
    Caller caller;
    bool stepped = rule && dwarf_step(rule, &walk->registers, &walk->memory, &caller) &&
                   arrive(walk, caller.pc, caller.sp, caller.interrupted);
    free(rule);
    if (!stepped)
        return false;
    /* A handler returns to the first instruction of the trampoline, which made no call. */
    frame->pc += is_return && caller.interrupted;
    register_set(&caller.registers, walk->arch->pc, walk->registers.values[walk->arch->pc]);
    register_set(&caller.registers, walk->arch->sp, caller.sp);
    walk->registers = caller.registers;
    return true;
}

/* After a step that tells nothing of the other registers. */
static bool arrive_with_pointers(Walk *walk, const UserFrame *caller)
{
    const Architecture *arch = walk->arch;
    if (!arrive(walk, caller->pc, caller->sp, false))
        return false;
    walk->registers.known = UINT64_C(1) << arch->pc | UINT64_C(1) << arch->sp;
    register_set(&walk->registers, arch->fp, caller->fp);
    return true;
}

/* The chain may go down as well as up: Go's leads from a thread's stack to a goroutine's. */
static bool step_by_frame_pointer(Walk *walk, const UserFrame *frame)
{
    UserFrame caller = {.sp = frame->fp + 2 * WORD};
    bool is_popped = frame->fp >= walk->memory.start && frame->fp < frame->sp &&
                     frame->sp - walk->memory.start <= walk->memory.size;
    return !is_popped && stack_memory_read(&walk->memory, frame->fp, &caller.fp) &&
           stack_memory_read(&walk->memory, frame->fp + WORD, &caller.pc) &&
           arrive_with_pointers(walk, &caller);
}

static const SimpleStep frame_pointer_step = {STEP_FROM_FP, 2 * WORD, -WORD, -2 * WORD};

/* Compiled-at-run-time code has no rules, but keeps frame pointers if it is meant to be seen. */
static bool step_in_anonymous_code(Walk *walk, UserFrame *frame)
{
    const ForeignUnwinder *foreign = &walk->foreign;
    UserFrame caller = {0};
    ForeignOutcome outcome = foreign->step ? foreign->step(foreign->data, &walk->memory, frame,
                                                           walk->interrupted, &caller)
                                           : FOREIGN_UNKNOWN;
    if (outcome != FOREIGN_UNKNOWN)
        return outcome == FOREIGN_STEPPED && arrive_with_pointers(walk, &caller);
    if (!step_by_frame_pointer(walk, frame))
        return false;
    if (!foreign->step)
        frame->step = frame_pointer_step;
    return true;
}

static bool end_at(Walk *walk, UserFrame *outermost)
{
    outermost->step.kind = STEP_OUTERMOST;
    walk->why_cut = NULL;
    return false;
}

static bool is_zero(const Walk *walk, int number)
{
    uint64_t value;
    return register_get(&walk->registers, (uint64_t)number, &value) && value == 0;
}

/* A copy ends with the page that has the stack's own end, where that is known. */
static bool is_near_end(const Walk *walk, const UserFrame *frame)
{
    enum { NEAR = 6 << 10 };
    return walk->memory.start + walk->memory.size - frame->sp < NEAR;
}

/* A gap in compiled code's rules is a few lines of assembly, such as _init or glibc's clone(), that
 * have pushed one word at most. */
static bool step_from_stub(Walk *walk)
{
    UnwindRule pushed = walk->arch->at_entry;
    pushed.cfa_offset += WORD;
    return step_by_offsets(walk, &walk->arch->at_entry) ||
           (pushed.saved_count && step_by_offsets(walk, &pushed));
}

/* Go's hashes and ciphers use the frame pointer as one more register, once they have saved it. */
static bool step_from_go_assembly(Walk *walk, const UserFrame *frame, int32_t frame_size)
{
    UserFrame saved = {.sp = frame->sp, .fp = frame->sp + (uint64_t)frame_size - WORD};
    return step_by_frame_pointer(walk, &saved);
}

static bool step_without_rule(Walk *walk, ElfFile *file, uint64_t offset, UserFrame *frame)
{
    if (elf_file_is_go(file) && go_is_outermost(elf_file_frames(file, offset)->frames[0].function))
        return end_at(walk, frame);
    /* A Go function with no frame has its caller's frame pointer, so the caller would be missed. */
    int32_t go_size = walk->interrupted ? elf_file_go_frame_size(file, offset) : -1;
    if (go_size == 0 && step_by_offsets(walk, &walk->arch->at_entry)) {
        frame->step = simplified(walk->arch, &walk->arch->at_entry);
        return true;
    }
    const UnwindRule *inferred = elf_file_inferred_rule(file, offset, !walk->interrupted);
    bool returns = inferred->kind == RULE_OFFSETS;
    bool never_returns = inferred->kind == RULE_NEVER_RETURNS;
    if (returns && step_by_offsets(walk, inferred)) {
        frame->step = simplified(walk->arch, inferred);
        return true;
    }
    bool may_be_stub = walk->interrupted && !elf_file_is_go(file);
    bool may_have_frame = !may_be_stub || frame->fp - frame->sp < walk->memory.size;
    if (may_have_frame && step_by_frame_pointer(walk, frame)) {
        if (!may_be_stub)
            frame->step = frame_pointer_step;
        return true;
    }
    if ((may_be_stub && step_from_stub(walk)) ||
        (go_size > 0 && step_from_go_assembly(walk, frame, go_size)))
        return true;
    /* Programs and threads start with a frame pointer of 0, and a thread as clone() returns 0. */
    bool starts = !returns && is_zero(walk, walk->arch->fp);
    /* musl's start-up code calls exit() when main() returns, and likewise for a thread. */
    starts |= never_returns && is_near_end(walk, frame);
    if (starts && !may_be_stub)
        return end_at(walk, frame);
    bool is_whole = starts || (may_be_stub && is_zero(walk, RESULT_REGISTER));
    walk->why_cut = is_whole ? NULL : "some code has neither unwinding rules nor frame pointers";
    return false;
}

/* Many libraries begin a coroutine with a return address of 0, but a page that could not be copied
 * is all zeros too. */
static const char *why_rule_failed(const Walk *walk, const UnwindRule *rule)
{
    uint64_t base;
    uint64_t pc;
    uint64_t slot =
        (uint64_t)(rule->cfa_offset + (int64_t)unwind_rule_slot(rule, rule->return_register));
    if (!register_get(&walk->registers, rule->cfa_register, &base))
        return NO_CALLER;
    if (!stack_memory_read(&walk->memory, base + slot, &pc))
        return walk->why_copy_ends ? walk->why_copy_ends : "the copy ends too soon";
    if (pc)
        return NO_CALLER;
    return stack_memory_page_is_blank(&walk->memory, base + slot)
               ? "a page of the stack was not in memory"
               : NULL;
}

/* False where the walk ends. So it does at a missing file, whose frame pointer may hold anything.
 */
static bool step(Walk *walk, UserFrame *frame)
{
    const Region *region = walk->region;
    if (!region->owner) {
        walk->why_cut = "generated code had no frame that could be followed";
        return step_in_anonymous_code(walk, frame);
    }
    ElfFile *file = binary_file(region->owner);
    if (!file || gelf_getclass(elf_file_elf(file)) != ELFCLASS64) {
        walk->why_cut = file ? "a copy of a 32-bit program's stack cannot be unwound"
                             : "a file whose unwinding rules are needed was not found";
        return false;
    }
    walk->why_cut = NO_CALLER;
    uint64_t pc = walk->registers.values[walk->arch->pc];
    uint64_t offset = pc - !walk->interrupted - region->start + region->offset;
    const UnwindRule *rule = elf_file_unwind_rule(file, offset);
    switch (rule->kind) {
    case RULE_OFFSETS:
        frame->step = simplified(walk->arch, rule);
        if (step_by_offsets(walk, rule))
            return true;
        walk->why_cut = why_rule_failed(walk, rule);
        return false;
    case RULE_GENERAL:
        return step_by_expressions(walk, file, offset, frame);
    case RULE_OUTERMOST:
        return end_at(walk, frame);
    default:
        return step_without_rule(walk, file, offset, frame);
    }
}

static Registers sampled_registers(const Architecture *arch, const UserState *state)
{
    Registers registers = {0};
    for (int number = 0; number < arch->count; number++) {
        uint64_t bit = UINT64_C(1) << arch->perf_numbers[number];
        if (state->register_mask & bit)
            register_set(&registers, number,
                         state->registers[__builtin_popcountll(state->register_mask & (bit - 1))]);
    }
    return registers;
}

static UserFrame *add_frame(const Walk *walk, UserStack *stack)
{
    UserFrame *frame = &stack->frames[stack->count];
    /* Naming takes one off every address but the first, which an interrupted one must survive. */
    bool is_adjusted = walk->interrupted && stack->count > 0;
    *frame = (UserFrame){walk->registers.values[walk->arch->pc] + is_adjusted,
                         walk->registers.values[walk->arch->sp]};
    register_get(&walk->registers, (uint64_t)walk->arch->fp, &frame->fp);
    stack->count++;
    return frame;
}

void unwind(const AddressSpace *space, const UserState *state, UserStack *stack)
{
    const Architecture *arch = architecture_named(state->arch);
    stack->why_cut = stack->count == MAX_UNWOUND_FRAMES ? TOO_DEEP
                     : stack->count                     ? NO_CALLER
                                                        : NULL;
    if (!arch || !state->registers || stack->count == MAX_UNWOUND_FRAMES)
        return;
    Walk walk = {arch,
                 space,
                 state->foreign,
                 .registers = sampled_registers(arch, state),
                 .interrupted = stack->count == 0,
                 .why_cut = NO_CALLER,
                 .why_copy_ends = state->why_copy_ends};
    uint64_t pc;
    if (!register_get(&walk.registers, (uint64_t)arch->pc, &pc) || !pc)
        return;
    walk.region = space ? address_space_find(space, pc - !walk.interrupted) : NULL;
    if (!walk.region && stack->count > 0)
        return;
    UserFrame *frame = add_frame(&walk, stack);
    walk.memory = (StackMemory){frame->sp, state->stack, state->stack_size,
                                frame->fp, state->links, state->link_count};
    while (walk.region && step(&walk, frame) && stack->count < MAX_UNWOUND_FRAMES)
        frame = add_frame(&walk, stack);
    stack->why_cut = walk.why_cut && stack->count == MAX_UNWOUND_FRAMES ? TOO_DEEP : walk.why_cut;
}
