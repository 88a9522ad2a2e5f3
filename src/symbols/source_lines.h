/* Source files, lines and inlined calls, from a file's DWARF. */
#pragma once

#include "event/stack.h"

#include <elfutils/libdw.h>

enum { MAX_FRAMES_AT_ADDRESS = 32 };

/* The memory that all files' DWARF may take together. */
typedef struct {
    int64_t bytes_left;
    uint64_t refusals; /* the times that it did not suffice */
} DwarfBudget;

typedef struct SourceLines SourceLines;

/* NULL if `elf` has no DWARF, or the budget has no room for it. `shared` is the file that dwz has
 * moved part of it to, or NULL. All must outlive the result. */
SourceLines *source_lines_new(Elf *elf, Elf *shared, DwarfBudget *budget);
void source_lines_free(SourceLines *lines);
size_t source_lines_bytes(const SourceLines *lines);

/* `frames[0]` is the function at `address`. Adds those inlined into it, outermost first, gives each
 * its file and line, and returns how many there are in all. */
uint32_t source_lines_expand(SourceLines *lines, uint64_t address,
                             Frame frames[MAX_FRAMES_AT_ADDRESS]);
/* The rules of .debug_frame, or NULL. */
Dwarf_CFI *source_lines_unwind_table(SourceLines *lines);
