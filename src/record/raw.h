/* The BPF programs' records, and those that the loader puts among them. */
#pragma once

#include "record/bpf/protocol.h"
#include "symbols/symbols.h"

/* Process event.tid has mapped a file, or memory, to execute. */
typedef struct {
    RawEvent event;
    uint64_t start, size, offset;
    BuildId build_id;
    char path[];
} RawMap;

/* From an EventSource. */
typedef struct {
    RawEvent event;
    Event finished;
} RawExtra;

/* NULL if the event has none. */
static inline const RawStack *raw_stack(const RawEvent *event)
{
    return event->flags & RAW_HAS_STACK ? (const RawStack *)(event + 1) : NULL;
}

/* Of a RAW_THREAD or RAW_FOUND record. */
static inline size_t raw_scanned_size(const RawEvent *event)
{
    const RawStack *stack = raw_stack(event);
    if (!stack)
        return event->kind == RAW_THREAD ? sizeof(RawThread) : sizeof *event;
    size_t words = stack->kernel_count + (stack->has_registers ? RAW_REGISTER_WORDS : 0);
    return sizeof *event + sizeof *stack + words * sizeof *stack->words + stack->copied;
}

/* The registers are saved as in the kernel's struct pt_regs. */
#ifdef __x86_64__
enum { RAW_STACK_POINTER = 19 };
#else
enum { RAW_STACK_POINTER = 31 };
#endif
