/* Who or what is behind a wake-up. One from an interrupt never blames the task that it cut into. */
#pragma once

#include "event/trace.h"
#include "model/thread.h"

typedef struct {
    const char *source;
    ThreadId current;
    StackId stack;
    uint16_t cpu;
    uint8_t kind; /* WakeKind */
    bool guessed;
} Waker;

enum { MAX_IRQ_NESTING = 6, IRQ_KIND_COUNT = IRQ_TIMER + 1 };

typedef struct {
    const char *name;
    int32_t number;
    uint8_t kind;
    bool raised_by_task; /* a softirq that no hard interrupt came just before */
} Bracket;

/* What one CPU is in the middle of. Zeroed, it is in no interrupt. */
typedef struct {
    Bracket open[MAX_IRQ_NESTING];
    uint8_t depth;
    bool after_hardirq;
    int64_t last_exit;
    Bracket last_ended;
    bool completed; /* a block request, in the present interrupt */
    uint8_t completed_context;
    uint32_t completed_device;
    int64_t completed_at;
} CpuInterrupts;

/* Which interrupt events the trace has shown so far, a bit for each IrqKind. */
typedef struct {
    uint8_t entries, exits;
    uint8_t unpaired; /* recorded without their exits */
    uint32_t named_device;
    const char *device_name;
} InterruptEvents;

void interrupts_enter(CpuInterrupts *cpu, InterruptEvents *seen, const Event *event);
void interrupts_exit(CpuInterrupts *cpu, InterruptEvents *seen, const Event *event);
void interrupts_complete_block(CpuInterrupts *cpu, const Event *event);
/* At a switch or a loss. */
void interrupts_reset(CpuInterrupts *cpu, InterruptEvents *seen);
bool interrupts_active(const CpuInterrupts *cpu, const InterruptEvents *seen, Context context);

/* Everything known of one wake-up. */
typedef struct {
    const Event *event;
    const Trace *trace;
    const CpuInterrupts *cpu;
    InterruptEvents *seen;
    const Thread *current; /* NULL if unknown */
    const Interval *wait;
    unsigned waker_clues, sleeper_clues;
} WakeEvidence;

Waker find_waker(const WakeEvidence *evidence);
