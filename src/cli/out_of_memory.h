/* Running out of memory ends the process with exit code 1 and advice, and leaves no draft. */
#pragma once

#include <stddef.h>

/* For allocations that fail, as under `ulimit -v` or without overcommit. */
void out_of_memory_catch(void);
/* Returns only if the size is so large that the caller may do without. */
void out_of_memory_note_failure(size_t size);
/* Where memory is overcommitted no allocation fails, and the kernel kills without a word. This
 * starts a thread that stops the process just short of its cgroup's or the machine's limit. */
void out_of_memory_watch(void);
