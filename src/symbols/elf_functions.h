/* The functions of an ELF file: their names from its symbols, their bounds from .eh_frame too. */
#pragma once

#include <gelf.h>
#include <stdbool.h>
#include <stdint.h>

typedef struct ElfFunctions ElfFunctions;

/* `symbols` is `elf` or its debug file. Both must outlive the result. */
ElfFunctions *elf_functions_new(Elf *elf, Elf *symbols);
void elf_functions_free(ElfFunctions *functions);
size_t elf_functions_bytes(const ElfFunctions *functions);

/* Addresses are in the file's own terms. Demangled and interned; NULL if no symbol covers it. */
const char *elf_function_name(ElfFunctions *functions, uint64_t address);
/* Where the function around `address` begins, named or not; `address` itself if unknown. */
uint64_t elf_function_start(ElfFunctions *functions, uint64_t address);
/* Whether `address` is in no function of .eh_frame, and the next byte begins one. */
bool elf_function_follows(ElfFunctions *functions, uint64_t address);
/* A global variable, as "name" or "name+0x28". */
const char *elf_variable_name(ElfFunctions *functions, uint64_t address);
/* Whether only exported functions have symbols. */
bool elf_functions_are_stripped(const ElfFunctions *functions);
