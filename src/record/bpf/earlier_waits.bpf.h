/* In a scoped recording a thread joins when it meets a target, often at the end of what the target
 * was waiting for. So the last few long waits of every other thread are kept here, without stacks
 * or names, and are sent only if it joins. Threads that share a slot push each other out. */
#pragma once

#include "record/bpf/interrupts.bpf.h"
#include "record/bpf/sites.bpf.h"

enum { PAST_SLOTS = 8192 };

typedef struct {
    __u64 task;
    RawEarlierWaits record; /* its waits are a ring */
} Past;

struct {
    __uint(type, BPF_MAP_TYPE_ARRAY);
    __uint(max_entries, PAST_SLOTS);
    __type(key, __u32);
    __type(value, Past);
} pasts SEC(".maps");

static __always_inline Past *slot_of_past(struct task_struct *task)
{
    if (settings.scope == SCOPE_SYSTEM || settings.summary)
        return NULL;
    __u32 slot = (__u32)BPF_CORE_READ(task, pid) % PAST_SLOTS;
    return bpf_map_lookup_elem(&pasts, &slot);
}

static __always_inline Past *past_of(struct task_struct *task)
{
    Past *past = slot_of_past(task);
    return past && past->task == (__u64)task ? past : NULL;
}

static __always_inline RawEarlierWait *latest_wait(Past *past)
{
    return &past->record.waits[past->record.latest % RAW_EARLIER_WAITS];
}

static __always_inline void forget_past(struct task_struct *task)
{
    Past *past = past_of(task);
    if (past)
        past->task = 0;
}

/* A short wait gives its place to the next. NULL if nothing is kept. */
static __noinline RawEarlierWait *begin_earlier_wait(struct task_struct *task, RawState state,
                                                     __u64 now)
{
    Past *past = slot_of_past(task);
    if (!past)
        return NULL;
    RawEarlierWait *wait = latest_wait(past);
    if (past->task != (__u64)task) {
        past->task = (__u64)task;
        for (int i = 0; i < RAW_EARLIER_WAITS; i++)
            past->record.waits[i].left_at = 0;
    } else if (wait->left_at == control.started || wait->resumed_at - wait->left_at >= LONG_WAIT) {
        past->record.latest++;
        wait = latest_wait(past);
    }
    *wait = (RawEarlierWait){now, .cpu_time = BPF_CORE_READ(more_of(task), se.sum_exec_runtime),
                             .state = state};
    return wait;
}

/* For the current task. */
__noinline int keep_earlier_wait(__u32 state, __u64 now)
{
    RawEarlierWait *wait = begin_earlier_wait(current_task(), state, now);
    if (wait && inquire_of_current())
        wait->site.bits = find_site(SLOT_INTERRUPTS_OFF, FIND_CALL);
    return 0;
}

static __always_inline void note_untraced_sleep(UNUSED struct task_struct *task, RawState state,
                                                __u64 now)
{
    if (state > RAW_YIELDED && state != RAW_DEAD)
        keep_earlier_wait(state, now);
}

static __always_inline void note_untraced_waking(void *context, Cpu *cpu, struct task_struct *task,
                                                 __u64 now)
{
    Past *past = past_of(task);
    RawEarlierWait *wait = past ? latest_wait(past) : NULL;
    if (!wait || wait->woken_at)
        return;
    RawEvent event;
    find_origin(context, cpu, &event);
    wait->woken_at = now;
    wait->origin = event.wake.origin;
}

static __always_inline void note_untraced_resumption(struct task_struct *task, __u64 now)
{
    Past *past = past_of(task);
    RawEarlierWait *wait = past ? latest_wait(past) : NULL;
    if (wait && !wait->resumed_at)
        wait->resumed_at = now;
}

/* The first scan gives each thread a start: a wait, which is of no length if it is not asleep. */
static __always_inline void note_untraced_at_scan(struct task_struct *task, RawState state)
{
    RawEarlierWait *wait = past_of(task) ? NULL : begin_earlier_wait(task, state, control.started);
    if (wait && state == RAW_YIELDED)
        wait->woken_at = wait->resumed_at = control.started;
    else if (wait && begin_inquiry(SLOT_SCAN, task))
        wait->site.bits = find_site(SLOT_SCAN, FIND_CALL);
}

/* Goes just before the thread's description. */
static __noinline int send_earlier_waits(Cpu *cpu, struct task_struct *task,
                                         const RawThread *thread)
{
    Past *past = past_of(task);
    if (!past)
        return 0;
    past->task = 0;
    begin_event(&past->record.event, RAW_EARLIER, thread->tid, thread->event.time);
    past->record.running_since = thread->running_since;
    past->record.cpu_time = BPF_CORE_READ(more_of(task), se.sum_exec_runtime);
    return emit(cpu, &past->record.event, sizeof past->record);
}
