/* The hash that a linker stamps on a file, and by which a trace names the very file that ran. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

typedef struct {
    uint8_t size; /* 0 if unknown */
    uint8_t bytes[20];
    bool padded; /* the real size is unknown, and may be less: older perf pads with zeros */
} BuildId;

BuildId build_id_from(const void *bytes, size_t size);
/* False if either is unknown. */
bool build_id_equal(const BuildId *a, const BuildId *b);
/* Interned hexadecimal; "none" if it is unknown. */
const char *build_id_text(const BuildId *id);
/* "FOLDER/.build-id/ab/cdef...SUFFIX", as debuggers and perf lay out their files. */
char *build_id_path(const BuildId *id, const char *folder, const char *suffix);
/* The file `name` ("elf", "debug", "kallsyms", "vdso") that perf keeps for this id. */
char *build_id_cache_path(const BuildId *id, const char *name);
BuildId build_id_of_running_kernel(void);
