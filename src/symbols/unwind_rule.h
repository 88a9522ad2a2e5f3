/* How to get from a frame to its caller's, in the short form that nearly all DWARF rules have. */
#pragma once

#include <elfutils/libdw.h>
#include <stdint.h>

/* Registers have their DWARF numbers. arm64 has the most, and saves the most. */
enum { MAX_REGISTERS = 33, MAX_SAVED_REGISTERS = 12 };

typedef enum {
    RULE_NONE,          /* the file has none for this code */
    RULE_OUTERMOST,     /* there is no caller */
    RULE_OFFSETS,       /* the members of UnwindRule say it all */
    RULE_GENERAL,       /* it takes DWARF expressions, as in a PLT or a signal's trampoline */
    RULE_NEVER_RETURNS, /* as the code shows, so it does not show its caller */
} RuleKind;

/* The CFA, or canonical frame address, is the stack pointer before the call. */
typedef struct {
    uint8_t kind; /* RuleKind */
    uint8_t cfa_register, return_register;
    uint8_t saved_count; /* the other registers have not changed */
    int32_t cfa_offset;
    struct {
        int16_t number, offset; /* it was saved at the CFA plus this */
    } saved[MAX_SAVED_REGISTERS];
} UnwindRule;

UnwindRule unwind_rule_from(Dwarf_Frame *frame);
/* Where the rule has the register saved, from the CFA; 0 if it has not. */
int unwind_rule_slot(const UnwindRule *rule, int number);
