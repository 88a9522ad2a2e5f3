/* What well-known functions and thread names say. A system call tells that a thread waits on a
 * futex; only its callers tell that the futex is a lock, and which. In other tools' traces the
 * stack is all that there is. */
#pragma once

#include "model/thread.h"

typedef struct {
    /* A function's name, in which '*' stands for anything. */
    const char *pattern;
    WaitKind kind;
    const char *call;      /* as in WaitSite; NULL if the function does not tell */
    ResourceKind resource; /* with `name` */
    const char *name;
    /* The lock is not the futex that its waiters sleep on, so it goes by `name` alone. */
    bool hides_futex;
    ThreadRole role; /* of a thread that waits under this function */
    /* Python builds its events, queues and joins on its locks: only a Python frame can tell. */
    bool unless_signalling;
    /* It does much else, and only its timed waits of this kind are for the lock, or only its
     * untimed ones. Those below a function that `calls_back` into the program are not. */
    WaitKind only_in;
    bool only_untimed, calls_back;
} WaitFunction;

/* NULL if the function is not known. */
const WaitFunction *find_wait_function(const char *function, bool kernel);
/* The same for the symbol that names a futex. */
const WaitFunction *find_futex_symbol(const char *symbol);
/* Of two frames of one stack, the one that says more. Either may be NULL. */
const WaitFunction *more_telling(const WaitFunction *caller, const WaitFunction *callee);

/* Whether a Python frame that takes a lock does so to wait for an event. */
bool is_python_signalling(const Frame *frame);

ThreadRole role_of_thread_name(const char *name);
