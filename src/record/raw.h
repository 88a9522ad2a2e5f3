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

static inline TaskState raw_task_state(RawState state)
{
    static const TaskState states[] = {
        [RAW_PREEMPTED] = TASK_PREEMPTED, [RAW_YIELDED] = TASK_RUNNABLE,
        [RAW_SLEEPING] = TASK_SLEEPING,   [RAW_BLOCKED] = TASK_BLOCKED,
        [RAW_IO_BLOCKED] = TASK_BLOCKED,  [RAW_IDLE] = TASK_IDLE,
        [RAW_STOPPED] = TASK_STOPPED,     [RAW_TRACED] = TASK_TRACED,
        [RAW_PARKED] = TASK_PARKED,       [RAW_DEAD] = TASK_DEAD,
        [RAW_RUNNING] = TASK_RUNNABLE};
    return states[state];
}

static inline Answer raw_iowait(RawState state)
{
    return state == RAW_IO_BLOCKED ? ANSWER_YES : ANSWER_NO;
}

/* Of a record that a scan makes. */
static inline size_t raw_scanned_size(const RawEvent *event)
{
    if (event->kind == RAW_OBJECT)
        return raw_object_size((const RawObject *)event);
    const RawStack *stack = raw_stack(event);
    if (!stack)
        return event->kind == RAW_THREAD ? sizeof(RawThread) : sizeof *event;
    size_t words = stack->kernel_count + (stack->has_registers ? RAW_REGISTER_WORDS : 0);
    return sizeof *event + sizeof *stack + words * sizeof *stack->words + stack->copied;
}

/* Only where `has_registers`. They are as in the kernel's struct pt_regs. */
static inline const uint64_t *raw_stack_registers(const RawStack *stack)
{
    return (const uint64_t *)stack->words + stack->kernel_count + 2 * (size_t)stack->walked_count;
}
