/* Marks requests, from the times and sizes of reads and writes alone.
 *
 * On a connection that a target accepted, the first read after a write begins a request, which
 * counts from when its data arrived. Every write until the next such read is part of its reply. On
 * a connection that a serving thread opened, a write and the next read are a call: an event loop
 * does not sleep through its calls, so nothing else would show what a request was waiting for. */
#pragma once

#include "record/bpf/interrupts.bpf.h"
#include "record/bpf/kernel_net.bpf.h"
#include "record/bpf/request_protocol.h"
#include "record/bpf/threads.bpf.h"

enum {
    /* After this much silence, data is no longer part of the request or the reply before it. It is
     * a message that needs no answer, a push, or the goodbye of a timed-out connection. */
    LONGEST_PAUSE = 1000000000,
    /* A client that pauses this long within a request is marked as waited for. */
    CLIENT_PAUSE = 500000,
    EAGAIN = 11,
};

/* By the address of the socket. One that has been idle for longest gives way, and is taken for a
 * new one at its next request. */
struct {
    __uint(type, BPF_MAP_TYPE_LRU_HASH);
    __uint(max_entries, RAW_MAX_CONNECTIONS);
    __type(key, __u64);
    __type(value, RawConnection);
} connections SEC(".maps");

/* How many it would hold if none gave way, and whether that has been too many. */
__s64 connections_wanted = 0;
bool connections_overflowed = false;

/* When data first came to the accepted sockets that no target has read yet. Those of other servers
 * stay here, where they cannot crowd out the targets'. */
struct {
    __uint(type, BPF_MAP_TYPE_LRU_HASH);
    __uint(max_entries, RAW_MAX_CONNECTIONS / 4);
    __type(key, __u64);
    __type(value, __u64);
} first_arrivals SEC(".maps");

/* The ids that the loader has been told of. */
struct {
    __uint(type, BPF_MAP_TYPE_LRU_HASH);
    __uint(max_entries, RAW_MAX_ENDPOINTS);
    __type(key, __u32);
    __type(value, __u8);
} endpoints SEC(".maps");

static __always_inline bool is_connection(struct sock *sk)
{
    __u16 family = sk->__sk_common.skc_family;
    if (sk->__sk_common.skc_state == TCP_LISTEN)
        return false;
    if (family == AF_UNIX)
        return sk->sk_type == SOCK_STREAM || sk->sk_type == SOCK_SEQPACKET;
    return (family == AF_INET || family == AF_INET6) && sk->sk_type == SOCK_STREAM;
}

/* An accepted TCP socket is a copy of its listener, with the backlog. An accepted Unix socket
 * shares its listener's address. */
static __always_inline bool was_accepted(struct sock *sk)
{
    if (sk->__sk_common.skc_family != AF_UNIX)
        return sk->sk_max_ack_backlog > 0;
    if (!DIRECT_LOADS && HAS_HELPER(skc_to_unix_sock)) {
        struct unix_sock *own = bpf_skc_to_unix_sock(sk);
        return own && own->addr && own->addr->refcnt.refs.counter > 1;
    }
    struct unix_address *address = BPF_CORE_READ((struct unix_sock *)sk, addr);
    return address && BPF_CORE_READ(address, refcnt.refs.counter) > 1;
}

/* The address at which the connection was accepted, at this end or the other. */
static __always_inline void read_listening_address(RawAddress *to, struct sock *sk, bool accepted)
{
    struct sock_common *common = &sk->__sk_common;
    to->family = common->skc_family;
    if (to->family == AF_UNIX) {
        struct unix_sock *end = (struct unix_sock *)sk;
        if (!accepted)
            end = (struct unix_sock *)BPF_CORE_READ(end, peer);
        struct unix_address *address = BPF_CORE_READ(end, addr);
        __u64 size = (__u64)BPF_CORE_READ(address, len) - sizeof to->family;
        OPAQUE(size);
        if (size <= RAW_ADDRESS_SIZE)
            bpf_probe_read_kernel(to->bytes, size,
                                  (void *)__builtin_preserve_access_index(&address->name) +
                                      sizeof to->family);
        return;
    }
    to->port = accepted ? common->skc_num : __builtin_bswap16(common->skc_dport);
    if (to->family == AF_INET)
        *(__u32 *)to->bytes = accepted ? common->skc_rcv_saddr : common->skc_daddr;
    else if (bpf_core_field_exists(common->skc_v6_daddr))
        bpf_probe_read_kernel(to->bytes, 16,
                              accepted ? &common->skc_v6_rcv_saddr : &common->skc_v6_daddr);
}

/* The id is a hash of the address; 0 for a socket that has none. */
static __noinline __u32 identify_endpoint(Cpu *cpu, struct sock *sk, bool accepted, __u64 now)
{
    RawEndpoint record;
    __builtin_memset(&record, 0, sizeof record);
    begin_event(&record.event, RAW_ENDPOINT, RAW_NO_TID, now);
    read_listening_address(&record.address, sk, accepted);
    const __u64 *words = (const __u64 *)&record.address;
    if (words[0] == AF_UNIX)
        return 0;
    __u64 hash = 0;
    for (__u32 i = 0; i < sizeof record.address / sizeof *words; i++)
        hash = (hash ^ hash >> 32 ^ words[i]) * 0x9e3779b97f4a7c15;
    record.id = hash >> 32 | 1;
    if (!bpf_map_lookup_elem(&endpoints, &record.id) && emit(cpu, &record.event, sizeof record))
        bpf_map_update_elem(&endpoints, &record.id, &(__u8){0}, BPF_ANY);
    return record.id;
}

static __noinline int emit_mark(Cpu *cpu, const RawEvent *event, const RawExchange *exchange)
{
    RawMark mark = {*event, *exchange};
    return emit(cpu, &mark.event, sizeof mark);
}

static __always_inline void emit_unanswered(Cpu *cpu, RawConnection *connection, __u64 now)
{
    RawEvent event;
    begin_event(&event, RAW_REPLY, RAW_NO_TID, now);
    connection->exchange.flags |=
        connection->exchange.phase == PHASE_IDLE ? RAW_SILENT : RAW_UNANSWERED;
    emit_mark(cpu, &event, &connection->exchange);
}

/* No tracepoint tells of a Unix socket's end, so its inode tells it from the last at its address.
 */
static __always_inline __u32 unix_inode(struct sock *sk)
{
    if (sk->__sk_common.skc_family != AF_UNIX)
        return 0;
    return ((struct file___of_socket *)sk->sk_socket->file)->f_inode->i_ino;
}

/* `stale` is what an earlier socket at this address left, or NULL. */
static __noinline RawConnection *add_connection(Cpu *cpu, struct sock *sk, bool accepted,
                                                RawConnection *stale)
{
    __u64 key = (__u64)sk, now = bpf_ktime_get_ns();
    RawConnection fresh;
    __builtin_memset(&fresh, 0, sizeof fresh);
    fresh.accepted = accepted;
    fresh.inode = unix_inode(sk);
    fresh.exchange.endpoint = identify_endpoint(cpu, sk, accepted, now);
    fresh.exchange.connection =
        cpu->connections++ * settings.cpu_count + bpf_get_smp_processor_id();
    const __u64 *arrival = stale ? NULL : bpf_map_lookup_elem(&first_arrivals, &key);
    if (arrival) {
        fresh.arrived_at = *arrival;
        bpf_map_delete_elem(&first_arrivals, &key);
    } else if (stale) {
        fresh.arrived_at = stale->arrived_at > stale->read_at ? stale->arrived_at : 0;
        if (stale->accepted && stale->exchange.phase != PHASE_WRITING)
            emit_unanswered(cpu, stale, now);
    }
    if (!stale)
        __sync_fetch_and_add(&connections_wanted, 1);
    if (connections_wanted > RAW_MAX_CONNECTIONS)
        connections_overflowed = true;
    bpf_map_update_elem(&connections, &key, &fresh, BPF_ANY);
    return bpf_map_lookup_elem(&connections, &key);
}

/* The memory of what was written, and is not yet acknowledged, or on a Unix socket read. */
static __always_inline int in_flight(struct sock *sk)
{
    return sk->__sk_common.skc_family == AF_UNIX ? sk->sk_wmem_alloc.refs.counter - 1
                                                 : sk->sk_wmem_queued;
}

/* `event` is the read: a RAW_CALL, which is sent only if it ends a wait for the client. */
static __always_inline int read_request(Cpu *cpu, RawConnection *connection, RawEvent *event)
{
    RawExchange *request = &connection->exchange;
    __u64 arrived = connection->arrived_at, last_read = connection->read_at;
    bool is_new_data = arrived > last_read && arrived <= event->time;
    connection->read_at = event->time;
    if (request->phase == PHASE_READING && is_new_data) {
        request->flags |= RAW_IN_PARTS;
        if (arrived - last_read > LONGEST_PAUSE) {
            emit_unanswered(cpu, connection, event->time);
            request->phase = PHASE_WRITING;
        } else if (arrived - last_read > CLIENT_PAUSE) {
            RawExchange pause = {last_read, arrived,      request->connection,
                                 0,         request->tid, RAW_NO_TID};
            emit_mark(cpu, event, &pause);
        }
    }
    if (request->phase == PHASE_READING) {
        request->bytes_in += event->bytes;
        return 0;
    }
    request->began = is_new_data ? arrived : event->time;
    request->taken = event->time;
    request->tid = event->tid;
    request->bytes_in = event->bytes;
    request->flags = request->phase == PHASE_IDLE              ? RAW_FIRST
                     : request->began < connection->written_at ? RAW_OVERLAPPED
                                                               : 0;
    request->phase = PHASE_READING;
    return 0;
}

/* Each piece of an answer is waited for from the write or the read before it. */
static __always_inline void read_answer(Cpu *cpu, RawConnection *connection, RawEvent *event)
{
    RawExchange *call = &connection->exchange;
    __u64 arrived = connection->arrived_at, last_read = connection->read_at;
    bool asked = call->phase == PHASE_WRITING;
    connection->read_at = event->time;
    call->phase = PHASE_READING;
    call->began = asked ? connection->written_at : last_read;
    if (arrived <= last_read || arrived > event->time ||
        (!asked && arrived - last_read < CLIENT_PAUSE))
        return;
    /* An answer from another CPU can overtake the end of the write. */
    call->began = call->began < arrived ? call->began : arrived;
    call->taken = arrived;
    emit_mark(cpu, event, call);
    call->tid = event->tid;
}

/* Nothing tells when the client made room, so this call has no length. */
static __noinline int emit_wait_for_room(Cpu *cpu, const RawConnection *connection,
                                         const RawEvent *write)
{
    RawEvent event = *write;
    event.kind = RAW_CALL;
    RawExchange wait = {connection->written_at,
                        connection->written_at,
                        connection->exchange.connection,
                        0,
                        event.tid,
                        RAW_NO_TID};
    return emit_mark(cpu, &event, &wait);
}

static __always_inline void write_reply(Cpu *cpu, RawConnection *connection, RawEvent *event,
                                        bool all_read, bool in_tracepoint)
{
    /* The read was not seen: it had begun before the recording, or it was a splice. */
    if (connection->arrived_at > connection->read_at && all_read &&
        connection->exchange.phase != PHASE_READING) {
        RawEvent read = *event;
        read.kind = RAW_CALL;
        read.bytes = 0;
        read_request(cpu, connection, &read);
        connection->exchange.taken = connection->exchange.began;
    }
    bool goes_on = connection->exchange.phase == PHASE_WRITING;
    __u64 pause = event->time - connection->written_at;
    if (connection->exchange.phase == PHASE_IDLE ||
        (goes_on && !connection->exchange.is_full && pause > LONGEST_PAUSE))
        return;
    if (goes_on && connection->exchange.is_full && pause > CLIENT_PAUSE)
        emit_wait_for_room(cpu, connection, event);
    if (!goes_on && has_just_come_due(&cpu->servers_timer, connection->exchange.taken, event->time))
        connection->exchange.flags |= RAW_AFTER_TIMER;
    connection->exchange.phase = PHASE_WRITING;
    connection->written_at = event->time;
    if (!in_tracepoint || !add_to_cpu_buffer(cpu, event, &connection->exchange))
        emit_mark(cpu, event, &connection->exchange);
    connection->exchange.flags |= RAW_CONTINUED;
}

/* The current task's tid if it is a target that serves, or is about to; else 0. */
static __always_inline __s32 find_server(Cpu *cpu, bool accepted)
{
    /* A kernel may have left out the switch that brought it in. */
    if (cpu->server && cpu->current == bpf_get_current_task())
        return cpu->server;
    if (!accepted)
        return 0;
    struct task_struct *task = current_task();
    Thread *thread = thread_in_scope(task);
    return thread && thread->distance == TARGET ? mention(cpu, task, thread, bpf_ktime_get_ns())
                                                : 0;
}

static __always_inline void note_server(Cpu *cpu, __s32 tid)
{
    Thread *thread = cpu->server == tid ? NULL : find_thread(current_task());
    if (thread) {
        thread->serves = true;
        cpu->server = tid;
        cpu->servers_timer = thread->timer;
    }
}

/* Several programs see the writes of older kernels, and they may preempt each other. */
typedef enum { READ, WRITE, WRITE_IN_FUNCTION } Transfer;

/* The current thread has read or written; `bytes` is what the system call will return. */
static __always_inline int transfer(struct sock *sk, int bytes, Transfer kind)
{
    bool is_write = kind != READ;
    Cpu *cpu = sk && bytes != -EAGAIN && is_connection(sk) ? this_cpu() : NULL;
    if (!cpu)
        return 0;
    bool accepted = was_accepted(sk);
    __s32 tid = accepted || bytes > 0 ? find_server(cpu, accepted) : 0;
    if (!tid)
        return 0;
    if (!accepted && !control.has_called)
        control.has_called = true;
    __u64 key = (__u64)sk;
    RawConnection *connection = bpf_map_lookup_elem(&connections, &key);
    if (!connection || connection->inode != unix_inode(sk))
        connection = add_connection(cpu, sk, accepted, connection);
    __u64 now = now_before_loads();
    /* A pair of Unix sockets has no endpoint, and carries neither requests nor calls. */
    if (!connection || !connection->exchange.endpoint || bytes <= 0)
        return 0;
    note_server(cpu, tid);
    RawEvent event;
    begin_event(&event, is_write ? RAW_REPLY : RAW_CALL, tid, now);
    event.flags = RAW_TASK;
    event.bytes = bytes;
    if (connection->accepted && is_write) {
        write_reply(cpu, connection, &event, sk->sk_receive_queue.qlen == 0, kind == WRITE);
        connection->exchange.is_full = (__u32)in_flight(sk) > (__u32)sk->sk_sndbuf / 3 * 2;
    } else if (connection->accepted) {
        /* This shows pipelining where the network is slower than the server. */
        bool is_early = connection->exchange.phase == PHASE_WRITING && in_flight(sk) > 0;
        read_request(cpu, connection, &event);
        connection->exchange.flags |= is_early ? RAW_OVERLAPPED : 0;
    } else if (is_write) {
        connection->exchange.phase = PHASE_WRITING;
        connection->written_at = now;
        connection->exchange.tid = event.tid;
    } else {
        read_answer(cpu, connection, &event);
    }
    return 0;
}

static __always_inline int received(struct sock *sk, int bytes, int flags)
{
    return flags & (MSG_PEEK | MSG_ERRQUEUE) ? 0 : transfer(sk, bytes, READ);
}

static __always_inline __s32 local_sender(Cpu *cpu, struct sock *sk)
{
    struct task_struct *task = current_task();
    const Bracket *bracket = innermost(cpu);
    bool is_own = bracket ? is_receiving(bracket) && cpu->sender == (__u64)task
                          : sk->__sk_common.skc_family == AF_UNIX;
    return is_own ? visible_tid(task) : RAW_NO_TID;
}

static __always_inline int data_arrived(struct sock *sk)
{
    Cpu *cpu = this_cpu();
    if (!cpu || !is_connection(sk))
        return 0;
    bool accepted = was_accepted(sk);
    if (!accepted && !control.has_called)
        return 0;
    __u64 key = (__u64)sk;
    RawConnection *connection = bpf_map_lookup_elem(&connections, &key);
    if (!connection && !accepted)
        return 0;
    __u64 *first = connection ? NULL : bpf_map_lookup_elem(&first_arrivals, &key);
    __u64 now = now_before_loads();
    /* TCP merges what it queues. A Unix socket does not, but what is noted of it may be stale. */
    bool is_first = sk->__sk_common.skc_family == AF_UNIX ? sk->sk_receive_queue.qlen == 1
                    : connection ? connection->arrived_at <= connection->read_at
                                 : !first;
    if (!is_first)
        return 0;
    /* Another CPU may have read the data already. With the clock read first, either the queue is
     * found empty or that read gets the later time. */
    barrier();
    if (sk->sk_receive_queue.qlen == 0)
        return 0;
    if (first) {
        *first = now;
    } else if (!connection) {
        bpf_map_update_elem(&first_arrivals, &key, &now, BPF_ANY);
    } else {
        connection->exchange.responder = accepted ? RAW_NO_TID : local_sender(cpu, sk);
        connection->arrived_at = now;
    }
    return 0;
}

SEC("tp_btf/tcp_destroy_sock")
int BPF_PROG(on_tcp_destroy, struct sock *sk)
{
    Cpu *cpu = this_cpu();
    __u64 key = (__u64)sk;
    if (!cpu)
        return 0;
    RawConnection *connection = bpf_map_lookup_elem(&connections, &key);
    if (connection && connection->accepted && connection->exchange.phase != PHASE_WRITING)
        emit_unanswered(cpu, connection, bpf_ktime_get_ns());
    if (connection) {
        bpf_map_delete_elem(&connections, &key);
        __sync_fetch_and_add(&connections_wanted, -1);
    } else if (bpf_map_lookup_elem(&first_arrivals, &key)) {
        bpf_map_delete_elem(&first_arrivals, &key);
    }
    return 0;
}

SEC("tp_btf/sk_data_ready")
int BPF_PROG(on_data_ready, struct sock *sk)
{
    return data_arrived(sk);
}

SEC("tp_btf/sock_recv_length")
int BPF_PROG(on_receive, struct sock *sk, int bytes, int flags)
{
    return received(sk, bytes, flags);
}

SEC("tp_btf/sock_send_length")
int BPF_PROG(on_send, struct sock *sk, int bytes)
{
    return transfer(sk, bytes, WRITE);
}

/* Those three tracepoints came in Linux 6.3. Before that, the functions that they are in serve. */

SEC("fentry/sock_def_readable")
int BPF_PROG(on_sock_def_readable, struct sock *sk)
{
    return data_arrived(sk);
}

/* `context` holds the function's arguments, and then its result. */
#define ON_RETURN(function, call)                                                                  \
    SEC("fexit/" #function)                                                                        \
    int on_##function(const __u64 *context)                                                        \
    {                                                                                              \
        struct sock *sk = ((struct socket *)context[0])->sk;                                       \
        return call;                                                                               \
    }

ON_RETURN(inet_recvmsg, received(sk, (int)context[4], (int)context[3]))
ON_RETURN(inet6_recvmsg, received(sk, (int)context[4], (int)context[3]))
ON_RETURN(unix_stream_recvmsg, received(sk, (int)context[4], (int)context[3]))
ON_RETURN(inet_sendmsg, transfer(sk, (int)context[3], WRITE_IN_FUNCTION))
ON_RETURN(inet6_sendmsg, transfer(sk, (int)context[3], WRITE_IN_FUNCTION))
ON_RETURN(unix_stream_sendmsg, transfer(sk, (int)context[3], WRITE_IN_FUNCTION))
ON_RETURN(inet_sendpage, transfer(sk, (int)context[5], WRITE_IN_FUNCTION))
ON_RETURN(unix_stream_sendpage, transfer(sk, (int)context[5], WRITE_IN_FUNCTION))
