/* Shares out sampled stacks among the short waits that have none of their own, so that each stack
 * ends up with the time that its sample stands for. A zeroed StackSampler is empty. */
#pragma once

#include "event/stack.h"

enum { MAX_STACK_SAMPLES = 8 };

typedef struct {
    struct {
        StackId stack;
        int32_t ns_left;
    } samples[MAX_STACK_SAMPLES];
    uint8_t first, count;
} StackSampler;

/* `stack` stands for `ns` of other waits. */
void stack_sampler_add(StackSampler *sampler, StackId stack, int64_t ns);
/* A stack for a wait of this length; 0 if there has been no sample. */
StackId stack_sampler_take(StackSampler *sampler, int64_t ns);
