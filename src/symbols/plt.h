/* Names the stubs through which a file calls the functions of others. They have no symbols. */
#pragma once

#include "symbols/elf_functions.h"

/* Interned, such as "abs@plt"; NULL if `address` is in no stub of an x86-64 or arm64 file. */
const char *plt_stub_name(Elf *elf, ElfFunctions *functions, uint64_t address);
