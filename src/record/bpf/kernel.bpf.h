/* The parts of the kernel's structures that the programs read. CO-RE finds their real offsets; a
 * name with a ___suffix is another kernel's version of the same structure. */
#pragma once

#include "record/bpf/direct_loads.bpf.h"

#include <stdbool.h>

#include <bpf/bpf_tracing.h>

enum {
    TASK_INTERRUPTIBLE = 0x1,
    TASK_UNINTERRUPTIBLE = 0x2,
    TASK_STOPPED = 0x4,
    TASK_TRACED = 0x8,
    TASK_PARKED = 0x40,
    TASK_DEAD = 0x80,
    TASK_WAKING = 0x200,
    TASK_NOLOAD = 0x400,
    PF_KTHREAD = 0x200000,
    NET_RX_SOFTIRQ = 3,
    REQ_OP_MASK = 0xff,
    REQ_OP_READ = 0,
    REQ_OP_WRITE = 1,
    MINOR_BITS = 20,
    PID_MAX_LIMIT = 1 << 22,
    PAGE_SIZE = 4096, /* the smallest */
    THREAD_SIZE = 16384,
};

#pragma clang attribute push(__attribute__((preserve_access_index)), apply_to = record)

struct ns_common {
    unsigned int inum;
};
struct pid_namespace {
    struct ns_common ns;
};
struct upid {
    int nr;
    struct pid_namespace *ns;
};
struct pid {
    unsigned int level;
    struct upid numbers[1];
};
struct kernfs_node {
    __u64 id;
};
struct cgroup_subsys_state {
    struct cgroup *cgroup;
    struct cgroup_subsys_state *parent;
};
struct cgroup {
    struct cgroup_subsys_state self;
    struct kernfs_node *kn;
};
struct css_set {
    struct cgroup *dfl_cgrp;
};
struct thread_info {
    __u32 cpu;
};
struct task_struct {
    struct thread_info thread_info;
    unsigned int __state;
    void *stack;
    unsigned int flags;
    int on_cpu;
    int prio;
    struct mm_struct *mm;
    unsigned in_iowait : 1;
    int pid, tgid;
    struct task_struct *real_parent, *group_leader;
    struct pid *thread_pid;
    __u64 self_exec_id;
    char comm[16];
    struct css_set *cgroups;
};
struct task_struct___before_5_14 {
    long state;
};
struct task_struct___before_5_16 {
    unsigned int cpu;
};
struct linux_binprm {
    const char *filename;
};
struct hrtimer {
    void *function;
};
struct timer_list {
    void *function;
};
struct gendisk {
    int major, first_minor;
};
struct request_queue {
    struct gendisk *disk;
};
struct request {
    struct request_queue *q;
    unsigned int cmd_flags;
    unsigned int __data_len;
    __u64 __sector;
};
struct request___before_5_17 {
    struct gendisk *rq_disk;
};
struct pt_regs {
    unsigned long unused;
};
struct bpf_iter_meta {
    struct seq_file *seq;
};
struct bpf_iter__task {
    struct bpf_iter_meta *meta;
    struct task_struct *task;
};

#pragma clang attribute pop

/* Keeps the compiler from reasoning about a value, so that the verifier sees its bounds checked. */
#define OPAQUE(value) asm volatile("" : "+r"(value))

#define UNUSED __attribute__((unused))
#define HAS_HELPER(name) bpf_core_enum_value_exists(enum bpf_func_id, BPF_FUNC_##name)

static __always_inline struct task_struct *current_task(void)
{
    return (struct task_struct *)bpf_get_current_task();
}

/* Reading the clock waits for every load before it. A load from another CPU's cache that comes
 * after it overlaps with the work that follows. */
#define now_before_loads bpf_ktime_get_ns

/* A function that is not static is verified once, where a static one is for each way to reach it.
 * But it takes only numbers, and the verifier does not let a pointer be cast to one. */
static __always_inline __u64 as_number(const void *pointer)
{
    __u64 number = 0;
    bpf_probe_read_kernel(&number, sizeof number, &pointer);
    return number;
}

/* The next two load directly, so `task` must be an argument of a tp_btf or iter program. */
static __always_inline __u32 task_state_bits(struct task_struct *task)
{
    if (bpf_core_field_exists(task->__state))
        return task->__state;
    return (__u32)((struct task_struct___before_5_14 *)task)->state;
}

static __always_inline __u32 task_cpu(struct task_struct *task)
{
    struct task_struct___before_5_16 *old = (void *)task;
    return bpf_core_field_exists(old->cpu) ? old->cpu : task->thread_info.cpu;
}

static __always_inline bool is_kernel_thread(struct task_struct *task)
{
    return BPF_CORE_READ(task, flags) & PF_KTHREAD;
}
