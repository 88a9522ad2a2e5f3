/* Births, execs, renames and exits, and the scan of the threads that are already there. */
#pragma once

#include "record/bpf/commands.bpf.h"
#include "record/bpf/earlier_waits.bpf.h"

enum { MAX_DYING_LEADERS = 1024 };

/* tgid -> task, for the leaders that have begun to exit. */
struct {
    __uint(type, BPF_MAP_TYPE_LRU_HASH);
    __uint(max_entries, MAX_DYING_LEADERS);
    __type(key, __s32);
    __type(value, __u64);
} dying_leaders SEC(".maps");

/* A thread that calls exec trades tids with its leader, which may have yet to leave its CPU. */
static __always_inline void take_leaders_tid(Thread *thread)
{
    __s32 tgid = thread->tgid;
    const __u64 *task = bpf_map_lookup_elem(&dying_leaders, &tgid);
    Thread *leader = task ? find_thread((struct task_struct *)*task) : NULL;
    if (leader && leader->tid == tgid)
        leader->tid = thread->tid;
    thread->tid = tgid;
}

/* Unlike sched_process_fork, this sees the threads that io_uring and vhost start. */
SEC("raw_tp")
int BPF_PROG(on_new_task, struct task_struct *task)
{
    Cpu *cpu = this_cpu();
    if (!cpu)
        return 0;
    forget_thread(task); /* one that had this address and died unseen */
    forget_past(task);
    Thread *parent = thread_in_scope(current_task());
    Thread *child = thread_in_scope(task);
    /* A server that a target has woken may start a process to answer it. */
    if (parent && parent->distance + 1 < FARTHEST_WAKER)
        child = follow(task, parent->distance == TARGET ? TARGET : parent->distance + 1);
    if (!child)
        return 0;
    __u64 now = bpf_ktime_get_ns();
    child->left_at = child->woken_at = now;
    child->state = RAW_YIELDED;
    child->throttled_before = UNKNOWN_THROTTLED_TIME;
    RawEvent event;
    begin_event(&event, RAW_FORK, mention(cpu, current_task(), parent, now), now);
    event.flags = RAW_TASK;
    event.child.tid = child->tid;
    event.child.tgid = child->tgid;
    emit(cpu, &event, sizeof event);
    mention(cpu, task, child, now);
    return 0;
}

SEC("raw_tp")
int BPF_PROG(on_exec, struct task_struct *task, UNUSED __u64 old_pid, struct linux_binprm *program)
{
    Cpu *cpu = this_cpu();
    Thread *thread = cpu ? thread_in_scope(task) : NULL;
    ExecRecords *records = this_cpus_exec_records();
    if (!thread || !records)
        return 0;
    __u64 now = bpf_ktime_get_ns();
    __s32 old_tid = mention(cpu, task, thread, now);
    RawExec *record = &records->exec;
    begin_event(&record->event, RAW_EXEC, thread->tgid, now);
    record->event.flags = RAW_TASK;
    record->event.child.tid = old_tid;
    bpf_probe_read_kernel_str(record->filename, sizeof record->filename,
                              BPF_CORE_READ(program, filename));
    if (thread->tid != thread->tgid)
        take_leaders_tid(thread);
    cpu->server = 0;
    if (wants_stacks(thread) && !settings.summary)
        announce_python_exec(task, thread->tgid);
    emit(cpu, &record->event, sizeof *record);
    send_command(cpu, &records->command, task, thread->tid, now);
    return 0;
}

SEC("raw_tp")
int BPF_PROG(on_exit, struct task_struct *task)
{
    Cpu *cpu = this_cpu();
    Thread *thread = cpu ? thread_in_scope(task) : NULL;
    if (!thread)
        return 0;
    __s32 tgid = thread->tgid;
    __u64 address = (__u64)task;
    if (thread->tid == tgid)
        bpf_map_update_elem(&dying_leaders, &tgid, &address, BPF_ANY);
    if (settings.summary)
        return 0;
    __u64 now = bpf_ktime_get_ns();
    RawEvent event;
    begin_event(&event, RAW_EXIT, mention(cpu, task, thread, now), now);
    event.flags = RAW_TASK;
    emit(cpu, &event, sizeof event);
    return 0;
}

SEC("raw_tp")
int BPF_PROG(on_rename, struct task_struct *task, const char *name)
{
    Cpu *cpu = this_cpu();
    Thread *thread = cpu ? thread_in_scope(task) : NULL;
    if (!thread)
        return 0;
    __u64 now = bpf_ktime_get_ns();
    RawThread record;
    __builtin_memset(&record, 0, sizeof record);
    record.tid = mention(cpu, task, thread, now);
    begin_event(&record.event, RAW_RENAME, task == current_task() ? thread->tid : RAW_NO_TID, now);
    record.event.flags = RAW_TASK;
    bpf_probe_read_kernel_str(record.comm, sizeof record.comm, name);
    if (!emit(cpu, &record.event, sizeof record))
        thread->introduced = false;
    return 0;
}

SEC("raw_tp")
int BPF_PROG(on_cgroup_move, UNUSED struct cgroup *cgroup, UNUSED const char *path,
             struct task_struct *task)
{
    Cpu *cpu = this_cpu();
    Thread *thread = cpu ? find_thread(task) : NULL;
    if (thread)
        send_description(cpu, task, thread, bpf_ktime_get_ns());
    return 0;
}

/* The user stack is out of reach here: the loader reads it, from the registers. */
static __always_inline void report_found(struct seq_file *to, struct task_struct *task,
                                         Thread *thread, bool with_stack)
{
    RawEvent event;
    begin_event(&event, RAW_FOUND, thread->tid, bpf_ktime_get_ns());
    if (control.scan == SCAN_START && thread->state > RAW_YIELDED && thread->state != RAW_RUNNING &&
        thread->tid != settings.held_pid)
        event.site.bits = site_at_scan(to, thread, task);
    event.cpu = task_cpu(task);
    event.found.since = thread->left_at;
    event.found.state = thread->state;
    StackedEvent *stacked = with_stack ? begin_stacked(SLOT_SCAN, &event) : NULL;
    if (!stacked) {
        bpf_seq_write(to, &event, sizeof event);
        return;
    }
    RawStack *stack = &stacked->stack;
    __u64 count = HAS_HELPER(get_task_stack)
                      ? frame_count(bpf_get_task_stack(task, stack->words, FRAME_BYTES, 0))
                      : 0;
    __u64 size = sizeof *stacked + count * WORD;
    stack->kernel_count = count;
    if (!is_kernel_thread(task) && BPF_CORE_READ(task, mm)) {
        void *registers =
            HAS_HELPER(task_pt_regs) ? (void *)bpf_task_pt_regs(task) : guess_user_registers(task);
        bpf_probe_read_kernel(&stack->words[count], USER_REGISTER_BYTES, registers);
        stack->has_registers = true;
        stack->thread_pointer = thread_pointer_of(task);
        size += REGISTER_BYTES;
    }
    bpf_seq_write(to, stacked, size);
}

/* The kernel runs a scan again for a task whose output did not fit, so this must be repeatable:
 * a thread that an earlier try adopted has left_at == control.started. */
static __always_inline Thread *adopt(struct seq_file *to, struct task_struct *task)
{
    RawState state = state_of(task, task_state_bits(task));
    if (state == RAW_DEAD)
        return NULL;
    Thread *thread = settings.scope == SCOPE_PROCESS && descends_from_target(task)
                         ? follow(task, TARGET)
                         : thread_in_scope(task);
    if (!thread)
        note_untraced_at_scan(task, state);
    if (!thread || (thread->introduced && thread->left_at != control.started))
        return NULL;
    thread->introduced = true;
    thread->left_at = control.started;
    thread->state = BPF_CORE_READ_BITFIELD_PROBED(task, on_cpu) ? RAW_RUNNING : state;
    thread->woken_at = state == RAW_YIELDED ? control.started : 0;
    if (thread->state == RAW_YIELDED)
        move_to_queue(thread, task_cpu(task), false);
    /* A summary has no event to put this scan's stack on, so it takes one when the wait ends. */
    thread->owes_stack = settings.summary && control.resume_hook && wants_stacks(thread);
    RawThread record;
    describe(&record, task, thread, control.started);
    bpf_seq_write(to, &record, sizeof record);
    return thread;
}

SEC("iter/task")
int scan_threads(struct bpf_iter__task *context)
{
    struct seq_file *to = context->meta->seq;
    struct task_struct *task = context->task;
    if (!task)
        return 0;
    if (!control.started) {
        control.started = bpf_ktime_get_ns();
        control.armed = true;
    }
    Thread *thread = control.scan == SCAN_START ? adopt(to, task) : find_thread(task);
    if (!thread)
        return 0;
    bool waits = thread->state != RAW_RUNNING;
    bool is_held = control.scan == SCAN_START && thread->tid == settings.held_pid;
    bool overdue = thread->owes_stack && thread->left_at <= control.overdue_before;
    if (control.scan == SCAN_START ? !settings.summary
                                   : waits && (control.scan == SCAN_OPEN || overdue))
        report_found(to, task, thread, waits && wants_stacks(thread) && !is_held);
    return 0;
}
