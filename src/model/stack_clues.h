/* What a kernel stack's function names say about a wait or a wake-up. */
#pragma once

#include "event/stack.h"

enum {
    CLUE_IO_WAIT = 1 << 0,     /* a sleeper in io_schedule() */
    CLUE_TIMED_SLEEP = 1 << 1, /* a sleeper that waits for nothing but time */
    CLUE_WAKER = 1 << 2,       /* a wake-up's stack, with symbols: the clues below can be trusted */
    CLUE_HARDIRQ = 1 << 3,
    CLUE_SOFTIRQ = 1 << 4,
    CLUE_TIMER = 1 << 5,
    CLUE_DISK = 1 << 6,
    CLUE_RECEIVE = 1 << 7,
    CLUE_TRANSMIT = 1 << 8,
};

typedef struct {
    const StackTable *stacks;
    GArray *by_stack;        /* uint16_t */
    GHashTable *by_function; /* interned name -> clues */
} StackClues;

void stack_clues_init(StackClues *clues, const StackTable *stacks);
void stack_clues_clear(StackClues *clues);
void stack_clues_catch_up(StackClues *clues);

/* Whether any stack so far had a kernel function's name in it. */
static inline bool stack_clues_any_kernel(const StackClues *clues)
{
    return g_hash_table_size(clues->by_function) > 0;
}

static inline unsigned stack_clues(StackClues *clues, StackId stack)
{
    if (G_UNLIKELY(stack >= clues->by_stack->len))
        stack_clues_catch_up(clues);
    return g_array_index(clues->by_stack, uint16_t, stack);
}
