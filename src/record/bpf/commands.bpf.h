/* A thread's command line and CPU affinity. */
#pragma once

#include "record/bpf/kernel_files.bpf.h"
#include "record/bpf/stacks.bpf.h"

/* Too large for the stack. */
typedef struct {
    RawExec exec;
    RawCommand command;
} ExecRecords;

struct {
    __uint(type, BPF_MAP_TYPE_PERCPU_ARRAY);
    __uint(max_entries, 1);
    __type(key, __u32);
    __type(value, ExecRecords);
} exec_records SEC(".maps");

static __always_inline ExecRecords *this_cpus_exec_records(void)
{
    __u32 zero = 0;
    return bpf_map_lookup_elem(&exec_records, &zero);
}

/* Just after an exec, before the program can write over its arguments, or end. */
static __always_inline void send_command(Cpu *cpu, RawCommand *record, struct task_struct *task,
                                         __s32 tid, __u64 now)
{
    struct mm_struct___sites *memory = (void *)BPF_CORE_READ(task, mm);
    __u64 start = BPF_CORE_READ(memory, arg_start);
    __u64 whole = BPF_CORE_READ(memory, arg_end) - start;
    __u64 size = at_most(whole, RAW_COMMAND_SIZE);
    if (bpf_probe_read_user(record->text, size, (void *)start) != 0)
        return;
    begin_event(&record->event, RAW_COMMAND, tid, now);
    record->size = whole;
    emit(cpu, &record->event, sizeof *record - RAW_COMMAND_SIZE + size);
}

static __noinline int send_affinity(Cpu *cpu, struct task_struct *task, __s32 tid, __u64 now)
{
    RawAffinity record = {};
    begin_event(&record.event, RAW_AFFINITY, tid, now);
    __u64 size = at_most(bpf_core_type_size(struct cpumask), sizeof record.mask);
    bpf_probe_read_kernel(record.mask, size, ADDRESS_OF(more_of(task)->cpus_mask));
    return emit(cpu, &record.event, sizeof record);
}

/* No tracepoint tells of a change, so it is noticed at a switch. The loads are direct. */
static __always_inline void check_affinity(Cpu *cpu, Thread *thread, struct task_struct *task,
                                           __u64 now)
{
    __u64 first = more_of(task)->cpus_mask.bits[0];
    __u32 digest = ((first * 0x9e3779b97f4a7c15U) >> 32) + more_of(task)->nr_cpus_allowed;
    if (digest != thread->affinity && send_affinity(cpu, task, thread->tid, now))
        thread->affinity = digest;
}
