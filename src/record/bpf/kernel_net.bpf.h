/* The parts of the kernel's sockets that the programs read. See kernel.bpf.h. */
#pragma once

#include "record/bpf/kernel.bpf.h"

enum {
    AF_UNIX = 1,
    AF_INET = 2,
    AF_INET6 = 10,
    SOCK_STREAM = 1,
    SOCK_SEQPACKET = 5,
    TCP_LISTEN = 10, /* the state of a listening Unix socket too */
    MSG_PEEK = 0x2,
    MSG_ERRQUEUE = 0x2000,
};

#pragma clang attribute push(__attribute__((preserve_access_index)), apply_to = record)

struct in6_addr {
    __u8 unused[16];
};
struct sock_common {
    __u32 skc_daddr, skc_rcv_saddr;
    __u16 skc_dport; /* big-endian */
    __u16 skc_num;
    unsigned short skc_family;
    unsigned char skc_state;
    struct in6_addr skc_v6_daddr, skc_v6_rcv_saddr;
};
struct sk_buff_head {
    __u32 qlen;
};
typedef struct {
    int counter;
} atomic_t;
struct refcount_struct {
    atomic_t refs;
};
struct sock {
    struct sock_common __sk_common;
    struct sk_buff_head sk_receive_queue;
    __u16 sk_type, sk_protocol;
    __u32 sk_max_ack_backlog;
    int sk_wmem_queued, sk_sndbuf;
    struct refcount_struct sk_wmem_alloc;
    struct socket *sk_socket;
};
struct inode___of_socket {
    unsigned long i_ino;
};
struct file___of_socket {
    struct inode___of_socket *f_inode;
};
struct socket {
    struct file *file;
    struct sock *sk;
};
struct sockaddr_un {
    char sun_path[108];
};
struct unix_address {
    struct refcount_struct refcnt;
    int len; /* of `name`, with its family */
    struct sockaddr_un name[1];
};
struct unix_sock {
    struct unix_address *addr;
    struct sock *peer;
};

#pragma clang attribute pop
