/* A process whose memory is the fuzzer's input, repeated without end so that most pointers lead
 * somewhere. Its first words are the addresses of the symbols that are asked for, in turn. */
#pragma once

#include "harness.h"

#include "symbols/runtime/runtime.h"

typedef struct {
    const uint8_t *bytes;
    size_t size, symbols_found;
} FuzzedMemory;

static FuzzedMemory memory;

static inline bool read_fuzzed(G_GNUC_UNUSED const Target *target, void *to, size_t size,
                               uint64_t from)
{
    size_t at = from % memory.size;
    if (size > memory.size - at)
        return false;
    memcpy(to, memory.bytes + at, size);
    return true;
}

static const Target fuzzed_target = {1, read_fuzzed};

static inline uint64_t find_fuzzed(G_GNUC_UNUSED const Exports *exports,
                                   G_GNUC_UNUSED const char *name)
{
    return target_word(&fuzzed_target, sizeof(uint64_t) * memory.symbols_found++);
}

/* NULL if the runtime's reader refuses it. */
static inline void *attach_fuzzed(const Runtime *runtime, const uint8_t *data, size_t size)
{
    memory = (FuzzedMemory){data, size};
    return size ? runtime->attach(&fuzzed_target, &(Exports){"/runtime", find_fuzzed}, NULL) : NULL;
}

static inline void name_fuzzed(const Runtime *runtime, void *state, ThreadStack stack)
{
    g_autoptr(Trace) trace = trace_new();
    g_autoptr(Symbols) symbols = symbols_new(trace, NULL, NULL, NULL);
    stack.trace = trace;
    stack.symbols = symbols;
    runtime->name(state, &stack);
}
