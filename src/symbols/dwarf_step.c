#include "symbols/dwarf_step.h"

#include <dwarf.h>

enum { MAX_OPERANDS = 16 };

typedef struct {
    const Registers *registers;
    const StackMemory *memory;
    uint64_t cfa;
} Context;

static bool operand(const Context *context, const Dwarf_Op *op, uint64_t *value)
{
    uint64_t base = 0;
    bool known = true;
    if (op->atom >= DW_OP_lit0 && op->atom <= DW_OP_lit31) {
        *value = op->atom - DW_OP_lit0;
    } else if (op->atom >= DW_OP_const1u && op->atom <= DW_OP_consts) {
        *value = op->number;
    } else if (op->atom >= DW_OP_breg0 && op->atom <= DW_OP_breg31) {
        known = register_get(context->registers, op->atom - DW_OP_breg0, &base);
        *value = base + op->number;
    } else if (op->atom == DW_OP_bregx || op->atom == DW_OP_regx) {
        known = register_get(context->registers, op->number, &base);
        *value = base + (op->atom == DW_OP_bregx ? op->number2 : 0);
    } else {
        known = op->atom == DW_OP_call_frame_cfa;
        *value = context->cfa;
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
static bool evaluate(const Context *context, const Dwarf_Op *ops, size_t count, uint64_t *result)
{
    uint64_t stack[MAX_OPERANDS];
    size_t depth = 0;
    for (size_t i = 0; i < count && ops[i].atom != DW_OP_stack_value; i++) {
        const Dwarf_Op *op = &ops[i];
        if (depth < MAX_OPERANDS && operand(context, op, &stack[depth]))
            depth++;
        else if (depth >= 1 && op->atom == DW_OP_plus_uconst)
            stack[depth - 1] += op->number;
        else if (depth >= 2 && combine(op->atom, &stack[depth - 2], stack[depth - 1]))
            depth--;
        else if (depth == 0 || op->atom != DW_OP_deref ||
                 !stack_memory_read(context->memory, stack[depth - 1], &stack[depth - 1]))
            return false;
    }
    if (depth)
        *result = stack[depth - 1];
    return depth;
}

static bool callers_register(const Context *context, Dwarf_Frame *rule, int number, bool is_return,
                             uint64_t *value)
{
    Dwarf_Op room[3];
    Dwarf_Op *ops;
    size_t count;
    if (dwarf_frame_register(rule, number, room, &ops, &count) != 0)
        return false;
    if (count == 0) {
        bool undefined = ops;
        return !(undefined && is_return) &&
               register_get(context->registers, (uint64_t)number, value);
    }
    uint8_t last = ops[count - 1].atom;
    if (!evaluate(context, ops, count, value))
        return false;
    if (last == DW_OP_stack_value || last == DW_OP_regx)
        return true;
    /* An epilogue has popped it, but the rule still points below the stack pointer. */
    if (*value < context->memory->start && !is_return)
        return register_get(context->registers, (uint64_t)number, value);
    return stack_memory_read(context->memory, *value, value);
}

bool dwarf_step(Dwarf_Frame *rule, const Registers *registers, const StackMemory *memory,
                Caller *caller)
{
    Context context = {registers, memory};
    Dwarf_Op *ops;
    size_t count;
    int return_register = dwarf_frame_info(rule, NULL, NULL, &caller->interrupted);
    if (return_register < 0 || dwarf_frame_cfa(rule, &ops, &count) != 0 ||
        !evaluate(&context, ops, count, &context.cfa))
        return false;
    caller->registers.known = 0;
    for (int number = 0; number < MAX_REGISTERS; number++) {
        uint64_t value;
        if (callers_register(&context, rule, number, number == return_register, &value))
            register_set(&caller->registers, number, value);
    }
    caller->sp = context.cfa;
    return register_get(&caller->registers, (uint64_t)return_register, &caller->pc);
}
