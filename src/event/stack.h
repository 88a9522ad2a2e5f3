/* Call stacks, interned as a tree: a stack is its innermost frame and the stack that called it. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

typedef uint32_t StackId; /* dense; 0 is no stack */

/* Recordings store these numbers. */
typedef enum {
    LANGUAGE_NATIVE,
    LANGUAGE_PYTHON,
    LANGUAGE_JAVA,
    LANGUAGE_GO,
    LANGUAGE_JIT, /* named by a perf map */
    LANGUAGE_COUNT,
} Language;

typedef struct {
    const char *function; /* interned; NULL where no symbol is known */
    const char *module;   /* interned path, or a name such as "[kernel.kallsyms]"; may be NULL */
    uint64_t offset;      /* in the module, or the address; only where `function` is NULL */
    bool kernel;
    bool inlined;     /* into its caller, so that it had no frame on the machine's stack */
    uint8_t language; /* Language */
    uint32_t line;    /* that was running, or making the call; 0 if unknown */
    const char *file; /* of the source, interned; NULL if unknown */
    /* Interned: why it has no function or no line, or why CUT_FRAME has no callers. May be NULL. */
    const char *why_missing;
} Frame;

/* Not thread-safe: only a reader's ordered stage adds to it. */
typedef struct StackTable StackTable;

StackTable *stack_table_new(void);
void stack_table_free(StackTable *table);
/* From now on, modules and source files pass through `filter` as they are added. */
void stack_table_filter_paths(StackTable *table, const char *(*filter)(const char *path));

/* The stack `caller` with `frame` called from its innermost frame. */
StackId stack_push(StackTable *table, StackId caller, const Frame *frame);
/* `stack` must not be 0. */
Frame stack_frame(const StackTable *table, StackId stack);
StackId stack_caller(const StackTable *table, StackId stack);
/* One more than the largest id. A caller's id is less than its callees'. */
uint32_t stack_count(const StackTable *table);

/* The module of generated code that has no name. Such a frame's offset is its address. */
#define ANONYMOUS_MODULE "[anon]"

/* A JIT compiler may name its code only after it has run. */
typedef struct {
    uint64_t address;
    Frame frame;
} LateName;

/* From now on, stack_frame() gives this for the anonymous frame at that address, in every stack. If
 * processes disagree about an address, it has no name. */
void stack_name_late(StackTable *table, const LateName *given);
/* For a writer: gives each late name once, and then false. */
bool stack_take_late_name(StackTable *table, LateName *name);

/* The marked frame that a stack hangs from when its outermost frames could not be had. */
#define CUT_FRAME "[truncated]"
/* The caller of a stack's outermost frame: that frame, or 0 if `why_cut` is NULL. */
StackId stack_root(StackTable *table, const char *why_cut);
