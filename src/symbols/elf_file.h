/* One program or library: its functions and its unwinding rules, with those of its debug file. */
#pragma once

#include "symbols/debuginfod.h"
#include "symbols/source_lines.h"
#include "symbols/unwind_rule.h"

typedef struct ElfFile ElfFile;

/* What all files together may spend on their debug information. */
typedef struct {
    DwarfBudget dwarf;
    DownloadBudget downloads;
} DebugBudget;

/* Each gives NULL unless there is an ELF file with something to load. No descriptor stays open. */
ElfFile *elf_file_open(const char *path);
ElfFile *elf_file_of_own_vdso(void);
void elf_file_free(ElfFile *file);
/* Takes `file`, and gives one for the same bytes that has yet to index them or to answer anything.
 */
ElfFile *elf_file_renew(ElfFile *file, const char *path, DebugBudget *budget);
/* Roughly, the memory which that would free. */
size_t elf_file_bytes(const ElfFile *file);

/* Debug files are sought for `path`, the file's name where it ran, under `root` and under /. Call
 * it before asking about any code. `path` is interned, and `budget` outlives the file. */
void elf_file_set_origin(ElfFile *file, const char *root, const char *path, DebugBudget *budget);
BuildId elf_file_build_id(const ElfFile *file);
Elf *elf_file_elf(const ElfFile *file);
bool elf_file_is_go(const ElfFile *file);
/* Turns an offset in the file into an address in its own terms. False unless it is of code. */
bool elf_file_address(const ElfFile *file, uint64_t offset, uint64_t *address);

/* As symbols_variable(), for what is loaded `distance` bytes after the code at `offset`. */
const char *elf_file_variable(ElfFile *file, uint64_t offset, uint64_t distance);

/* The frames of one address. */
typedef struct {
    uint32_t count; /* at least 1 */
    Frame frames[]; /* the function, and then those inlined into it */
} CodeFrames;

/* For each of these `offset` is in the file, and the result is valid until the next call. */

/* A function with no name has the offset of its start, where that is known. */
const CodeFrames *elf_file_frames(ElfFile *file, uint64_t offset);
/* How far this Go code has moved the stack pointer since it was called; -1 for other code. */
int32_t elf_file_go_frame_size(ElfFile *file, uint64_t offset);
/* How to find the caller of the code at `offset`. Never NULL. */
const UnwindRule *elf_file_unwind_rule(ElfFile *file, uint64_t offset);
/* In place of a RULE_NONE, what the instructions show. A return's `offset` is that of its call. */
const UnwindRule *elf_file_inferred_rule(ElfFile *file, uint64_t offset, bool is_return);
/* The whole of a RULE_GENERAL, for free(); NULL if there is none. */
Dwarf_Frame *elf_file_general_rule(ElfFile *file, uint64_t offset);
