/* Finds the frame of a stack that an engineer would change: the program's own code. */
#pragma once

#include "event/stack.h"

/* The part of `stack` that ends in its innermost named frame that is not the kernel's, the C or
 * C++ library's, or a language runtime's or its standard library's; 0 if there is none.
 *
 * Python, Java, Go and JIT code goes before the native code that it calls, and a program's own
 * files before installed packages. The answer for a stack never changes, and takes a walk over its
 * frames' names: keep it by StackId where it is asked for often. */
StackId stack_own_frame(const StackTable *table, StackId stack);

/* Whether this is the C or C++ library, or a language's interpreter or virtual machine. */
bool is_runtime_module(const char *path);
