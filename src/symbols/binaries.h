/* The programs and libraries that a trace mentions, and the search for the very files that ran. */
#pragma once

#include "symbols/elf_file.h"
#include "symbols/kernel.h"

typedef struct Binaries Binaries;
typedef struct Binary Binary;

/* `symfs` may be NULL. `budget` outlives the result. */
Binaries *binaries_new(Trace *trace, Kernel *kernel, const char *symfs, DebugBudget *budget);
void binaries_free(Binaries *binaries);

/* As their namesakes in symbols.h. */
void binaries_set_build_id(Binaries *binaries, const char *path, BuildId build_id);
void binaries_add_function(Binaries *binaries, const char *path, int64_t bias, uint64_t address,
                           uint64_t size, const char *name);

/* Its file is not sought until a stack needs it. */
Binary *binaries_get(Binaries *binaries, const Mapping *mapping);
/* Opens the file that a running process has mapped. */
Binary *binaries_get_live(Binaries *binaries, int32_t pid, const Mapping *mapping);

/* NULL, with a warning the first time, if no file is known to be the right one. */
ElfFile *binary_file(Binary *binary);
/* Pushes the function at `offset` in the file, and those inlined there. */
StackId binary_push_frames(Binary *binary, uint64_t offset, bool is_return, StackId caller);
const char *binary_path(const Binary *binary);

/* A recorder evicts in rounds: it begins one, notes every binary that a process has mapped, and
 * evicts. That closes unmapped files that are deleted, old or too many, and frees the indexes of
 * the mapped ones that were longest unused. */
void binaries_begin_round(Binaries *binaries);
/* Gives whether its file has been deleted. */
bool binary_note_mapped(Binary *binary);
void binaries_evict(Binaries *binaries);
/* The counterpart of another set's binary, which gives up its open file to it. */
Binary *binaries_take_over(Binaries *binaries, Binary *old);
