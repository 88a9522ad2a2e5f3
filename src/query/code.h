/* The place in a program that an engineer would change. */
#pragma once

#include "event/stack.h"

/* All NULL or 0 where it is not known. The strings are interned. */
typedef struct {
    const char *function, *file;
    uint32_t line;
} Code;

/* Remembers each stack's answers. */
typedef struct CodeFinder CodeFinder;

CodeFinder *code_finder_new(const StackTable *stacks);
void code_finder_free(CodeFinder *finder);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(CodeFinder, code_finder_free)

/* As stack_own_frame(). */
StackId own_frame_of(CodeFinder *finder, StackId stack);
/* The stack of a wait for a lock, up to the code that asked for it: a program's own locks have
 * frames of their own inside that. */
StackId caller_of_lock(CodeFinder *finder, StackId stack);
/* The innermost frame that is the program's own. */
Code code_of(CodeFinder *finder, StackId stack);
/* The function that a reader would call the one that waited: the program's own, else a library's,
 * else the kernel's outside the scheduler. NULL if none is named. */
const char *waiting_function(CodeFinder *finder, StackId stack);
