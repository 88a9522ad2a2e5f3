/* One program or library: its functions and its unwinding rules, with those of its debug file. */
#pragma once

#include "symbols/build_id.h"

#include <elfutils/libdw.h>

typedef struct ElfFile ElfFile;

/* Each gives NULL unless there is an ELF file with something to load. No descriptor stays open. */
ElfFile *elf_file_open(const char *path);
ElfFile *elf_file_of_own_vdso(void);
void elf_file_free(ElfFile *file);

/* Debug files are sought for `path`, the file's name where it ran, under `root` and under /. */
void elf_file_set_origin(ElfFile *file, const char *root, const char *path);
BuildId elf_file_build_id(const ElfFile *file);

/* `offset` is in the file. Interned; NULL if unknown. */
const char *elf_file_function(ElfFile *file, uint64_t offset);
/* How to find the caller of the code at `offset`; NULL if unknown. The file keeps it. */
Dwarf_Frame *elf_file_unwind_rule(ElfFile *file, uint64_t offset);
