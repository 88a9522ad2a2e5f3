/* Follows an unwinding rule that takes DWARF expressions. */
#pragma once

#include "symbols/unwind_rule.h"
#include "symbols/user_stack.h"

typedef struct {
    uint64_t values[MAX_REGISTERS];
    uint64_t known; /* a bit for each */
} Registers;

static inline bool register_get(const Registers *registers, uint64_t number, uint64_t *value)
{
    if (number >= MAX_REGISTERS || !(registers->known >> number & 1))
        return false;
    *value = registers->values[number];
    return true;
}

static inline void register_set(Registers *registers, int number, uint64_t value)
{
    registers->values[number] = value;
    registers->known |= UINT64_C(1) << number;
}

typedef struct {
    Registers registers; /* those that could be found */
    uint64_t pc, sp;
    bool interrupted; /* by a signal, so `pc` is no return address */
} Caller;

bool dwarf_step(Dwarf_Frame *rule, const Registers *registers, const StackMemory *memory,
                Caller *caller);
