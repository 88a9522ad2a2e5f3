/* ELF files, mapped read-only, which may be cut short or rewritten while they are in use. */
#pragma once

#include <gelf.h>

/* NULL unless `path` is a regular file that is in the ELF format. No
 * descriptor stays open. What is later cut off the file reads as zeros. */
Elf *mapped_elf_open(const char *path);
/* Takes any Elf, or NULL. */
void mapped_elf_close(Elf *elf);
/* Gives back the pages that have been read, which would count as this process's memory. */
void mapped_elf_release(Elf *elf);
void mapped_elf_release_all(void);

/* NULL if there is no such section, or it has no bytes in this file. */
Elf_Scn *elf_section_named(Elf *elf, const char *name, GElf_Shdr *header);
/* "" if it has none. */
const char *elf_section_name(Elf *elf, const GElf_Shdr *header);
