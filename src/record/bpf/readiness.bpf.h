/* Which of the descriptors that a thread polls has woken it. This needs no hook in the poll: the
 * wake-up is made with that file's wait queue locked, and epoll has by then listed it as ready. */
#pragma once

#include "record/bpf/objects.bpf.h"

typedef enum { FILE_QUIET, FILE_QUIET_CONNECTION, FILE_WAKING } Readiness;

typedef struct {
    __s32 descriptor;
    __s16 wanted, found;
} PollEntry;

static __always_inline void watch_epoll(Watch *watch, const __u64 *arguments)
{
    watch->descriptors[0] = arguments[0];
    watch->count = watch->is_epoll = 1;
}

/* The first few of a poll's descriptors. It runs in the task that polls. */
__noinline int watch_poll(__u32 slot)
{
    Inquiry *inquiry = inquiry_in(slot);
    if (!inquiry)
        return 0;
    PollEntry *entries = (void *)inquiry->record.facts.text;
    __u64 count = at_most((__u32)inquiry->arguments[1], MAX_WATCHED);
    if (bpf_probe_read_user(entries, count * sizeof *entries, (void *)inquiry->arguments[0]) != 0)
        return 0;
#pragma unroll
    for (int i = 0; i < MAX_WATCHED; i++)
        inquiry->watch.descriptors[i] = entries[i].descriptor;
    inquiry->watch.count = count;
    return 0;
}

/* The same for select, among the descriptors below 64. */
__noinline int watch_select(__u32 slot)
{
    Inquiry *inquiry = inquiry_in(slot);
    if (!inquiry)
        return 0;
    __u64 reading = 0, writing = 0;
    bpf_probe_read_user(&reading, sizeof reading, (void *)inquiry->arguments[1]);
    bpf_probe_read_user(&writing, sizeof writing, (void *)inquiry->arguments[2]);
    __u64 left = reading | writing;
#pragma nounroll
    for (int i = 0; i < MAX_WATCHED && left; i++, left &= left - 1) {
        /* The number of the lowest bit, as a count of the bits below it. */
        __u64 below = (left & -left) - 1;
        below -= below >> 1 & 0x5555555555555555;
        below = (below & 0x3333333333333333) + (below >> 2 & 0x3333333333333333);
        inquiry->watch.descriptors[i] =
            ((below + (below >> 4)) & 0x0f0f0f0f0f0f0f0f) * 0x0101010101010101 >> 56;
        inquiry->watch.count = i + 1;
    }
    return 0;
}

static __always_inline bool is_locked(const struct wait_queue_head *queue)
{
    __u32 spinlock = 0;
    read_kernel(&spinlock, sizeof spinlock, queue);
    return spinlock != 0;
}

static __always_inline bool is_eventfd(struct file *file)
{
    static const char name[] = "[eventfd]";
    return BPF_CORE_READ(file, f_path.dentry, d_name.hash_len) >> 32 == sizeof name - 1 &&
           pointer_at(BPF_CORE_READ(file, f_path.dentry, d_name.name)) == *(void *const *)name;
}

/* Gives a Readiness. */
__noinline int check_readiness(__u64 address)
{
    struct file *file = (void *)address;
    __u32 mode = BPF_CORE_READ(file, f_inode, i_mode) & S_IFMT;
    void *data = BPF_CORE_READ(file, private_data);
    if (mode == S_IFSOCK) {
        if (is_locked(ADDRESS_OF(((struct socket___sites *)data)->wq.wait)))
            return FILE_WAKING;
        struct sock_common *common = (void *)BPF_CORE_READ((struct socket *)data, sk);
        return BPF_CORE_READ(common, skc_dport) ? FILE_QUIET_CONNECTION : FILE_QUIET;
    }
    struct pipe_inode_info *pipe = data;
    if (mode == S_IFIFO)
        return is_locked(ADDRESS_OF(pipe->rd_wait)) || is_locked(ADDRESS_OF(pipe->wr_wait))
                   ? FILE_WAKING
                   : FILE_QUIET;
    return is_eventfd(file) && is_locked(ADDRESS_OF(((struct eventfd_ctx *)data)->wqh))
               ? FILE_WAKING
               : FILE_QUIET;
}

static __always_inline struct file *first_ready_in_epoll(struct file *epoll)
{
    struct eventpoll *set = BPF_CORE_READ(epoll, private_data);
    struct list_head *ready = ADDRESS_OF(set->rdllist);
    struct list_head *first = BPF_CORE_READ(ready, next);
    if (!first || first == ready)
        return NULL;
    struct epitem *item = CONTAINER_OF(first, struct epitem, rdllink);
    return BPF_CORE_READ(item, ffd.file);
}

/* Where the time ran out, a sole connection is named: it is what did not answer. */
__noinline __u32 name_ready_file(__u32 slot, __u32 timed_out)
{
    Inquiry *inquiry = inquiry_in(slot);
    if (!inquiry)
        return 0;
    struct task_struct *task = (void *)inquiry->task;
    const Watch *watch = &inquiry->watch;
    if (watch->is_epoll)
        return name_file(slot, (__u64)first_ready_in_epoll(file_of(task, watch->descriptors[0])),
                         0);
    inquiry->connections = 0;
#pragma nounroll
    for (int i = 0; i < MAX_WATCHED && i < watch->count; i++) {
        __u64 file = (__u64)file_of(task, watch->descriptors[i]);
        Readiness readiness = check_readiness(file);
        if (readiness == FILE_WAKING)
            return name_file(slot, file, 0);
        if (readiness == FILE_QUIET_CONNECTION) {
            inquiry->connections++;
            inquiry->connection = file;
        }
    }
    return timed_out && inquiry->connections == 1 ? name_file(slot, inquiry->connection, 0) : 0;
}
