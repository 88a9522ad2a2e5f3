/* Block requests and KVM. */
#pragma once

#include "record/bpf/interrupts.bpf.h"
#include "record/bpf/threads.bpf.h"

enum { MAX_REQUESTS = 16384, OPERATION_OTHER = 0, OPERATION_READ, OPERATION_WRITE };

/* In a scoped recording, the requests in flight that recorded threads have made. */
struct {
    __uint(type, BPF_MAP_TYPE_LRU_HASH);
    __uint(max_entries, MAX_REQUESTS);
    __type(key, __u64);
    __type(value, __u8);
} requests SEC(".maps");

/* Starts an event of whatever is on the CPU. */
static __always_inline void begin_device_event(Cpu *cpu, RawEvent *event, RawKind kind)
{
    struct task_struct *task = current_task();
    __u64 now = bpf_ktime_get_ns();
    begin_event(event, kind, mention(cpu, task, thread_in_scope(task), now), now);
    event->flags = context_of(cpu);
}

static __always_inline bool is_doing_of_interest(Cpu *cpu)
{
    if (settings.scope == SCOPE_SYSTEM)
        return true;
    const Thread *thread = cpu->depth == 0 ? thread_in_scope(current_task()) : NULL;
    return thread && thread->distance != BYSTANDER;
}

static __always_inline __u32 device_of(struct request *request)
{
    struct request___before_5_17 *old = (void *)request;
    struct gendisk *disk = bpf_core_field_exists(old->rq_disk) ? BPF_CORE_READ(old, rq_disk)
                                                               : BPF_CORE_READ(request, q, disk);
    return disk ? BPF_CORE_READ(disk, major) << MINOR_BITS | BPF_CORE_READ(disk, first_minor) : 0;
}

static __always_inline void emit_request(Cpu *cpu, RawKind kind, struct request *request,
                                         __u32 bytes)
{
    RawEvent event;
    begin_device_event(cpu, &event, kind);
    __u32 operation = BPF_CORE_READ(request, cmd_flags) & REQ_OP_MASK;
    __s64 sector = BPF_CORE_READ(request, __sector);
    event.block.sector = sector < 0 ? 0 : sector; /* a flush has none */
    event.block.device = device_of(request);
    event.block.bytes = bytes;
    event.block.operation = operation == REQ_OP_READ    ? OPERATION_READ
                            : operation == REQ_OP_WRITE ? OPERATION_WRITE
                                                        : OPERATION_OTHER;
    emit(cpu, &event, sizeof event);
}

/* Until Linux 5.11 the queue came first. */
static __always_inline __u64 request_argument(const __u64 *arguments)
{
    const volatile __u64 *argument = arguments;
    if (!settings.request_is_second)
        return argument[0];
    __u64 second = argument[1];
    OPAQUE(second); /* the verifier wants each load at its own fixed offset */
    return second;
}

static __always_inline bool claim_request(Cpu *cpu, __u64 request)
{
    __u8 claimed = true;
    if (settings.scope == SCOPE_SYSTEM)
        return true;
    if (!is_doing_of_interest(cpu))
        return bpf_map_lookup_elem(&requests, &request) != NULL;
    bpf_map_update_elem(&requests, &request, &claimed, BPF_ANY);
    return true;
}

/* A request that is queued first may be issued by another thread. */
SEC("raw_tp")
int on_block_insert(__u64 *arguments)
{
    Cpu *cpu = this_cpu();
    if (cpu)
        claim_request(cpu, request_argument(arguments));
    return 0;
}

SEC("raw_tp")
int on_block_issue(__u64 *arguments)
{
    Cpu *cpu = this_cpu();
    struct request *request = (struct request *)request_argument(arguments);
    if (cpu && claim_request(cpu, (__u64)request))
        emit_request(cpu, RAW_BLOCK_ISSUE, request, BPF_CORE_READ(request, __data_len));
    return 0;
}

SEC("raw_tp")
int BPF_PROG(on_block_complete, struct request *request, UNUSED __u64 status, __u64 bytes)
{
    Cpu *cpu = this_cpu();
    if (!cpu)
        return 0;
    /* Whoever the rest of this interrupt wakes, the disk has woken. */
    Bracket *bracket = innermost(cpu);
    if (bracket) {
        bracket->origin = ORIGIN_DISK;
        bracket->source = device_of(request);
    }
    __u64 key = (__u64)request;
    if (settings.scope != SCOPE_SYSTEM && !bpf_map_lookup_elem(&requests, &key))
        return 0;
    emit_request(cpu, RAW_BLOCK_COMPLETE, request, bytes);
    if (settings.scope != SCOPE_SYSTEM && (__u32)bytes >= BPF_CORE_READ(request, __data_len))
        bpf_map_delete_elem(&requests, &key);
    return 0;
}

SEC("raw_tp")
int BPF_PROG(on_kvm_vcpu_wakeup, __u64 ns, __u64 waited)
{
    Cpu *cpu = this_cpu();
    if (!cpu || !is_doing_of_interest(cpu))
        return 0;
    RawEvent event;
    begin_device_event(cpu, &event, RAW_KVM_VCPU_WAKEUP);
    event.halt.halted_ns = ns;
    event.halt.polled = !(__u8)waited;
    emit(cpu, &event, sizeof event);
    return 0;
}

static __noinline int emit_guest_interrupt(RawKind kind, __s32 vcpu, __s32 vector)
{
    Cpu *cpu = this_cpu();
    if (!cpu || !is_doing_of_interest(cpu))
        return 0;
    RawEvent event;
    begin_device_event(cpu, &event, kind);
    event.interrupt.vcpu = vcpu;
    event.interrupt.vector = vector;
    emit(cpu, &event, sizeof event);
    return 0;
}

SEC("raw_tp")
int BPF_PROG(on_kvm_msi, __u64 address, __u64 data)
{
    bool logical = address >> 2 & 1;
    __s32 vcpu = (address >> 12 & 0xff) | (address >> 32 & 0xff00);
    return emit_guest_interrupt(RAW_KVM_INJECT, logical ? -1 : vcpu, data & 0xff);
}

SEC("raw_tp")
int BPF_PROG(on_kvm_line, UNUSED __u64 line, __u64 level)
{
    return (__u32)level ? emit_guest_interrupt(RAW_KVM_INJECT, -1, -1) : 0;
}

SEC("raw_tp")
int BPF_PROG(on_kvm_arm_line, __u64 vcpu, __u64 line, __u64 level)
{
    return (__u8)level ? emit_guest_interrupt(RAW_KVM_INJECT, vcpu & 0xffff, line & 0xffff) : 0;
}

SEC("raw_tp")
int BPF_PROG(on_kvm_accept, __u64 apic, UNUSED __u64 mode, UNUSED __u64 trigger, __u64 vector)
{
    return emit_guest_interrupt(RAW_KVM_ACCEPT_IRQ, apic & 0xffff, vector & 0xff);
}

SEC("raw_tp")
int BPF_PROG(on_kvm_ipi, __u64 command, __u64 destination)
{
    bool names_one = (command & (1 << 11 | 3 << 18)) == 0; /* not logical, and no shorthand */
    return emit_guest_interrupt(RAW_KVM_IPI, names_one ? (__s32)(destination & 0xffff) : -1,
                                command & 0xff);
}
