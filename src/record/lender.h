/* Shares out sampled stacks among the short waits that have none of their own, so that each stack
 * ends up with the time that its sample stands for. A zeroed Lender is empty. */
#pragma once

#include "event/stack.h"

enum { MAX_LOANS = 8 };

typedef struct {
    struct {
        StackId stack;
        int32_t ns_left;
    } loans[MAX_LOANS];
    uint8_t first, count;
} Lender;

/* `stack` stands for `ns` of other waits. */
void lender_add(Lender *lender, StackId stack, int64_t ns);
/* A stack for a wait of this length; 0 if there has been no sample. */
StackId lender_lend(Lender *lender, int64_t ns);
