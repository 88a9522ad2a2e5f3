/* Every path to a function's return leaves the stack pointer at the return address. So one path is
 * followed, with the stack and frame pointers kept as distances from their values at the start.
 *
 * A call may never return, and then what follows it is another function. So the paths with the
 * fewest calls go first, and a return must lie above every call that was passed. */
#include "symbols/inferred_rule.h"

#include <Zydis/Zydis.h>
#include <glib.h>

enum { WORD = 8, MAX_INSTRUCTIONS = 4096, LARGEST_FRAME = 1 << 24 };
enum { DWARF_FP = 6, DWARF_SP = 7, DWARF_RETURN_ADDRESS = 16 };

typedef struct {
    enum { UNKNOWN, FROM_SP, FROM_FP } base;
    int64_t offset;
    bool loaded; /* it is the word at that address */
} Value;

static const Value first_fp = {FROM_FP};

typedef struct {
    size_t at;
    Value sp, fp;
    Value pushed_fp;    /* where the first frame pointer has been pushed on the path */
    Value highest_call; /* the stack pointer there */
} Path;

typedef struct {
    ZydisDecodedInstruction info;
    ZydisDecodedOperand operands[ZYDIS_MAX_OPERAND_COUNT];
} Instruction;

typedef struct {
    const uint8_t *code;
    size_t size;
    ZydisDecoder decoder;
    GQueue paths;
    GHashTable *seen; /* offsets */
    bool may_return;  /* by a path that could not be followed */
} Search;

static bool is_same(Value a, Value b)
{
    return a.base != UNKNOWN && a.base == b.base && a.offset == b.offset && a.loaded == b.loaded;
}

static Value moved(Value value, int64_t distance)
{
    return value.loaded ? (Value){UNKNOWN} : (Value){value.base, value.offset + distance};
}

static Value value_of(const Path *path, ZydisRegister name)
{
    if (name == ZYDIS_REGISTER_RSP)
        return path->sp;
    return name == ZYDIS_REGISTER_RBP ? path->fp : (Value){UNKNOWN};
}

static Value load(const Path *path, Value address)
{
    if (is_same(address, path->pushed_fp))
        return first_fp;
    return address.loaded ? (Value){UNKNOWN} : (Value){address.base, address.offset, true};
}

static Value address_of(const Path *path, const ZydisDecodedOperand *operand)
{
    return operand->type == ZYDIS_OPERAND_TYPE_MEMORY && operand->mem.index == ZYDIS_REGISTER_NONE
               ? moved(value_of(path, operand->mem.base), operand->mem.disp.value)
               : (Value){UNKNOWN};
}

/* What the instruction writes to its first operand, which is a register. */
static Value result_of(const Path *path, const Instruction *instruction)
{
    const ZydisDecodedOperand *source = &instruction->operands[1];
    Value before = value_of(path, instruction->operands[0].reg.value);
    bool is_constant = source->type == ZYDIS_OPERAND_TYPE_IMMEDIATE;
    switch (instruction->info.mnemonic) {
    case ZYDIS_MNEMONIC_ADD:
        return is_constant ? moved(before, source->imm.value.s) : (Value){UNKNOWN};
    case ZYDIS_MNEMONIC_SUB:
        return is_constant ? moved(before, -source->imm.value.s) : (Value){UNKNOWN};
    case ZYDIS_MNEMONIC_LEA:
        return address_of(path, source);
    case ZYDIS_MNEMONIC_MOV:
        return source->type == ZYDIS_OPERAND_TYPE_REGISTER ? value_of(path, source->reg.value)
                                                           : load(path, address_of(path, source));
    case ZYDIS_MNEMONIC_POP:
        return load(path, path->sp);
    default:
        return (Value){UNKNOWN};
    }
}

static void write_registers(Path *path, const Instruction *instruction)
{
    const Path before = *path;
    for (int i = 0; i < instruction->info.operand_count_visible; i++) {
        const ZydisDecodedOperand *operand = &instruction->operands[i];
        if (operand->type != ZYDIS_OPERAND_TYPE_REGISTER ||
            !(operand->actions & ZYDIS_OPERAND_ACTION_MASK_WRITE))
            continue;
        ZydisRegister whole =
            ZydisRegisterGetLargestEnclosing(ZYDIS_MACHINE_MODE_LONG_64, operand->reg.value);
        if (whole == ZYDIS_REGISTER_RSP || whole == ZYDIS_REGISTER_RBP)
            *(whole == ZYDIS_REGISTER_RSP ? &path->sp : &path->fp) =
                i == 0 && whole == operand->reg.value ? result_of(&before, instruction)
                                                      : (Value){UNKNOWN};
    }
}

static void execute(Path *path, const Instruction *instruction)
{
    const ZydisDecodedOperand *first = &instruction->operands[0];
    write_registers(path, instruction);
    if (instruction->info.meta.category == ZYDIS_CATEGORY_PUSH) {
        path->sp = moved(path->sp, -WORD);
        if (first->type == ZYDIS_OPERAND_TYPE_REGISTER && first->reg.value == ZYDIS_REGISTER_RBP &&
            path->pushed_fp.base == UNKNOWN && is_same(path->fp, first_fp))
            path->pushed_fp = path->sp;
    } else if (instruction->info.meta.category == ZYDIS_CATEGORY_POP) {
        path->sp = moved(path->sp, WORD);
    } else if (instruction->info.mnemonic == ZYDIS_MNEMONIC_LEAVE) {
        path->sp = moved(path->fp, WORD);
        path->fp = load(path, path->fp);
    }
}

static bool is_above_calls(const Path *path)
{
    return path->sp.base != path->highest_call.base || path->sp.offset > path->highest_call.offset;
}

/* All calls of one function are aligned alike, and the next function's would be a word off. */
static bool is_aligned_for_call(const Path *path)
{
    return path->sp.base != path->highest_call.base ||
           (path->sp.offset - path->highest_call.offset) % (2 * WORD) == 0;
}

static UnwindRule rule_at_return(const Path *path)
{
    Value sp = path->sp;
    int64_t cfa = sp.offset + WORD;
    int64_t fp_slot = path->fp.offset - cfa;
    bool has_popped_fp = path->fp.loaded && path->fp.base == sp.base && path->fp.offset >= 0 &&
                         fp_slot < -WORD && fp_slot > INT16_MIN;
    if (sp.base == UNKNOWN || sp.loaded || sp.offset < 0 || cfa > LARGEST_FRAME ||
        !(has_popped_fp || is_same(path->fp, first_fp)))
        return (UnwindRule){RULE_NONE};
    return (UnwindRule){RULE_OFFSETS,
                        .cfa_register = sp.base == FROM_SP ? DWARF_SP : DWARF_FP,
                        .return_register = DWARF_RETURN_ADDRESS,
                        .saved_count = 1 + has_popped_fp,
                        .cfa_offset = (int32_t)cfa,
                        .saved = {{DWARF_RETURN_ADDRESS, -WORD}, {DWARF_FP, (int16_t)fp_slot}}};
}

/* A jump through the global offset table is a call that returns in this function's place. */
static bool leaves_function(const Instruction *instruction)
{
    const ZydisDecodedOperand *target = &instruction->operands[0];
    return instruction->info.mnemonic == ZYDIS_MNEMONIC_RET ||
           (instruction->info.mnemonic == ZYDIS_MNEMONIC_JMP &&
            target->type == ZYDIS_OPERAND_TYPE_MEMORY && target->mem.base == ZYDIS_REGISTER_RIP);
}

static bool traps(const Instruction *instruction)
{
    ZydisMnemonic name = instruction->info.mnemonic;
    return name == ZYDIS_MNEMONIC_HLT || name == ZYDIS_MNEMONIC_UD2 || name == ZYDIS_MNEMONIC_INT3;
}

/* Adds the paths that go on from the instruction. `path` is already past it. */
static void go_on(Search *search, Path path, const Instruction *instruction)
{
    const ZydisDecodedOperand *target = &instruction->operands[0];
    ZydisInstructionCategory category = instruction->info.meta.category;
    bool jumps = category == ZYDIS_CATEGORY_COND_BR || category == ZYDIS_CATEGORY_UNCOND_BR;
    if (category == ZYDIS_CATEGORY_CALL) {
        if (path.sp.base != UNKNOWN && !is_aligned_for_call(&path))
            return;
        if (path.sp.base != UNKNOWN && is_above_calls(&path))
            path.highest_call = path.sp;
        g_queue_push_tail(&search->paths, g_memdup2(&path, sizeof path));
        return;
    }
    if (jumps && target->type == ZYDIS_OPERAND_TYPE_IMMEDIATE) {
        Path taken = path;
        taken.at += target->imm.value.u;
        g_queue_push_head(&search->paths, g_memdup2(&taken, sizeof taken));
    } else if (jumps) {
        search->may_return = true;
    }
    execute(&path, instruction);
    if (category != ZYDIS_CATEGORY_UNCOND_BR && !traps(instruction))
        g_queue_push_head(&search->paths, g_memdup2(&path, sizeof path));
}

static UnwindRule take_step(Search *search, Path path)
{
    Instruction instruction;
    UnwindRule rule = {RULE_NONE};
    if (path.at >= search->size || !g_hash_table_add(search->seen, GSIZE_TO_POINTER(path.at)) ||
        !ZYAN_SUCCESS(ZydisDecoderDecodeFull(&search->decoder, search->code + path.at,
                                             search->size - path.at, &instruction.info,
                                             instruction.operands)))
        return rule;
    path.at += instruction.info.length;
    if (!leaves_function(&instruction)) {
        go_on(search, path, &instruction);
    } else if (is_above_calls(&path)) {
        search->may_return = true;
        rule = rule_at_return(&path);
    }
    return rule;
}

UnwindRule infer_unwind_rule(const uint8_t *code, size_t size, size_t at, bool after_call)
{
    g_autoptr(GHashTable) seen = g_hash_table_new(NULL, NULL);
    Search search = {code, size, .seen = seen};
    ZydisDecoderInit(&search.decoder, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);
    Path first = {at, {FROM_SP}, first_fp, .highest_call = {after_call ? FROM_SP : UNKNOWN}};
    UnwindRule rule = take_step(&search, first);
    while (rule.kind == RULE_NONE && search.paths.length &&
           g_hash_table_size(seen) < MAX_INSTRUCTIONS) {
        g_autofree Path *path = g_queue_pop_head(&search.paths);
        rule = take_step(&search, *path);
    }
    if (!search.may_return && !search.paths.length)
        rule.kind = RULE_NEVER_RETURNS;
    g_queue_clear_full(&search.paths, g_free);
    return rule;
}
