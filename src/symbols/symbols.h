/* Turns a trace's addresses into stacks of named frames. Tell it what happens in time order, and
 * it answers for that moment. Not thread-safe: call it from a reader's ordered stage. What it
 * could not name, and why, goes to trace_warn(). Only DEBUGINFOD_URLS makes it use the network. */
#pragma once

#include "base/error.h"
#include "event/trace.h"
#include "symbols/build_id.h"
#include "symbols/jit_map.h"
#include "symbols/user_stack.h"

typedef struct Symbols Symbols;

/* `kallsyms` and `symfs` are the user's options, or NULL. Fails if they cannot be used. */
Symbols *symbols_new(Trace *trace, const char *kallsyms, const char *symfs, GError **error);
void symbols_free(Symbols *symbols);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Symbols, symbols_free)

/* Kernel symbols come from the first of: the user's option, the trace's own table, perf's cache of
 * the traced kernel, and this machine's /proc/kallsyms if its build id is the traced kernel's. */

/* The trace's own table, in the format of /proc/kallsyms. It is copied. */
void symbols_set_kallsyms(Symbols *symbols, const char *text, size_t size);
/* For live recording: the traced kernel is the running one, and time and memory are short. */
void symbols_use_running_kernel(Symbols *symbols);
/* Interned; NULL if unknown. For addresses in events, such as a timer's function. */
const char *symbols_kernel_function(Symbols *symbols, uint64_t address);

/* Executable mappings only. Kernel mappings are named as perf names them: the image is
 * "[kernel.kallsyms]_text", with that symbol's address as `offset`, and a module "[ext4]" or the
 * path of its file. They are optional, and let a table from another boot be relocated. */
typedef struct {
    uint64_t start, size;
    uint64_t offset;  /* in the file */
    const char *path; /* copied; also "[vdso]", "//anon" and the like */
    BuildId build_id;
} Mapping;

void symbols_map_kernel(Symbols *symbols, const Mapping *mapping);
/* Replaces whatever the process had at those addresses. `pid` is a process, never a thread. */
void symbols_map(Symbols *symbols, int32_t pid, const Mapping *mapping);
/* The build id of every mapping of `path` that brings none; the kernel's is "[kernel.kallsyms]".
 * Call it before the first stack. */
void symbols_set_build_id(Symbols *symbols, const char *path, BuildId build_id);
/* A new process starts with its parent's mappings. Does nothing if the two are equal. */
void symbols_fork(Symbols *symbols, int32_t parent_pid, int32_t child_pid);
/* Forgets the process's mappings. */
void symbols_exec(Symbols *symbols, int32_t pid);
/* Frees what is kept for a process. Optional; call it only once no stack of it can follow. */
void symbols_exit(Symbols *symbols, int32_t pid);

/* For live recording, in place of symbols_map(). The file is opened at once, through
 * /proc/PID/map_files or /proc/PID/root, so that containers and deleted files work; if the process
 * has gone, it is sought by path, and used only if the build id (where given) agrees. The process's
 * perf-PID.map is sought in its own root, under its own pid. */
void symbols_map_live(Symbols *symbols, int32_t pid, const Mapping *mapping);
/* Does that for everything in /proc/PID/maps; false if it cannot be read. */
bool symbols_scan_live(Symbols *symbols, int32_t pid);
/* Lets go of files that no process needs any more. Call it two or three times a second. */
void symbols_evict(Symbols *symbols);
/* NULL unless the process has generated code. */
JitMap *symbols_jit_map(Symbols *symbols, int32_t pid);
/* Takes the processes and open files of `old`, but none of its names or stacks, and frees it. */
void symbols_take_over(Symbols *symbols, Symbols *old);

/* Addresses, innermost first, in this machine's byte order and without perf's context markers. */
typedef struct {
    const uint64_t *kernel, *user;
    uint32_t kernel_count, user_count;
    const char *why_cut; /* NULL unless its outermost frames are missing */
} CallChain;

/* The kernel frames on top of the user frames; 0 if there are none. All but the first address of
 * each part are return addresses. A repeated chain costs one hash look-up. */
StackId symbols_stack(Symbols *symbols, int32_t pid, const CallChain *chain);

/* The parts of symbols_stack(), for a caller that puts frames of its own among the native ones.
 * Each gives `caller` with more frames on top. */
StackId symbols_push_user(Symbols *symbols, int32_t pid, StackId caller, uint64_t address,
                          bool is_return);
StackId symbols_push_kernel(Symbols *symbols, StackId caller, const CallChain *chain);

/* Adds the frame of `state` and its callers to `stack`, and sets `why_cut`. Frames that are there
 * already are those that it has called. Where unwinding is not possible it gives what it has, at
 * least the instruction pointer if that is known. */
void symbols_unwind(Symbols *symbols, int32_t pid, const UserState *state, UserStack *stack);
/* Sets the user part of `chain`, which then points into `addresses`. */
void call_chain_set_user(CallChain *chain, const UserStack *stack,
                         uint64_t addresses[MAX_UNWOUND_FRAMES]);
/* The global variable at an address, as "name" or "name+0x28". Interned; NULL if there is none. */
const char *symbols_variable(Symbols *symbols, int32_t pid, uint64_t address);
/* Whether `mapping` would replace code from a file. */
bool symbols_would_replace(Symbols *symbols, int32_t pid, const Mapping *mapping);

/* Reads the perf maps once more, for names that came late. */
void symbols_settle_jit_names(Symbols *symbols);

/* For files that name their own symbols, as simpleperf's do. `address` is in the ELF file's own
 * terms, and `bias` is what turns an offset in the file into such an address. */
void symbols_add_function(Symbols *symbols, const char *path, int64_t bias, uint64_t address,
                          uint64_t size, const char *name);
