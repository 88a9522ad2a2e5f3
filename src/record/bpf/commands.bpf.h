/* A thread's command line and CPU affinity. */
#pragma once

#include "record/bpf/objects.bpf.h"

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

/* Of the current task. */
__noinline int send_affinity(__s32 tid, __u64 now)
{
    Cpu *cpu = this_cpu();
    RawAffinity record = {};
    begin_event(&record.event, RAW_AFFINITY, tid, now);
    struct task_struct___sites *task = more_of(current_task());
    __u64 size = at_most(bpf_core_type_size(struct cpumask), sizeof record.mask);
    bpf_probe_read_kernel(record.mask, size, ADDRESS_OF(task->cpus_mask));
    return cpu && emit(cpu, &record.event, sizeof record);
}

/* No tracepoint tells of a change, so it is noticed as a task leaves its CPU. The loads are direct.
 */
static __always_inline void check_affinity(UNUSED Cpu *cpu, Thread *thread,
                                           struct task_struct *task, __u64 now)
{
    __u32 digest =
        (__u32)stir(more_of(task)->cpus_mask.bits[0], (__u64)more_of(task)->nr_cpus_allowed << 32);
    if (digest != thread->affinity && send_affinity(thread->tid, now))
        thread->affinity = digest;
}
