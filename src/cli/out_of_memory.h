/* Running out of memory ends the process with exit code 1 and advice, and leaves no draft. */
#pragma once

/* For allocations that fail, as under `ulimit -v` or without overcommit. */
void out_of_memory_catch(void);
/* Where memory is overcommitted no allocation fails, and the kernel kills without a word. This
 * starts a thread that stops the process just short of its cgroup's or the machine's limit. */
void out_of_memory_watch(void);
