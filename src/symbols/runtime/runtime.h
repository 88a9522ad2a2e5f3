/* What a language runtime's reader provides. It reads a running process from outside, and puts the
 * language's frames among the native ones. A new runtime is a file like python.c or hotspot.c, and
 * a row in runtimes.c.
 *
 * What it cannot make sense of, it leaves out or marks as cut: it never guesses a name. */
#pragma once

#include "symbols/runtime/python_protocol.h"
#include "symbols/runtime/target.h"
#include "symbols/symbols.h"

/* One thread's user stack, to be named. */
typedef struct {
    Trace *trace;
    Symbols *symbols;
    int32_t pid;
    const UserStack *native;
    const PythonStack *python; /* as BPF walked it; may be NULL */
    /* Of a thread that is still where its native stack was taken, so that it can be read; or 0. */
    uint64_t thread_pointer;
    uint64_t bytecode_pointer; /* the register in which HotSpot's interpreter keeps it, or 0 */
} ThreadStack;

typedef struct {
    const char *language; /* for warnings */
    const char *library;  /* how its file's name begins, where it is not linked into the program */
    const char *symbol;   /* one that only it exports */
    /* The state for one process; NULL, with the reason, for an unknown version. */
    void *(*attach)(const Target *target, const Exports *exports, GError **error);
    void (*detach)(void *state);
    /* Unwinds generated code that keeps no frame pointers; may be NULL. Its data is the state. */
    ForeignStep *step;
    StackId (*name)(void *state, const ThreadStack *stack);
    /* Roughly, what the state has cached. */
    size_t (*bytes)(const void *state);
} Runtime;

extern const Runtime python_runtime, hotspot_runtime;

/* The native frame with this index, called from `caller`. */
static inline StackId push_native(const ThreadStack *stack, StackId caller, uint32_t index)
{
    return symbols_push_user(stack->symbols, stack->pid, caller, stack->native->frames[index].pc,
                             index > 0);
}
