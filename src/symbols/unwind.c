/* libdwfl can unwind by itself, but only with a session for each process, which reads every
 * library's rules anew; here all processes share them. */
#include "symbols/unwind.h"

#include "symbols/binaries.h"

#include <dwarf.h>

enum { MAX_REGISTERS = 33, MAX_OPERANDS = 16, WORD = sizeof(uint64_t) };

typedef struct {
    const char *names[2];
    uint8_t perf_numbers[MAX_REGISTERS]; /* by DWARF number, from asm/perf_regs.h */
    int count, pc, sp, fp;
    uint64_t address_mask; /* Arm signs return addresses in their upper bits */
} Architecture;

static const Architecture architectures[] = {
    {{"x86_64", "amd64"},
     {0, 3, 2, 1, 4, 5, 6, 7, 16, 17, 18, 19, 20, 21, 22, 23, 8},
     .count = 17,
     .pc = 16,
     .sp = 7,
     .fp = 6,
     .address_mask = UINT64_MAX},
    {{"aarch64", "arm64"},
     {0,  1,  2,  3,  4,  5,  6,  7,  8,  9,  10, 11, 12, 13, 14, 15, 16,
      17, 18, 19, 20, 21, 22, 23, 24, 25, 26, 27, 28, 29, 30, 31, 32},
     .count = 33,
     .pc = 32,
     .sp = 31,
     .fp = 29,
     .address_mask = (UINT64_C(1) << 48) - 1},
};

typedef struct {
    uint64_t values[MAX_REGISTERS];
    uint64_t known; /* a bit for each */
} Registers;

typedef struct {
    const Architecture *arch;
    const UserState *state;
    uint64_t stack_start;
    Registers registers;
    uint64_t cfa;     /* the stack pointer before the call */
    bool interrupted; /* the pc is an instruction about to run, and no return address */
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

static bool get(const Registers *registers, uint64_t number, uint64_t *value)
{
    if (number >= MAX_REGISTERS || !(registers->known >> number & 1))
        return false;
    *value = registers->values[number];
    return true;
}

static void set(Registers *registers, int number, uint64_t value)
{
    registers->values[number] = value;
    registers->known |= UINT64_C(1) << number;
}

static bool read_stack(const Walk *walk, uint64_t address, uint64_t *value)
{
    uint64_t offset = address - walk->stack_start;
    if (walk->state->stack_size < WORD || offset > walk->state->stack_size - WORD)
        return false;
    memcpy(value, walk->state->stack + offset, WORD);
    *value = GUINT64_FROM_LE(*value);
    return true;
}

static bool operand(const Walk *walk, const Dwarf_Op *op, uint64_t *value)
{
    uint64_t base = 0;
    bool known = true;
    if (op->atom >= DW_OP_lit0 && op->atom <= DW_OP_lit31) {
        *value = op->atom - DW_OP_lit0;
    } else if (op->atom >= DW_OP_const1u && op->atom <= DW_OP_consts) {
        *value = op->number;
    } else if (op->atom >= DW_OP_breg0 && op->atom <= DW_OP_breg31) {
        known = get(&walk->registers, op->atom - DW_OP_breg0, &base);
        *value = base + op->number;
    } else if (op->atom == DW_OP_bregx || op->atom == DW_OP_regx) {
        known = get(&walk->registers, op->number, &base);
        *value = base + (op->atom == DW_OP_bregx ? op->number2 : 0);
    } else {
        known = op->atom == DW_OP_call_frame_cfa;
        *value = walk->cfa;
    }
    return known;
}

static bool combine(uint8_t atom, uint64_t *left, uint64_t right)
{
    switch (atom) {
    case DW_OP_plus:
        *left += right;
        return true;
    case DW_OP_minus:
        *left -= right;
        return true;
    case DW_OP_mul:
        *left *= right;
        return true;
    case DW_OP_and:
        *left &= right;
        return true;
    case DW_OP_shl:
        *left = right < 64 ? *left << right : 0;
        return true;
    case DW_OP_ge:
        *left = (int64_t)*left >= (int64_t)right;
        return true;
    default:
        return false;
    }
}

/* Knows the operations of compilers, PLTs and signal trampolines. */
static bool evaluate(const Walk *walk, const Dwarf_Op *ops, size_t count, uint64_t *result)
{
    uint64_t stack[MAX_OPERANDS];
    size_t depth = 0;
    for (const Dwarf_Op *op = ops; op < ops + count && op->atom != DW_OP_stack_value; op++) {
        if (depth < MAX_OPERANDS && operand(walk, op, &stack[depth]))
            depth++;
        else if (depth >= 1 && op->atom == DW_OP_plus_uconst)
            stack[depth - 1] += op->number;
        else if (depth >= 2 && combine(op->atom, &stack[depth - 2], stack[depth - 1]))
            depth--;
        else if (depth == 0 || op->atom != DW_OP_deref ||
                 !read_stack(walk, stack[depth - 1], &stack[depth - 1]))
            return false;
    }
    if (depth)
        *result = stack[depth - 1];
    return depth;
}

static bool callers_register(const Walk *walk, Dwarf_Frame *rule, int number, bool is_return,
                             uint64_t *value)
{
    Dwarf_Op room[3];
    Dwarf_Op *ops;
    size_t count;
    if (dwarf_frame_register(rule, number, room, &ops, &count) != 0)
        return false;
    if (count == 0) {
        /* An undefined return address marks the outermost frame. For the other registers libdw's
         * defaults are incomplete, and one that no rule mentions has not changed. */
        bool undefined = ops;
        return !(undefined && is_return) && get(&walk->registers, (uint64_t)number, value);
    }
    uint8_t last = ops[count - 1].atom;
    if (!evaluate(walk, ops, count, value))
        return false;
    if (last == DW_OP_stack_value || last == DW_OP_regx)
        return true;
    /* An epilogue has popped it, but the rule still points below the stack pointer. */
    if (*value < walk->stack_start && !is_return)
        return get(&walk->registers, (uint64_t)number, value);
    return read_stack(walk, *value, value);
}

static bool step_by_rule(Walk *walk, Dwarf_Frame *rule)
{
    const Architecture *arch = walk->arch;
    Dwarf_Op *ops;
    size_t count;
    bool is_signal;
    int return_register = dwarf_frame_info(rule, NULL, NULL, &is_signal);
    if (return_register < 0 || return_register >= arch->count ||
        dwarf_frame_cfa(rule, &ops, &count) != 0 || !evaluate(walk, ops, count, &walk->cfa))
        return false;
    Registers caller = {0};
    uint64_t value;
    for (int number = 0; number < arch->count; number++) {
        if (callers_register(walk, rule, number, number == return_register, &value))
            set(&caller, number, value);
    }
    if (!get(&caller, (uint64_t)return_register, &value))
        return false;
    set(&caller, arch->pc, value & arch->address_mask);
    set(&caller, arch->sp, walk->cfa);
    walk->registers = caller;
    walk->interrupted = is_signal;
    return true;
}

/* Compiled-at-run-time code has no rules, but keeps frame pointers if it is meant to be seen. */
static bool step_by_frame_pointer(Walk *walk)
{
    const Architecture *arch = walk->arch;
    uint64_t fp;
    uint64_t callers_fp;
    uint64_t pc;
    if (!get(&walk->registers, (uint64_t)arch->fp, &fp) || fp < walk->registers.values[arch->sp] ||
        !read_stack(walk, fp, &callers_fp) || !read_stack(walk, fp + WORD, &pc))
        return false;
    walk->registers = (Registers){0};
    set(&walk->registers, arch->fp, callers_fp);
    set(&walk->registers, arch->pc, pc & arch->address_mask);
    set(&walk->registers, arch->sp, fp + 2 * WORD);
    walk->interrupted = false;
    return true;
}

/* A file that is missing ends the walk: its frame pointer may hold anything. */
static bool step(Walk *walk, const AddressSpace *space)
{
    const Architecture *arch = walk->arch;
    uint64_t pc = walk->registers.values[arch->pc];
    uint64_t sp = walk->registers.values[arch->sp];
    uint64_t inside = pc - !walk->interrupted;
    const Region *region = address_space_find(space, inside);
    ElfFile *file = region && region->owner ? binary_file(region->owner) : NULL;
    if (!region || (region->owner && !file))
        return false;
    Dwarf_Frame *rule =
        file ? elf_file_unwind_rule(file, inside - region->start + region->offset) : NULL;
    if (!(rule ? step_by_rule(walk, rule) : step_by_frame_pointer(walk)))
        return false;
    const uint64_t *now = walk->registers.values;
    return (now[arch->pc] != pc || now[arch->sp] != sp) &&
           address_space_find(space, now[arch->pc] - !walk->interrupted);
}

static Registers sampled_registers(const Architecture *arch, const UserState *state)
{
    Registers registers = {0};
    for (int number = 0; number < arch->count; number++) {
        uint64_t bit = UINT64_C(1) << arch->perf_numbers[number];
        if (state->register_mask & bit)
            set(&registers, number,
                state->registers[__builtin_popcountll(state->register_mask & (bit - 1))]);
    }
    return registers;
}

uint32_t unwind(const AddressSpace *space, const UserState *state,
                uint64_t addresses[MAX_UNWOUND_FRAMES])
{
    const Architecture *arch = architecture_named(state->arch);
    if (!arch || !state->registers)
        return 0;
    Walk walk = {arch, state, .registers = sampled_registers(arch, state), .interrupted = true};
    if (!get(&walk.registers, (uint64_t)arch->pc, &addresses[0]))
        return 0;
    uint32_t count = 1;
    if (!space || !get(&walk.registers, (uint64_t)arch->sp, &walk.stack_start))
        return count;
    /* Naming takes one off every address but the first, which an interrupted one must survive. */
    while (count < MAX_UNWOUND_FRAMES && step(&walk, space))
        addresses[count++] = walk.registers.values[arch->pc] + walk.interrupted;
    return count;
}
