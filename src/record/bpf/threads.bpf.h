/* Which threads are recorded, and what is kept about each. */
#pragma once

#include "record/bpf/output.bpf.h"

enum {
    /* A thread's distance from the targets: each wake-up that leads to one is a step. */
    TARGET = 0,
    FARTHEST_WAKER = 3,
    /* It only held a CPU that another wanted: its switches are recorded, and nothing more. */
    BYSTANDER = FARTHEST_WAKER + 1,
    MAX_ANCESTORS = 24,
};

/* A thread's short waits are sampled in separate pools, so that none gets the stack of another. */
typedef enum { POOL_WAKERS, POOL_RUNNABLE, POOL_SLEEPING, POOL_BLOCKED, POOL_COUNT } Pool;

enum { MAX_WATCHED = 16 };

/* The poll that a thread is in, where only its wake-up will tell which descriptor it was for. */
typedef struct {
    RawSite site;
    __u16 descriptors[MAX_WATCHED];
    __u8 count; /* 0 for no such poll */
    __u8 is_epoll;
} Watch;

/* A thread's latest page fault on a file. */
typedef struct {
    __u64 mapping;
    __u32 count; /* of its faults before that one */
    __u32 pc;
} Fault;

/* All that a routine wake-up needs is in one cache line, after MAP_VALUE_LEAD: a line that another
 * CPU has written takes longer to fetch than the rest of the program does to run. */
typedef struct {
    __s32 tid, tgid; /* kept, since an exec trades them and an exit drops them */

    __u64 left_at;          /* its last switch out */
    __u64 woken_at;         /* 0 while it waits */
    __u64 throttled_before; /* its cgroups' throttled time when it last began to want a CPU */
    RawSite last_ready;     /* the site of the last poll that was looked into, */
    __s32 last_waker;       /* and who ended it */
    __u32 pace;             /* the recent mean time between its switches out */
    __u32 period;           /* of the sampling of its short waits */
    __u32 affinity;         /* a digest of the one that the loader has had */
    __u16 queue;            /* the CPU that it waits for, or RAW_NO_CPU */
    __u8 distance;
    __u8 state; /* RawState */
    __u8 introduced, owes_stack;
    __u8 serves;      /* it has read a request or written a reply */
    __u8 is_watching; /* it is in the poll of `watch` */
    __s32 due[POOL_COUNT];

    Watch watch;
    LoopTimer timer;
    Fault fault;
    __u64 stack_hash;
    __u8 rest_of_cache_line[32];
} Thread;
_Static_assert(sizeof(Thread) % CACHE_LINE == MAP_VALUE_LEAD, "threads would straddle lines");

/* By the address of the task. The loader sets the size. */
struct {
    __uint(type, BPF_MAP_TYPE_HASH);
    __uint(max_entries, 1);
    __type(key, __u64);
    __type(value, Thread);
} threads SEC(".maps");

/* How many threads of interest wait for a CPU: the sum of what it and the others have counted.
 * Apart, its own count needs no lock, and the others' stays in their caches. */
typedef struct {
    __s64 own_count;
    __u8 rest_of_own_line[56];
    __s64 others_count;
    __u8 rest_of_others_line[56];
} Queue;

/* The loader sets the size. */
struct {
    __uint(type, BPF_MAP_TYPE_ARRAY);
    __uint(max_entries, 1);
    __type(key, __u32);
    __type(value, Queue);
} queues SEC(".maps");

enum { FIRST_PACE = 2000000, FIRST_PERIOD = 50000 };

static __always_inline Thread *find_thread(struct task_struct *task)
{
    __u64 key = (__u64)task;
    return bpf_map_lookup_elem(&threads, &key);
}

static __always_inline void forget_thread(struct task_struct *task)
{
    __u64 key = (__u64)task;
    bpf_map_delete_elem(&threads, &key);
}

/* Its number in the loader's pid namespace, or 0. */
static __noinline __s32 visible_number(struct pid *pid)
{
    void *numbers = __builtin_preserve_access_index(&pid->numbers);
    if (!settings.pid_namespace)
        return BPF_CORE_READ((struct upid *)numbers, nr);
    __u32 levels = BPF_CORE_READ(pid, level);
    for (__u32 level = 1; level <= levels && level <= 8; level++) {
        struct upid *number = numbers + level * bpf_core_type_size(struct upid);
        if (BPF_CORE_READ(number, ns, ns.inum) == settings.pid_namespace)
            return BPF_CORE_READ(number, nr);
    }
    return 0;
}

/* Threads outside the loader's pid namespace get numbers from the range's top. */
static __noinline __s32 visible_tid(struct task_struct *task)
{
    __s32 global = BPF_CORE_READ(task, pid);
    if (!settings.pid_namespace)
        return global;
    __s32 visible = visible_number(BPF_CORE_READ(task, thread_pid));
    return visible ? visible : PID_MAX_LIMIT - 1 - (__u32)global % (PID_MAX_LIMIT / 2);
}

static __always_inline __s32 visible_tgid(struct task_struct *task)
{
    return settings.pid_namespace ? visible_tid(BPF_CORE_READ(task, group_leader))
                                  : BPF_CORE_READ(task, tgid);
}

static __noinline int is_in_target_cgroup(struct task_struct *task)
{
    struct cgroup *cgroup = BPF_CORE_READ(task, cgroups, dfl_cgrp);
    for (int i = 0; i < MAX_ANCESTORS && cgroup; i++) {
        if (BPF_CORE_READ(cgroup, kn, id) == settings.cgroup_id)
            return true;
        struct cgroup_subsys_state *parent = BPF_CORE_READ(cgroup, self.parent);
        cgroup = parent ? BPF_CORE_READ(parent, cgroup) : NULL;
    }
    return false;
}

static __always_inline bool descends_from_target(struct task_struct *task)
{
    for (int i = 0; i < MAX_ANCESTORS && BPF_CORE_READ(task, pid) != 0; i++) {
        __s32 tgid = visible_tgid(task);
        if (tgid == settings.target_pid || tgid == settings.own_pid)
            return tgid == settings.target_pid;
        task = BPF_CORE_READ(task, real_parent);
    }
    return false;
}

/* Starts to record a thread, or brings it nearer. NULL for the idle task, or if there is no room.
 */
static __noinline Thread *follow(struct task_struct *task, __u32 distance)
{
    Thread *thread = find_thread(task);
    if (!thread && BPF_CORE_READ(task, pid) != 0) {
        Thread fresh;
        __builtin_memset(&fresh, 0, sizeof fresh);
        fresh.tid = visible_tid(task);
        fresh.tgid = visible_tgid(task);
        fresh.pace = FIRST_PACE;
        fresh.period = FIRST_PERIOD;
        fresh.queue = RAW_NO_CPU;
        fresh.distance = BYSTANDER;
        fresh.state = RAW_RUNNING;
        __u64 key = (__u64)task;
        bpf_map_update_elem(&threads, &key, &fresh, BPF_NOEXIST);
        thread = find_thread(task);
        RawLoss *loss = thread ? NULL : this_cpus_loss();
        if (loss)
            loss->threads++;
    }
    if (thread && distance < thread->distance && thread->tgid != settings.own_pid)
        thread->distance = distance;
    return thread;
}

/* The thread, if it is recorded or the scope takes it in. */
static __always_inline Thread *thread_in_scope(struct task_struct *task)
{
    Thread *thread = find_thread(task);
    if (settings.scope == SCOPE_SYSTEM && !thread)
        return follow(task, TARGET);
    if (settings.scope == SCOPE_CGROUP && (!thread || thread->distance != TARGET) &&
        is_in_target_cgroup(task))
        return follow(task, TARGET);
    return thread;
}

static __always_inline void describe(RawThread *record, struct task_struct *task,
                                     const Thread *thread, __u64 time)
{
    begin_event(&record->event, RAW_THREAD, RAW_NO_TID, time);
    record->cgroup_id = BPF_CORE_READ(task, cgroups, dfl_cgrp, kn, id);
    record->running_since = 0;
    record->is_target = settings.scope != SCOPE_SYSTEM && thread->distance == TARGET;
    record->tid = thread->tid;
    record->tgid = thread->tgid;
    BPF_CORE_READ_INTO(&record->comm, task, comm);
}

static int send_earlier_waits(Cpu *cpu, struct task_struct *task, const RawThread *thread);

__noinline int describe_task(__u64 address, __u64 time)
{
    struct task_struct *task = (void *)address;
    Cpu *cpu = this_cpu();
    Thread *thread = find_thread(task);
    if (!cpu || !thread)
        return 0;
    RawThread record;
    describe(&record, task, thread, time);
    if (!thread->introduced && !thread->left_at && task == current_task())
        record.running_since = cpu->switched_at ? cpu->switched_at : control.started;
    if (!thread->introduced)
        send_earlier_waits(cpu, task, &record);
    thread->introduced = emit(cpu, &record.event, sizeof record);
    return 0;
}

static __always_inline void send_description(UNUSED Cpu *cpu, struct task_struct *task,
                                             UNUSED Thread *thread, __u64 time)
{
    describe_task(as_number(task), time);
}

/* The tid for an event of this time to carry. The loader hears of a thread before its first one. */
static __always_inline __s32 mention(Cpu *cpu, struct task_struct *task, Thread *thread, __u64 time)
{
    if (!thread)
        return BPF_CORE_READ(task, pid) == 0 ? 0 : RAW_NO_TID;
    if (!thread->introduced)
        send_description(cpu, task, thread, time);
    return thread->tid;
}

static __always_inline Queue *queue_of(__u32 cpu)
{
    return bpf_map_lookup_elem(&queues, &cpu);
}

static __always_inline void count_in_queue(__u32 cpu, __s64 change, bool interrupts_off)
{
    Queue *queue = queue_of(cpu);
    if (queue && interrupts_off && cpu == bpf_get_smp_processor_id())
        queue->own_count += change;
    else if (queue)
        __sync_fetch_and_add(&queue->others_count, change);
}

/* While a thread waits for a CPU, whoever runs there is followed. */
static __always_inline void move_to_queue(Thread *thread, __u32 cpu, bool interrupts_off)
{
    if (settings.scope == SCOPE_SYSTEM || settings.summary || thread->queue == cpu ||
        thread->distance == BYSTANDER)
        return;
    count_in_queue(thread->queue, -1, interrupts_off);
    count_in_queue(cpu, 1, interrupts_off);
    thread->queue = cpu;
}

static __always_inline bool this_cpu_is_wanted(void)
{
    const Queue *queue = queue_of(bpf_get_smp_processor_id());
    return queue && queue->own_count + queue->others_count > 0;
}

static __always_inline RawState state_of(struct task_struct *task, __u32 bits)
{
    if (bits == TASK_INTERRUPTIBLE)
        return RAW_SLEEPING;
    if (bits == 0 || bits == TASK_WAKING)
        return RAW_YIELDED;
    if (bits & TASK_DEAD)
        return RAW_DEAD;
    if (bits & TASK_NOLOAD)
        return RAW_IDLE;
    if (bits & TASK_UNINTERRUPTIBLE)
        return BPF_CORE_READ_BITFIELD_PROBED(task, in_iowait) ? RAW_IO_BLOCKED : RAW_BLOCKED;
    if (bits & TASK_INTERRUPTIBLE)
        return RAW_SLEEPING;
    if (bits & TASK_TRACED)
        return RAW_TRACED;
    if (bits & TASK_STOPPED)
        return RAW_STOPPED;
    /* What is left is frozen, or waits for a real-time lock: the kernel shows both as D. */
    return bits & TASK_PARKED ? RAW_PARKED : RAW_BLOCKED;
}
