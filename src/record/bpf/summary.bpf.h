/* Sums waits by thread and stack, for --summary. The loader sets the sizes of the maps. */
#pragma once

#include "record/bpf/stacks.bpf.h"

/* The loader changes control.generation, and then empties the older one undisturbed. */
struct {
    __uint(type, BPF_MAP_TYPE_HASH);
    __uint(max_entries, 1);
    __type(key, RawTotalKey);
    __type(value, RawTotal);
} totals SEC(".maps");

/* The hashes of stacks that the loader has been sent. */
struct {
    __uint(type, BPF_MAP_TYPE_LRU_HASH);
    __uint(max_entries, 1);
    __type(key, __u64);
    __type(value, __u8);
} known_stacks SEC(".maps");

static __always_inline __u64 hash_addresses(const StackedEvent *stacked, __u64 hash)
{
    for (int i = 0; i < 2 * RAW_MAX_FRAMES; i++) {
        /* Read anew each time, or the verifier would walk the loop once for each length. */
        const volatile RawStack *stack = &stacked->stack;
        if (i >= stack->kernel_count + stack->user_count)
            break;
        hash = mix(hash, stack->words[i]);
    }
    return hash;
}

/* Names the current stack. Addresses mean something only within one program of one process. */
static __noinline __u64 hash_stack(void *context, Cpu *cpu, const Thread *thread, Slot slot)
{
    RawEvent event;
    begin_event(&event, RAW_KNOWN_STACK, thread->tid, bpf_ktime_get_ns());
    StackedEvent *stacked = begin_stacked(slot, &event);
    const Scratch *room = scratch_of(slot);
    if (!stacked || !room)
        return 0;
    __u64 size = take_stack(context, stacked, slot, true);
    __u64 python = walk_python(slot);
    if (stacked->stack.has_registers) { /* only the loader can tell it from others */
        stacked->event.hash = mix(event.time, thread->tid) | RAW_HASH_USED_ONCE;
        if (python)
            send_python_walk(slot);
        send_rest_of_stack(slot);
        emit(cpu, &stacked->event, size);
        return stacked->event.hash;
    }
    struct task_struct *task = current_task();
    __u64 hash = stacked->stack.walked_count ? room->walk.hash
                                             : mix(thread->tgid, BPF_CORE_READ(task, self_exec_id));
    hash = hash_addresses(stacked, hash + python) & ~(__u64)RAW_HASH_USED_ONCE;
    __u64 key = stacked->event.hash = hash;
    __u8 known = true;
    if (bpf_map_lookup_elem(&known_stacks, &key))
        return hash;
    if (python)
        send_python_walk(slot);
    if (emit(cpu, &stacked->event, size))
        bpf_map_update_elem(&known_stacks, &key, &known, BPF_ANY);
    return hash;
}

/* Only the CPU that a thread is on adds to its totals, so nothing here races. */
static __noinline int add_to_total(const Thread *thread, const Resumption *wait)
{
    RawTotalKey key = {thread->stack_hash, thread->tid, wait->state, control.generation};
    RawTotal addition = {wait->waiting_ns, wait->runnable_ns, 1};
    __u64 length = wait->waiting_ns + wait->runnable_ns;
    if (wait->stands_for && length) {
        addition.waiting_ns = wait->waiting_ns * wait->stands_for / length;
        addition.runnable_ns = wait->stands_for - addition.waiting_ns;
        addition.count = (wait->stands_for + length / 2) / length;
    }
    RawTotal *total = bpf_map_lookup_elem(&totals, &key);
    if (total) {
        total->waiting_ns += addition.waiting_ns;
        total->runnable_ns += addition.runnable_ns;
        total->count += addition.count;
    } else if (bpf_map_update_elem(&totals, &key, &addition, BPF_NOEXIST) != 0) {
        RawLoss *loss = this_cpus_loss();
        if (loss)
            loss->summed_ns += addition.waiting_ns + addition.runnable_ns;
    }
    return 0;
}
