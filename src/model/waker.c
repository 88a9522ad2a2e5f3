#include "model/waker.h"

#include "base/intern.h"
#include "base/units.h"
#include "event/softirq.h"
#include "model/stack_clues.h"

/* Generous, for emulated machines: on hardware these steps are microseconds apart. */
#define SOFTIRQ_FOLLOWS_WITHIN (200 * MICROSECOND)
#define WAKE_FOLLOWS_COMPLETION_WITHIN MILLISECOND

#define BIT(kind) (1U << (kind))

enum { SOFTIRQ_NET_RX = 3 };

typedef struct {
    WakeKind kind;
    const char *source;
} Verdict;

static bool is_hard(const Bracket *bracket)
{
    return bracket->kind == IRQ_DEVICE || bracket->kind == IRQ_VECTOR;
}

void interrupts_reset(CpuInterrupts *cpu, InterruptEvents *seen)
{
    for (unsigned i = 0; i < cpu->depth; i++)
        seen->unpaired |= BIT(cpu->open[i].kind) & ~seen->exits;
    cpu->depth = 0;
    cpu->completed = cpu->after_hardirq = false;
}

void interrupts_enter(CpuInterrupts *cpu, InterruptEvents *seen, const Event *event)
{
    uint8_t kind = MIN(event->irq.kind, IRQ_TIMER);
    seen->entries |= BIT(kind);
    /* No kind nests in itself, so an open one has lost its exit. */
    for (unsigned i = 0; i < cpu->depth; i++) {
        if (cpu->open[i].kind == kind) {
            seen->unpaired |= BIT(kind) & ~seen->exits;
            cpu->depth = i;
        }
    }
    bool follows = cpu->after_hardirq && event->time - cpu->last_exit < SOFTIRQ_FOLLOWS_WITHIN;
    cpu->after_hardirq = follows;
    cpu->completed = false;
    cpu->open[cpu->depth] =
        (Bracket){event->irq.name, event->irq.number, kind, !follows && cpu->depth == 0};
    cpu->depth++;
}

void interrupts_exit(CpuInterrupts *cpu, InterruptEvents *seen, const Event *event)
{
    uint8_t kind = MIN(event->irq.kind, IRQ_TIMER);
    seen->exits |= BIT(kind);
    seen->unpaired &= ~BIT(kind);
    for (unsigned i = 0; i < cpu->depth; i++) {
        if (cpu->open[i].kind == kind) {
            cpu->last_ended = cpu->open[i];
            cpu->depth = i;
        }
    }
    if (kind == IRQ_DEVICE || kind == IRQ_VECTOR)
        cpu->after_hardirq = true;
    cpu->last_exit = event->time;
    cpu->completed = false;
}

void interrupts_complete_block(CpuInterrupts *cpu, const Event *event)
{
    cpu->completed = true;
    cpu->completed_context = event->context;
    cpu->completed_device = event->block.device;
    cpu->completed_at = event->time;
}

/* The interrupt that an event with these flags ran in, if the trace brackets it. */
static const Bracket *innermost(const CpuInterrupts *cpu, const InterruptEvents *seen,
                                Context context)
{
    if (cpu->depth == 0 || context == CONTEXT_TASK)
        return NULL;
    const Bracket *bracket = &cpu->open[cpu->depth - 1];
    if (context == CONTEXT_UNKNOWN && (seen->unpaired & BIT(bracket->kind)))
        return NULL;
    bool soft = bracket->kind == IRQ_SOFT || bracket->kind == IRQ_TIMER;
    if ((context == CONTEXT_HARDIRQ && soft) || (context == CONTEXT_SOFTIRQ && is_hard(bracket)))
        return NULL;
    return bracket;
}

bool interrupts_active(const CpuInterrupts *cpu, const InterruptEvents *seen, Context context)
{
    return context > CONTEXT_TASK || innermost(cpu, seen, context);
}

static bool contains_any(const char *name, const char *const *parts)
{
    for (; name && *parts; parts++) {
        if (strstr(name, *parts))
            return true;
    }
    return false;
}

static Verdict judge_softirq(const Bracket *bracket, const Thread *current)
{
    /* A packet to this host is received in a softirq that its sender runs on the spot. */
    if (bracket->number == SOFTIRQ_NET_RX && bracket->raised_by_task && current &&
        !thread_is_idle(current) && !g_str_has_prefix(current->name, "ksoftirqd/") &&
        !g_str_has_prefix(current->name, "irq/") && !g_str_has_prefix(current->name, "napi/"))
        return (Verdict){WAKE_THREAD, "loopback"};
    Softirq softirq = softirq_numbered(bracket->number);
    return (Verdict){softirq.wakes_for, softirq_source(softirq)};
}

static Verdict judge_bracket(const Bracket *bracket, const Thread *current)
{
    static const char *const disks[] = {"nvme",   "ahci",    "ata_piix", "-req.", "mmc",
                                        "ufshcd", "megasas", "mpt3sas",  "blkif", NULL};
    if (bracket->kind == IRQ_SOFT)
        return judge_softirq(bracket, current);
    /* null_blk completes its requests from a timer. */
    if (bracket->kind == IRQ_HRTIMER && g_strcmp0(bracket->name, "null_cmd_timer_expired") == 0)
        return (Verdict){WAKE_DISK, NULL};
    if (!is_hard(bracket) || (bracket->name && strstr(bracket->name, "timer")))
        return (Verdict){WAKE_TIMER, bracket->name};
    const char *name = bracket->name ? bracket->name : intern_printf("irq %d", bracket->number);
    return (Verdict){contains_any(name, disks) ? WAKE_DISK : WAKE_INTERRUPT, name};
}

static Verdict judge_stack(unsigned clues)
{
    if (clues & CLUE_RECEIVE)
        return clues & CLUE_TRANSMIT ? (Verdict){WAKE_THREAD, "loopback"}
                                     : (Verdict){WAKE_NETWORK, "NET_RX softirq"};
    if (clues & CLUE_DISK)
        return (Verdict){WAKE_DISK, NULL};
    return (Verdict){clues & CLUE_TIMER ? WAKE_TIMER : WAKE_UNKNOWN, NULL};
}

/* For an interrupt of which the trace shows nothing more. */
static Verdict judge_unbracketed(const WakeEvidence *evidence, Context context)
{
    unsigned entries = evidence->seen->entries;
    if (evidence->sleeper_clues & CLUE_TIMED_SLEEP)
        return (Verdict){WAKE_TIMER, NULL};
    if (context == CONTEXT_SOFTIRQ)
        return (Verdict){WAKE_INTERRUPT, "softirq"};
    /* Devices' interrupts are being recorded and this is none of them, which leaves the CPU's own
     * timer: the other vectors wake next to nobody. */
    if ((entries & (BIT(IRQ_DEVICE) | BIT(IRQ_SOFT))) && !(entries & BIT(IRQ_HRTIMER)) &&
        !(evidence->waker_clues & CLUE_WAKER) && evidence->event->kind == EVENT_WAKING)
        return (Verdict){WAKE_TIMER, NULL};
    return (Verdict){WAKE_INTERRUPT, NULL};
}

static bool follows_completion(const WakeEvidence *evidence, bool in_interrupt)
{
    const CpuInterrupts *cpu = evidence->cpu;
    const Event *event = evidence->event;
    if (!cpu->completed || cpu->completed_context != event->context)
        return false;
    if (innermost(cpu, evidence->seen, event->context))
        return true;
    return event->time - cpu->completed_at < WAKE_FOLLOWS_COMPLETION_WITHIN &&
           !(evidence->sleeper_clues & CLUE_TIMED_SLEEP) &&
           (in_interrupt || evidence->wait->state == STATE_BLOCKED);
}

static const char *completed_device(const WakeEvidence *evidence)
{
    InterruptEvents *seen = evidence->seen;
    if (!seen->device_name || seen->named_device != evidence->cpu->completed_device) {
        seen->named_device = evidence->cpu->completed_device;
        seen->device_name = trace_device_name(evidence->trace, seen->named_device);
    }
    return seen->device_name;
}

static Context context_of(const WakeEvidence *evidence)
{
    unsigned clues = evidence->waker_clues;
    if (evidence->event->context != CONTEXT_UNKNOWN || !(clues & CLUE_WAKER))
        return evidence->event->context;
    if (clues & CLUE_SOFTIRQ)
        return CONTEXT_SOFTIRQ;
    return clues & (CLUE_HARDIRQ | CLUE_TIMER) ? CONTEXT_HARDIRQ : CONTEXT_TASK;
}

/* A threaded handler's thread is woken just after irq_handler_exit, in the same interrupt. */
static bool wakes_handler_thread(const WakeEvidence *evidence, Context context)
{
    const CpuInterrupts *cpu = evidence->cpu;
    const Event *event = evidence->event;
    if (context == CONTEXT_TASK || event->kind == EVENT_WAIT_STAT || !cpu->after_hardirq ||
        cpu->last_ended.kind != IRQ_DEVICE || !g_str_has_prefix(event->wake.comm.text, "irq/"))
        return false;
    return g_ascii_strtoll(event->wake.comm.text + strlen("irq/"), NULL, 10) ==
           cpu->last_ended.number;
}

/* Drivers end I/O from timers too. Only the timer's function tells that from a sleep. */
static bool may_be_device_timer(const WakeEvidence *evidence, const Bracket *bracket,
                                Verdict verdict)
{
    return verdict.kind == WAKE_TIMER && bracket && bracket->kind == IRQ_HRTIMER &&
           !bracket->name && evidence->wait->state == STATE_BLOCKED &&
           !(evidence->sleeper_clues & CLUE_TIMED_SLEEP);
}

static Verdict judge(const WakeEvidence *evidence, Context context)
{
    const Thread *current = evidence->current;
    const Bracket *bracket = innermost(evidence->cpu, evidence->seen, context);
    if (!bracket && wakes_handler_thread(evidence, context))
        bracket = &evidence->cpu->last_ended;
    bool in_interrupt = bracket || context > CONTEXT_TASK || (current && thread_is_idle(current));
    if (follows_completion(evidence, in_interrupt))
        return (Verdict){WAKE_DISK, completed_device(evidence)};
    if (!in_interrupt) {
        /* Short of a signal, only its timer ends such a sleep. */
        if (context == CONTEXT_UNKNOWN && (evidence->sleeper_clues & CLUE_TIMED_SLEEP))
            return (Verdict){WAKE_TIMER, NULL};
        return (Verdict){current ? WAKE_THREAD : WAKE_UNKNOWN, NULL};
    }
    Verdict verdict = judge_stack(evidence->waker_clues);
    if (bracket && verdict.kind != WAKE_THREAD && verdict.kind != WAKE_NETWORK) {
        Verdict bracketed = judge_bracket(bracket, current);
        if (bracketed.kind != WAKE_INTERRUPT || verdict.kind == WAKE_UNKNOWN)
            verdict = bracketed;
    }
    if (verdict.kind == WAKE_UNKNOWN)
        verdict = judge_unbracketed(evidence, context);
    if (may_be_device_timer(evidence, bracket, verdict))
        verdict = (Verdict){WAKE_INTERRUPT, "hrtimer"};
    if (verdict.kind == WAKE_INTERRUPT && (evidence->wait->flags & INTERVAL_IOWAIT))
        verdict.kind = WAKE_DISK;
    return verdict;
}

Waker find_waker(const WakeEvidence *evidence)
{
    const Event *event = evidence->event;
    const Thread *current = evidence->current;
    Waker waker = {
        .current = current ? current->id : NO_THREAD, .stack = event->stack, .cpu = event->cpu};
    bool told = event->kind != EVENT_WAIT_STAT && event->wake.cause != WAKE_UNKNOWN;
    Context context = context_of(evidence);
    Verdict verdict = told ? (Verdict){MIN(event->wake.cause, WAKE_INTERRUPT), event->wake.source}
                           : judge(evidence, context);
    if (verdict.kind == WAKE_THREAD && (!current || thread_is_idle(current)))
        verdict = (Verdict){WAKE_UNKNOWN, NULL};
    /* The wake-up may have been passed to the sleeper's CPU, in an interrupt that is no cause. */
    bool is_remote = event->kind == EVENT_WAKEUP && event->wake.target_cpu != NO_CPU &&
                     event->wake.target_cpu != event->cpu && context > CONTEXT_TASK;
    if (event->kind != EVENT_WAKING && verdict.kind == WAKE_INTERRUPT && !verdict.source &&
        !is_remote)
        verdict.kind = WAKE_UNKNOWN;
    waker.kind = verdict.kind;
    waker.source = verdict.source ? intern_string(verdict.source) : NULL;
    waker.guessed = !told && verdict.kind == WAKE_THREAD &&
                    (event->kind != EVENT_WAKING ||
                     (context == CONTEXT_UNKNOWN && !(evidence->seen->entries & BIT(IRQ_HRTIMER))));
    return waker;
}
