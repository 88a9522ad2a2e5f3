/* The parts of the kernel's files, locks and cgroups that name what a thread waits on. See
 * kernel.bpf.h. */
#pragma once

#include "record/bpf/kernel_net.bpf.h"

enum {
    S_IFMT = 0170000,
    S_IFSOCK = 0140000,
    S_IFREG = 0100000,
    S_IFBLK = 0060000,
    S_IFDIR = 0040000,
    S_IFCHR = 0020000,
    S_IFIFO = 0010000,
    PIPEFS_MAGIC = 0x50495045,
    AT_FDCWD = -100,
    F_SETLKW = 7,
    F_OFD_SETLKW = 38,
    FUTEX_WAIT = 0,
    FUTEX_LOCK_PI = 6,
    FUTEX_WAIT_BITSET = 9,
    FUTEX_WAIT_REQUEUE_PI = 11,
    FUTEX_LOCK_PI2 = 13,
    FUTEX_COMMAND_MASK = 0x7f,
    FUTEX_PRIVATE_FLAG = 0x80,
    PF_EXITING = 0x4,
    PF_IO_WORKER = 0x10,
    PF_USER_WORKER = 0x4000,
};

enum cgroup_subsys_id { io_cgrp_id };

#pragma clang attribute push(__attribute__((preserve_access_index)), apply_to = record)

struct list_head {
    struct list_head *next, *prev;
};
struct hlist_node {
    struct hlist_node *next;
};
struct hlist_head {
    struct hlist_node *first;
};
struct rb_node {
    struct rb_node *rb_left;
};
struct rb_root {
    struct rb_node *rb_node;
};
struct rb_root_cached {
    struct rb_root rb_root;
};
struct wait_queue_head {
    struct list_head head; /* its spinlock comes first */
};
struct qstr {
    __u64 hash_len;
    const unsigned char *name;
};
struct dentry {
    struct dentry *d_parent;
    struct qstr d_name;
};
struct vfsmount {
    struct dentry *mnt_root;
};
struct mount {
    struct mount *mnt_parent;
    struct dentry *mnt_mountpoint;
    struct vfsmount mnt;
};
struct path {
    struct vfsmount *mnt;
    struct dentry *dentry;
};
struct super_block {
    unsigned long s_magic;
};
struct inode {
    unsigned short i_mode;
    unsigned long i_ino;
    struct super_block *i_sb;
    struct file_lock_context *i_flctx;
};
struct file {
    struct path f_path;
    struct inode *f_inode;
    void *private_data;
};
struct fdtable {
    unsigned int max_fds;
    struct file **fd;
};
struct files_struct {
    struct fdtable *fdt;
};
struct fs_struct {
    struct path pwd;
};
struct address_space {
    struct rb_root_cached i_mmap;
};
struct page {
    struct address_space *mapping;
};
struct vm_area_struct___mapped {
    struct {
        struct rb_node rb;
    } shared;
    struct file *vm_file;
};
struct mm_struct___sites {
    unsigned long exec_vm, arg_start, arg_end;
};

struct file_lock_context {
    struct list_head flc_flock, flc_posix;
};
struct file_lock_core {
    struct list_head flc_list, flc_blocked_requests;
    int flc_pid;
};
struct file_lock___before_6_9 {
    struct list_head fl_list, fl_blocked_requests;
    unsigned int fl_pid;
};

struct socket_wq {
    struct wait_queue_head wait;
};
struct socket___sites {
    struct socket_wq wq;
};
struct sock___sites {
    struct pid *sk_peer_pid;
};
struct pipe_inode_info {
    struct wait_queue_head rd_wait, wr_wait;
};
struct eventfd_ctx {
    struct wait_queue_head wqh;
};
struct eventpoll {
    struct list_head rdllist;
};
struct epitem {
    struct list_head rdllink;
    struct {
        struct file *file;
    } ffd;
};

struct kernfs_node___sites {
    const char *name;
    struct kernfs_node *__parent;
};
struct kernfs_node___before_6_15 {
    struct kernfs_node *parent;
};
struct cfs_bandwidth {
    __u64 quota, throttled_time;
};
struct task_group {
    struct cgroup_subsys_state css;
    struct task_group *parent;
    struct cfs_bandwidth cfs_bandwidth;
};
struct css_set___sites {
    struct cgroup_subsys_state *subsys[1];
};
struct blkcg {
    struct cgroup_subsys_state css;
    struct hlist_head blkg_list;
};
struct blkcg_gq {
    struct hlist_node blkcg_node;
    struct request_queue *q;
    struct blkcg *blkcg;
    struct blkcg_gq *parent;
    void *pd[1];
};
struct throtl_data {
    struct request_queue *queue;
};
struct throtl_service_queue {
    struct list_head queued[2];
};
struct throtl_grp {
    struct throtl_data *td;
    struct throtl_service_queue service_queue;
};

struct cpumask {
    unsigned long bits[1];
};
struct sched_entity___sites {
    __u64 sum_exec_runtime;
};
struct task_struct___sites {
    struct files_struct *files;
    struct fs_struct *fs;
    struct task_group *sched_task_group;
    struct sched_entity___sites se;
    struct cpumask cpus_mask;
    int nr_cpus_allowed;
    unsigned long min_flt, maj_flt;
};

#pragma clang attribute pop

/* Where a member is, without reading it. */
#define ADDRESS_OF(member) ((void *)__builtin_preserve_access_index(&(member)))
#define CONTAINER_OF(pointer, type, member)                                                        \
    ((type *)((void *)(pointer)-bpf_core_field_offset(type, member)))

static __always_inline void *pointer_at(const void *address)
{
    void *pointer = NULL;
    read_kernel(&pointer, sizeof pointer, address);
    return pointer;
}

static __always_inline bool list_is_empty(const struct list_head *list)
{
    return BPF_CORE_READ(list, next) == list;
}

static __always_inline struct task_struct___sites *more_of(struct task_struct *task)
{
    return (void *)task;
}
