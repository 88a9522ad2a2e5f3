#include "event/task_state.h"

#include <stdbool.h>

/* The bits of Linux 4.8 to 4.13, which had the most. */
enum {
    BIT_S = 1,
    BIT_D = 2,
    BIT_T = 4,
    BIT_TRACED = 8,
    BIT_Z = 16,
    BIT_X = 32,
    BIT_LOWER_X = 64,
    BIT_KILLABLE = 128,
    BIT_WAKING = 256,
    BIT_PARKED = 512,
    BIT_NOLOAD = 1024,
};

static TaskState from_bits(unsigned bits)
{
    /* Early 4.14 (efb40f588b43) records the state's index, which prints as a mix of letters. */
    static const TaskState low_bits[] = {TASK_STATE_UNKNOWN, TASK_SLEEPING, TASK_BLOCKED,
                                         TASK_STOPPED,       TASK_STOPPED,  TASK_DEAD,
                                         TASK_ZOMBIE,        TASK_PARKED};
    if ((bits & BIT_D) && (bits & BIT_NOLOAD))
        return TASK_IDLE;
    if (bits & 7)
        return low_bits[bits & 7];
    if (bits & BIT_TRACED)
        return TASK_TRACED;
    if (bits & BIT_Z)
        return TASK_ZOMBIE;
    if (bits & BIT_X)
        return TASK_DEAD;
    if (bits & BIT_LOWER_X)
        return TASK_DEAD_OR_PARKED;
    if (bits & BIT_PARKED)
        return TASK_PARKED;
    /* Idle is 128 since 4.14, which libtraceevent's plugin prints as W up to 1.7.3. */
    return bits ? TASK_IDLE : TASK_STATE_UNKNOWN;
}

TaskState task_state_from_letters(const char *letters, size_t length)
{
    static const uint16_t bit_of[256] = {
        ['S'] = BIT_S,      ['D'] = BIT_D,      ['T'] = BIT_T,       ['t'] = BIT_TRACED,
        ['Z'] = BIT_Z,      ['X'] = BIT_X,      ['x'] = BIT_LOWER_X, ['K'] = BIT_KILLABLE,
        ['W'] = BIT_WAKING, ['P'] = BIT_PARKED, ['N'] = BIT_NOLOAD,  ['I'] = BIT_D | BIT_NOLOAD};
    bool preempted = length > 1 && letters[length - 1] == '+';
    length -= preempted;
    if (length == 1 && letters[0] == 'R')
        return preempted ? TASK_PREEMPTED : TASK_RUNNABLE;
    unsigned bits = 0;
    for (size_t i = 0; i < length; i += 2) {
        if (!bit_of[(uint8_t)letters[i]] || (i + 1 < length && letters[i + 1] != '|'))
            return TASK_STATE_UNKNOWN;
        bits |= bit_of[(uint8_t)letters[i]];
    }
    return preempted && bits ? TASK_PREEMPTED : from_bits(bits);
}

TaskState task_state_from_number(uint64_t number)
{
    /* Each kernel marks preemption with the bit above its last state, and that bit alone. */
    bool single_bit = (number & (number - 1)) == 0;
    if (number == 0)
        return TASK_RUNNABLE;
    if (number > 8192 && number < 1 << 16 && (number & (BIT_S | BIT_D)))
        return from_bits(number % 2048); /* an eBPF tool's, with the freezer's bits left on */
    if (number > 8192)
        return TASK_STATE_UNKNOWN;
    if (single_bit && number >= 256)
        return TASK_PREEMPTED;
    if (number == BIT_Z || number == BIT_X) /* swapped in 4.14; both have exited */
        return number == 16 ? TASK_DEAD : TASK_ZOMBIE;
    return from_bits((unsigned)number);
}

TaskState task_state_unshifted(TaskState recorded)
{
    static const TaskState meant[TASK_STATE_COUNT] = {
        [TASK_RUNNABLE] = TASK_RUNNABLE,
        [TASK_SLEEPING] = TASK_RUNNABLE,
        [TASK_BLOCKED] = TASK_SLEEPING,
        [TASK_STOPPED] = TASK_BLOCKED,
        [TASK_TRACED] = TASK_STOPPED,
        [TASK_DEAD] = TASK_TRACED,
        [TASK_ZOMBIE] = TASK_DEAD,
        [TASK_PARKED] = TASK_ZOMBIE,
        [TASK_DEAD_OR_PARKED] = TASK_ZOMBIE,
        [TASK_IDLE] = TASK_PARKED,
        [TASK_PREEMPTED] = TASK_STATE_UNKNOWN, /* idle or preempted */
        [TASK_WAITING] = TASK_WAITING,
    };
    return meant[recorded];
}
