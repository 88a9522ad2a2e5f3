/* Sends the Python frames of the current thread, ahead of the event whose stack they belong to. */
#pragma once

#include "record/bpf/python_processes.h"
#include "record/bpf/unwind.bpf.h"
#include "symbols/runtime/python_walk.h"

enum { DESCRIBED_CODE_BITS = 15, THREAD_STATE_BITS = 12 };

#pragma clang attribute push(__attribute__((preserve_access_index)), apply_to = record)
struct qstr___python {
    const unsigned char *name;
};
struct dentry___python {
    struct qstr___python d_name;
};
struct path___python {
    struct dentry___python *dentry;
};
struct file___python {
    struct path___python f_path;
};
struct mm_struct___python {
    unsigned long start_code, start_stack;
    struct file___python *exe_file;
};
struct thread_struct___python {
#ifdef __TARGET_ARCH_x86
    unsigned long fsbase;
#else
    struct {
        unsigned long tp_value;
    } uw;
#endif
};
struct task_struct___python {
    struct mm_struct___python *mm;
    struct thread_struct___python thread;
};
#pragma clang attribute pop

PythonProcesses python_processes = {};

/* Two caches in which a newer entry simply replaces an older, so that they need no lock. */
__u64 described_codes[1 << DESCRIBED_CODE_BITS] = {};
__u64 thread_states[1 << THREAD_STATE_BITS] = {};

struct {
    __uint(type, BPF_MAP_TYPE_PERCPU_ARRAY);
    __uint(max_entries, SLOT_COUNT);
    __uint(key_size, sizeof(__u32));
    __uint(value_size, sizeof(PythonWalk));
} python_walks SEC(".maps");

/* The pids of those that have just executed a Python. Each wakes the loader at once. */
struct {
    __uint(type, BPF_MAP_TYPE_RINGBUF);
    __uint(max_entries, PYTHON_EXEC_RING_BYTES);
} python_execs SEC(".maps");

static __always_inline __u64 thread_pointer_of(struct task_struct *task)
{
#ifdef __TARGET_ARCH_x86
    return BPF_CORE_READ((struct task_struct___python *)task, thread.fsbase);
#else
    return BPF_CORE_READ((struct task_struct___python *)task, thread.uw.tp_value);
#endif
}

static __always_inline void announce_python_exec(struct task_struct *task, __s32 pid)
{
    char name[8] = "";
    bpf_probe_read_kernel_str(name, sizeof name,
                              BPF_CORE_READ((struct task_struct___python *)task, mm, exe_file,
                                            f_path.dentry, d_name.name));
    if (name[0] == 'p' && name[1] == 'y' && name[2] == 't' && name[3] == 'h')
        bpf_ringbuf_output(&python_execs, &pid, sizeof pid, 0);
}

static __always_inline __u64 spread(__u64 value)
{
    return value * 0x9e3779b97f4a7c15ULL;
}

PYTHON_STEP bool python_read(UNUSED const PythonWalk *walk, void *to, __u64 size, __u64 from)
{
    return bpf_probe_read_user(to, size, (const void *)from) == 0;
}

PYTHON_STEP bool python_is_new_code(const PythonWalk *walk, const PythonFrame *frame)
{
    __u64 key = spread(spread(walk->process + frame->code) + frame->stamp);
    __u64 *place = &described_codes[key >> (64 - DESCRIBED_CODE_BITS)];
    bool is_new = *place != key;
    if (is_new)
        *place = key;
    return is_new;
}

/* These are global so that the verifier checks each once, and not once for each turn of a loop. */
__noinline int seek_python_thread(__u32 slot)
{
    PythonWalk *walk = bpf_map_lookup_elem(&python_walks, &slot);
    return walk && python_seek_thread(walk);
}

__noinline int take_python_step(__u32 slot)
{
    PythonWalk *walk = bpf_map_lookup_elem(&python_walks, &slot);
    return walk && python_step(walk);
}

static __always_inline bool begin_python_walk(PythonWalk *walk)
{
    struct task_struct *task = current_task();
    struct mm_struct___python *mm = BPF_CORE_READ((struct task_struct___python *)task, mm);
    __u64 key = python_process_key(BPF_CORE_READ(mm, start_code), BPF_CORE_READ(mm, start_stack));
    const PythonProcess *process = python_processes.buckets[python_bucket(key)];
    for (int i = 1; i < PYTHON_BUCKET_SIZE && process->key != key; i++)
        process++;
    if (process->key != key)
        return false;
    walk->layout = process->layout;
    walk->process = spread(key + (bpf_get_current_pid_tgid() >> 32));
    walk->thread_pointer = thread_pointer_of(task);
    python_begin(walk);
    return true;
}

__noinline int search_python_threads(__u32 slot)
{
    for (int i = 0; i < PYTHON_MAX_THREADS && seek_python_thread(slot); i++)
        continue;
    return 0;
}

/* False unless the current process is a known Python. */
__noinline int find_python_thread(__u32 slot)
{
    PythonWalk *walk = bpf_map_lookup_elem(&python_walks, &slot);
    if (!walk || !begin_python_walk(walk))
        return false;
    __u64 *known =
        &thread_states[spread(walk->process + walk->thread_pointer) >> (64 - THREAD_STATE_BITS)];
    if (*known && python_try_thread(walk, *known))
        return true;
    search_python_threads(slot);
    if (walk->frame)
        *known = walk->thread;
    return true;
}

__noinline int walk_python_frames(__u32 slot)
{
    for (int i = 0; i < PYTHON_MAX_FRAMES && take_python_step(slot); i++)
        continue;
    return 0;
}

/* Gives a hash of the frames; 0 unless the current process is a known Python. */
__noinline __u64 walk_python(__u32 slot)
{
    if (!python_processes.count || !find_python_thread(slot))
        return 0;
    walk_python_frames(slot);
    const PythonWalk *walk = bpf_map_lookup_elem(&python_walks, &slot);
    return walk ? walk->hash | 1 : 0;
}

/* Sends what was walked, for the event in `slot`. A thread that runs no Python has no frames. */
__noinline int send_python_walk(__u32 slot)
{
    Cpu *cpu = this_cpu();
    Scratch *room = scratch_of(slot);
    PythonWalk *walk = bpf_map_lookup_elem(&python_walks, &slot);
    if (!cpu || !room || !walk)
        return 0;
    _Static_assert(sizeof walk->header >= sizeof(RawEvent), "the record is sent from the walk");
    RawEvent *record = (RawEvent *)&walk->stack - 1;
    *record = room->stacked.event;
    record->kind = RAW_PYTHON_FRAMES;
    record->flags = 0;
    walk->stack.is_cut = walk->frame != 0;
    __u64 size = python_at_most(walk->stack.size, PYTHON_STACK_BYTES);
    return emit(cpu, record, sizeof *record + sizeof walk->stack + size);
}

static __always_inline void send_python_frames(__u32 slot)
{
    if (walk_python(slot))
        send_python_walk(slot);
}
