/* Names files, sockets, futexes and cgroups for the loader.
 *
 * An object is known by a hash of all that its name depends on, never by a descriptor or an
 * address alone, so one that is reused does not take an old name. A table of the latest hashes
 * tells whether the loader has had its description.
 *
 * The functions that are not static are verified once, however often they are called. Before Linux
 * 5.12 they can take only numbers, so they find their Inquiry by its slot. */
#pragma once

#include "record/bpf/kernel_files.bpf.h"
#include "record/bpf/stacks.bpf.h"

enum { CALL_ARGUMENTS = 6, MAX_LOCKS_SEARCHED = 16 };

/* What is needed while one site is found: too much for the stack. */
typedef struct {
    __u64 task;
    __u64 registers_at;
    __u64 registers[RAW_REGISTER_WORDS + 2];
    __u64 arguments[CALL_ARGUMENTS];
    Watch watch;
    Fault fault;
    __u64 hash; /* of the object in `record`, while that is still to be sent; else 0 */
    /* Loops keep their state here, where the verifier does not follow each value. */
    __u64 connection, connections;
    __u64 dentry, mount;
    RawObject record;
} Inquiry;

struct {
    __uint(type, BPF_MAP_TYPE_PERCPU_ARRAY);
    __uint(max_entries, SLOT_COUNT);
    __type(key, __u32);
    __type(value, Inquiry);
} inquiries SEC(".maps");

struct {
    __uint(type, BPF_MAP_TYPE_ARRAY);
    __uint(max_entries, RAW_OBJECT_SLOTS);
    __type(key, __u32);
    __type(value, __u64);
} described SEC(".maps");

static __always_inline Inquiry *inquiry_in(__u32 slot)
{
    return bpf_map_lookup_elem(&inquiries, &slot);
}

static __always_inline __u64 stir(__u64 hash, __u64 word)
{
    hash = (hash ^ word) * 0x9e3779b97f4a7c15U;
    return hash ^ hash >> 32;
}

static __always_inline __u32 object_id(__u64 hash)
{
    return (__u32)hash | 1U << 31;
}

static __always_inline __u64 *described_in(__u64 hash)
{
    __u32 slot = hash % RAW_OBJECT_SLOTS;
    return bpf_map_lookup_elem(&described, &slot);
}

/* The facts to fill in, or NULL if the loader has them. A scan's records overtake the others. */
static __always_inline RawObjectFacts *begin_object(Inquiry *inquiry, __u32 slot, __u64 hash,
                                                    RawObjectType type)
{
    const __u64 *known = described_in(hash);
    if (!known || (*known == hash && slot != SLOT_SCAN))
        return NULL;
    RawObjectFacts *facts = &inquiry->record.facts;
    inquiry->hash = hash;
    facts->type = type;
    facts->pid = facts->text_size = facts->cut = 0;
    return facts;
}

static __always_inline bool add_part(RawObjectFacts *facts, const void *name)
{
    __u64 at = facts->text_size;
    OPAQUE(at);
    if (at > RAW_PATH_LIMIT)
        return false;
    long size = bpf_probe_read_kernel_str(facts->text + at, RAW_NAME_SIZE, name);
    if (size <= 0)
        return false;
    facts->text_size = at + size;
    return true;
}

/* Goes one step towards the root; false when there is none to go. */
__noinline int climb_path(__u32 slot)
{
    Inquiry *inquiry = inquiry_in(slot);
    if (!inquiry)
        return false;
    struct dentry *dentry = (void *)inquiry->dentry;
    struct mount *mount = (void *)inquiry->mount;
    struct dentry *parent = BPF_CORE_READ(dentry, d_parent);
    if (dentry == BPF_CORE_READ(mount, mnt.mnt_root)) {
        inquiry->dentry = (__u64)BPF_CORE_READ(mount, mnt_mountpoint);
        inquiry->mount = (__u64)BPF_CORE_READ(mount, mnt_parent);
        inquiry->record.facts.cut = inquiry->mount != (__u64)mount;
        return inquiry->record.facts.cut;
    }
    inquiry->dentry = (__u64)parent;
    if (!add_part(&inquiry->record.facts, BPF_CORE_READ(dentry, d_name.name)))
        return false;
    inquiry->record.facts.cut = parent != dentry; /* a memfd, say, is in no directory */
    return inquiry->record.facts.cut;
}

static __always_inline void add_path(Inquiry *inquiry, __u32 slot, const struct path *path)
{
    inquiry->dentry = (__u64)BPF_CORE_READ(path, dentry);
    struct vfsmount *mount = BPF_CORE_READ(path, mnt);
    inquiry->mount = (__u64)CONTAINER_OF(mount, struct mount, mnt);
#pragma nounroll
    for (int i = 0; i < RAW_PATH_PARTS && climb_path(slot); i++)
        continue;
}

/* A rename changes the name's hash, or the parent. */
static __always_inline __u64 hash_path(const struct path *path)
{
    struct dentry *dentry = BPF_CORE_READ(path, dentry);
    __u64 hash = stir((__u64)dentry, BPF_CORE_READ(dentry, d_name.hash_len));
    return stir(hash, (__u64)BPF_CORE_READ(dentry, d_parent));
}

static __always_inline struct file *file_of(struct task_struct *task, __u32 descriptor)
{
    struct fdtable *table = BPF_CORE_READ(more_of(task), files, fdt);
    if (descriptor >= BPF_CORE_READ(table, max_fds))
        return NULL;
    return pointer_at(BPF_CORE_READ(table, fd) + descriptor);
}

static __always_inline struct sock *sock_of(struct file *file)
{
    struct socket *socket = BPF_CORE_READ(file, private_data);
    return BPF_CORE_READ(socket, sk);
}

/* The listener's address is on the accepted socket, which is the client's peer. */
static __always_inline void add_unix_address(RawObjectFacts *facts, struct sock *sock)
{
    struct unix_sock *own = (void *)sock;
    struct unix_sock *peer = (void *)BPF_CORE_READ(own, peer);
    struct unix_address *address = BPF_CORE_READ(peer, addr);
    facts->accepted = !address;
    if (!address)
        address = BPF_CORE_READ(own, addr);
    __s32 length = BPF_CORE_READ(address, len) - (__s32)sizeof(short);
    __u64 size = at_most(length > 0 ? length : 0, sizeof(struct sockaddr_un));
    bpf_probe_read_kernel(facts->text, size, ADDRESS_OF(address->name) + sizeof(short));
    facts->text_size = size;
    if (!facts->listening)
        facts->pid = visible_number(BPF_CORE_READ((struct sock___sites *)sock, sk_peer_pid));
}

static __always_inline void describe_socket(RawObjectFacts *facts, struct sock *sock)
{
    struct sock_common *common = (void *)sock;
    facts->family = BPF_CORE_READ(common, skc_family);
    facts->listening = BPF_CORE_READ(common, skc_state) == TCP_LISTEN;
    /* It is copied from the listener. */
    facts->accepted = BPF_CORE_READ(sock, sk_max_ack_backlog) != 0;
    facts->local_port = BPF_CORE_READ(common, skc_num);
    facts->remote_port = __builtin_bswap16(BPF_CORE_READ(common, skc_dport));
    if (facts->family == AF_INET) {
        bpf_core_read(facts->local, sizeof(__u32), &common->skc_rcv_saddr);
        bpf_core_read(facts->remote, sizeof(__u32), &common->skc_daddr);
    } else if (facts->family == AF_INET6 && bpf_core_field_exists(common->skc_v6_daddr)) {
        bpf_core_read(facts->local, sizeof facts->local, &common->skc_v6_rcv_saddr);
        bpf_core_read(facts->remote, sizeof facts->remote, &common->skc_v6_daddr);
    } else if (facts->family == AF_UNIX && bpf_core_type_exists(struct unix_sock)) {
        add_unix_address(facts, sock);
    }
}

static __always_inline __u32 name_socket(Inquiry *inquiry, __u32 slot, struct file *file,
                                         __u64 inode_number)
{
    struct sock_common *common = (void *)sock_of(file);
    __u64 far_end =
        (__u64)BPF_CORE_READ(common, skc_daddr) << 16 | BPF_CORE_READ(common, skc_dport);
    /* The state shows that a Unix socket has been connected, or that one has begun to listen. */
    __u64 state = BPF_CORE_READ(common, skc_state);
    __u64 hash = stir(stir((__u64)common, inode_number), far_end << 8 | state);
    RawObjectFacts *facts = begin_object(inquiry, slot, hash, OBJECT_SOCKET);
    if (facts) {
        facts->number = inode_number;
        describe_socket(facts, (struct sock *)common);
    }
    return object_id(hash);
}

static __always_inline RawObjectType type_of_file(struct file *file, struct inode *inode,
                                                  __u32 mode)
{
    if (mode == S_IFIFO)
        return BPF_CORE_READ(inode, i_sb, s_magic) == PIPEFS_MAGIC ? OBJECT_PIPE : OBJECT_FIFO;
    if (mode == S_IFCHR || mode == S_IFBLK)
        return OBJECT_DEVICE;
    struct dentry *dentry = BPF_CORE_READ(file, f_path.dentry);
    return mode != S_IFDIR && BPF_CORE_READ(dentry, d_parent) == dentry ? OBJECT_ANONYMOUS
                                                                        : OBJECT_FILE;
}

/* `holder` is 0 unless it is the file's lock that is waited for; -1 if nobody is known to hold it.
 */
__noinline __u32 name_file(__u32 slot, __u64 address, __s32 holder)
{
    Inquiry *inquiry = inquiry_in(slot);
    struct file *file = (void *)address;
    if (!inquiry || !file)
        return 0;
    struct inode *inode = BPF_CORE_READ(file, f_inode);
    __u32 mode = BPF_CORE_READ(inode, i_mode) & S_IFMT;
    __u64 number = BPF_CORE_READ(inode, i_ino);
    if (mode == S_IFSOCK)
        return name_socket(inquiry, slot, file, number);
    __u64 hash = stir(stir(hash_path(ADDRESS_OF(file->f_path)), number), holder);
    RawObjectFacts *facts = begin_object(inquiry, slot, hash, OBJECT_LOCKED_FILE);
    if (facts) {
        facts->number = number;
        facts->pid = holder;
        if (!holder)
            facts->type = type_of_file(file, inode, mode);
        add_path(inquiry, slot, ADDRESS_OF(file->f_path));
    }
    return object_id(hash);
}

/* A path in the current task's memory, which counts from `directory` unless it is absolute. */
__noinline __u32 name_user_path(__u32 slot, __s32 directory, __u64 address)
{
    Inquiry *inquiry = inquiry_in(slot);
    if (!inquiry)
        return 0;
    char *text = inquiry->record.facts.text;
    __builtin_memset(text, 0, RAW_NAME_SIZE);
    long size = bpf_probe_read_user_str(text, RAW_NAME_SIZE, (void *)address);
    if (size <= 0)
        return 0;
    struct task_struct *task = (void *)inquiry->task;
    struct fs_struct *own = BPF_CORE_READ(more_of(task), fs);
    struct file *opened = file_of(task, directory);
    const struct path *base =
        directory == AT_FDCWD ? ADDRESS_OF(own->pwd) : ADDRESS_OF(opened->f_path);
    bool relative = text[0] != '/';
    __u64 hash = relative ? hash_path(base) : 0;
#pragma nounroll
    for (int i = 0; i < RAW_NAME_SIZE / WORD; i++)
        hash = stir(hash, ((const __u64 *)text)[i]);
    RawObjectFacts *facts = begin_object(inquiry, slot, hash, OBJECT_FILE);
    if (facts) {
        facts->text_size = size;
        if (relative)
            add_path(inquiry, slot, base);
    }
    return object_id(hash);
}

/* Of the locks in a file's list, the holder of one that others are queued behind; else -1. */
__noinline __s32 find_lock_holder(__u64 address)
{
    struct list_head *list = (void *)address;
    struct list_head *link = BPF_CORE_READ(list, next);
    /* The kernel keeps only the pid of the initial namespace there. */
#pragma nounroll
    for (int i = 0; i < MAX_LOCKS_SEARCHED && link && link != list && !settings.pid_namespace;
         i++) {
        if (bpf_core_type_exists(struct file_lock_core)) {
            struct file_lock_core *lock = CONTAINER_OF(link, struct file_lock_core, flc_list);
            if (!list_is_empty(ADDRESS_OF(lock->flc_blocked_requests)))
                return BPF_CORE_READ(lock, flc_pid) ?: -1;
        } else {
            struct file_lock___before_6_9 *lock =
                CONTAINER_OF(link, struct file_lock___before_6_9, fl_list);
            if (!list_is_empty(ADDRESS_OF(lock->fl_blocked_requests)))
                return BPF_CORE_READ(lock, fl_pid) ?: -1;
        }
        link = BPF_CORE_READ(link, next);
    }
    return -1;
}

/* What is at an address changes with an exec, and when a library is loaded or unloaded. */
static __always_inline __u32 name_futex(Inquiry *inquiry, __u32 slot, __u64 address, bool shared)
{
    struct task_struct *task = (void *)inquiry->task;
    struct mm_struct___sites *memory = (void *)BPF_CORE_READ(task, mm);
    __u64 process = (__u64)BPF_CORE_READ(task, tgid) << 32 | (__u32)BPF_CORE_READ(memory, exec_vm);
    __u64 hash = stir(stir((__u64)memory, process), address);
    RawObjectFacts *facts =
        begin_object(inquiry, slot, hash, shared ? OBJECT_SHARED_FUTEX : OBJECT_FUTEX);
    if (facts) {
        facts->number = address;
        facts->pid = visible_tgid(task);
    }
    return object_id(hash);
}

/* This works for both versions of cgroups. */
__noinline __u32 name_cgroup(__u32 slot, __u64 address)
{
    Inquiry *inquiry = inquiry_in(slot);
    struct kernfs_node *node = BPF_CORE_READ((struct cgroup_subsys_state *)address, cgroup, kn);
    if (!inquiry || !node)
        return 0;
    __u64 hash = stir((__u64)node, BPF_CORE_READ(node, id));
    RawObjectFacts *facts = begin_object(inquiry, slot, hash, OBJECT_CGROUP);
#pragma nounroll
    for (int i = 0; facts && i < MAX_ANCESTORS; i++) {
        struct kernfs_node___sites *named = (void *)node;
        node = bpf_core_field_exists(named->__parent)
                   ? BPF_CORE_READ(named, __parent)
                   : BPF_CORE_READ((struct kernfs_node___before_6_15 *)node, parent);
        facts->cut = node != NULL;
        if (!node || !add_part(facts, BPF_CORE_READ(named, name)))
            break;
    }
    return object_id(hash);
}

/* Readies the description that the last name needs, and gives its size; 0 if none is needed. */
static __always_inline __u64 finish_object(Inquiry *inquiry, __u64 time)
{
    if (!inquiry->hash)
        return 0;
    RawObject *record = &inquiry->record;
    begin_event(&record->event, RAW_OBJECT, RAW_NO_TID, time);
    record->event.site.object = object_id(inquiry->hash);
    return at_most(raw_object_size(record), sizeof *record);
}

static __always_inline void note_described(Inquiry *inquiry)
{
    __u64 *known = described_in(inquiry->hash);
    if (known)
        *known = inquiry->hash;
}

__noinline int send_object(__u64 time)
{
    Cpu *cpu = this_cpu();
    Inquiry *inquiry = inquiry_in(SLOT_INTERRUPTS_OFF);
    if (!cpu || !inquiry)
        return 0;
    __u64 size = finish_object(inquiry, time);
    if (size && emit(cpu, &inquiry->record.event, size))
        note_described(inquiry);
    return 0;
}
