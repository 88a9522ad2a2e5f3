/* Finds a stripped file's separate debug file, in the places that gdb and perf use. */
#pragma once

#include "symbols/debuginfod.h"

#include <libelf.h>

typedef struct {
    const char *root, *path;   /* where the stripped file ran */
    DownloadBudget *downloads; /* NULL to stay off the network */
} DebugQuery;

/* Each gives a file for mapped_elf_close(), or NULL. */

/* One whose build id or, for want of one, checksum agrees with `stripped`. */
Elf *debug_file_open(Elf *stripped, const DebugQuery *query);
/* The file to which dwz has moved what `debug` has in common with others. */
Elf *debug_file_open_shared(Elf *debug, const DebugQuery *query);

BuildId build_id_of_elf(Elf *elf);
