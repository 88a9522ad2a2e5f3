#include "symbols/unwind_rule.h"

#include <dwarf.h>
#include <stdbool.h>

static bool take_cfa(Dwarf_Frame *frame, UnwindRule *rule)
{
    Dwarf_Op *ops;
    size_t count;
    if (dwarf_frame_cfa(frame, &ops, &count) != 0 || count != 1 || ops->atom != DW_OP_bregx ||
        ops->number >= MAX_REGISTERS || ops->number2 > INT32_MAX)
        return false;
    rule->cfa_register = (uint8_t)ops->number;
    rule->cfa_offset = (int32_t)ops->number2;
    return true;
}

static RuleKind take_register(Dwarf_Frame *frame, int number, UnwindRule *rule)
{
    Dwarf_Op room[3];
    Dwarf_Op *ops;
    size_t count;
    if (dwarf_frame_register(frame, number, room, &ops, &count) != 0)
        return RULE_GENERAL;
    /* An undefined return address marks the outermost frame. For the other registers libdw's
     * defaults are incomplete, and one that no rule mentions has not changed. */
    if (count == 0)
        return ops && number == rule->return_register ? RULE_OUTERMOST : RULE_OFFSETS;
    if (count != 2 || ops[0].atom != DW_OP_call_frame_cfa)
        return RULE_GENERAL;
    if (ops[1].atom == DW_OP_stack_value) /* the stack pointer, which becomes the CFA */
        return RULE_OFFSETS;
    int64_t offset = (int64_t)ops[1].number;
    if (ops[1].atom != DW_OP_plus_uconst || offset != (int16_t)offset ||
        rule->saved_count == MAX_SAVED_REGISTERS)
        return RULE_GENERAL;
    rule->saved[rule->saved_count].number = (int16_t)number;
    rule->saved[rule->saved_count++].offset = (int16_t)offset;
    return RULE_OFFSETS;
}

UnwindRule unwind_rule_from(Dwarf_Frame *frame)
{
    bool is_signal;
    int return_register = dwarf_frame_info(frame, NULL, NULL, &is_signal);
    UnwindRule rule = {RULE_GENERAL, .return_register = (uint8_t)return_register};
    if (return_register < 0 || return_register >= MAX_REGISTERS || is_signal)
        return rule;
    rule.kind = take_register(frame, return_register, &rule);
    if (rule.kind == RULE_OFFSETS && !take_cfa(frame, &rule))
        rule.kind = RULE_GENERAL;
    /* On both machines, the general registers are numbered below the return address. */
    for (int number = 0; number < return_register && rule.kind == RULE_OFFSETS; number++)
        rule.kind = take_register(frame, number, &rule);
    return rule;
}

int unwind_rule_slot(const UnwindRule *rule, int number)
{
    for (unsigned i = 0; i < rule->saved_count; i++) {
        if (rule->saved[i].number == number)
            return rule->saved[i].offset;
    }
    return 0;
}
