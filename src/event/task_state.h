/* A switch's prev_state, from each kernel's and each tool's way of writing it. */
#pragma once

#include <stddef.h>
#include <stdint.h>

typedef enum {
    TASK_STATE_UNKNOWN,
    TASK_RUNNABLE,       /* R */
    TASK_PREEMPTED,      /* R+ */
    TASK_SLEEPING,       /* S */
    TASK_BLOCKED,        /* D */
    TASK_STOPPED,        /* T */
    TASK_TRACED,         /* t */
    TASK_DEAD,           /* X */
    TASK_ZOMBIE,         /* Z */
    TASK_PARKED,         /* P */
    TASK_IDLE,           /* I */
    TASK_DEAD_OR_PARKED, /* x, or 64: dead before Linux 4.14 and parked since */
    TASK_WAITING,        /* not runnable, and no more is known */
    TASK_STATE_COUNT,
} TaskState;

/* "S", "R+", "D|K" and so on; TASK_STATE_UNKNOWN for anything else. */
TaskState task_state_from_letters(const char *letters, size_t length);
/* The recorded number, where no format description says which kernel wrote it. */
TaskState task_state_from_number(uint64_t number);
/* What a kernel from 3f5fe9fef5b2 until 3054426dc68e meant: it recorded each state one too high. */
TaskState task_state_unshifted(TaskState recorded);
