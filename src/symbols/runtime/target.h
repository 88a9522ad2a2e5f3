/* A running process as a language runtime's reader sees it: its memory, and what the runtime's file
 * exports. Both are untrusted, and the memory changes between any two reads. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

typedef struct Target Target;
struct Target {
    int32_t pid;
    /* All of the bytes or none. Tests and fuzzers put their own memory here. */
    bool (*read)(const Target *target, void *to, size_t size, uint64_t from);
};

Target target_of_process(int32_t pid);

/* An unsigned number of 1, 2, 4 or 8 bytes; 0 if it cannot be read. */
uint64_t target_number(const Target *target, uint64_t address, size_t size);

static inline uint64_t target_word(const Target *target, uint64_t address)
{
    return target_number(target, address, sizeof(uint64_t));
}

/* A C string, cut to fit; "" if it cannot be read. */
void target_string(const Target *target, uint64_t address, char *text, size_t size);

typedef struct Exports Exports;
struct Exports {
    const char *path; /* of the runtime's file, as the process knows it */
    /* The symbol's address in the process; 0 if it is not defined. */
    uint64_t (*find)(const Exports *exports, const char *name);
};
