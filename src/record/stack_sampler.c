#include "record/stack_sampler.h"

static int32_t clamp_ns(int64_t ns)
{
    return (int32_t)CLAMP(ns, 0, INT32_MAX / 2);
}

static void drop_first(StackSampler *sampler)
{
    sampler->first = (sampler->first + 1) % MAX_STACK_SAMPLES;
    sampler->count--;
}

void stack_sampler_add(StackSampler *sampler, StackId stack, int64_t ns)
{
    if (sampler->count == MAX_STACK_SAMPLES)
        drop_first(sampler);
    unsigned last = (sampler->first + sampler->count++) % MAX_STACK_SAMPLES;
    sampler->samples[last].stack = stack;
    sampler->samples[last].ns_left = clamp_ns(ns);
}

StackId stack_sampler_take(StackSampler *sampler, int64_t ns)
{
    /* The next sample makes up for what the last wait of this one took too much. */
    while (sampler->count > 1 && sampler->samples[sampler->first].ns_left <= 0) {
        int32_t excess = sampler->samples[sampler->first].ns_left;
        drop_first(sampler);
        sampler->samples[sampler->first].ns_left += excess;
    }
    if (sampler->samples[sampler->first].ns_left > 0)
        sampler->samples[sampler->first].ns_left -= clamp_ns(ns);
    return sampler->samples[sampler->first].stack;
}
