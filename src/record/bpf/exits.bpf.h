/* A vCPU's entries into its guest and exits from it: a bare event each, with no stack. */
#pragma once

#include "record/bpf/devices.bpf.h"

/* kvm_exit works out the reason only as it fills in its record, so a raw tracepoint would miss it.
 */
static __always_inline __s32 exit_field(const void *record, RawExitField field, __s32 otherwise)
{
    __s32 value = otherwise;
    if (settings.exit_offsets[field])
        bpf_probe_read_kernel(&value, sizeof value, record + settings.exit_offsets[field]);
    return value;
}

SEC("tracepoint")
int on_kvm_exit(void *record)
{
    Cpu *cpu = this_cpu();
    if (cpu && is_doing_of_interest(cpu)) {
        RawEvent event;
        begin_device_event(cpu, &event, RAW_KVM_EXIT);
        event.exit.vcpu = exit_field(record, EXIT_FIELD_VCPU, -1);
        event.exit.reason = exit_field(record, EXIT_FIELD_REASON, 0);
        event.exit.family = exit_field(record, EXIT_FIELD_FAMILY, 0);
        emit(cpu, &event, sizeof event);
    }
    return 1; /* 0 would hide the event from a perf that runs at the same time */
}

SEC("raw_tp")
int BPF_PROG(on_kvm_entry)
{
    return emit_guest_interrupt(RAW_KVM_ENTRY, -1, -1);
}
