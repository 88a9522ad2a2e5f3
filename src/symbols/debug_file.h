/* Finds a stripped file's separate debug file, in the places that gdb and perf use. */
#pragma once

#include "symbols/build_id.h"

#include <libelf.h>

typedef struct {
    const char *root, *path; /* where the stripped file ran */
    BuildId build_id;
    const char *link; /* its .gnu_debuglink, or NULL */
    uint32_t link_crc;
} DebugQuery;

/* A descriptor for a file whose build id or, for want of one, checksum agrees; else -1. */
int debug_file_open(const DebugQuery *query);
BuildId build_id_of_elf(Elf *elf);
