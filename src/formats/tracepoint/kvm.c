/* KVM's tracepoints, on x86 and arm64. */
#include "formats/tracepoint/decoder.h"

#include "base/intern.h"

enum { UNKNOWN = -1, VECTOR_MASK = 0xff, APIC_LOGICAL = 1 << 11 };

static int32_t number_if_given(const Record *record, int field)
{
    return record_has(record, field) ? (int32_t)record_number(record, field) : UNKNOWN;
}

static bool set_target(Event *event, int64_t vcpu, int64_t vector)
{
    event->kvm.vcpu = (int32_t)vcpu;
    event->kvm.vector = (int32_t)vector;
    return true;
}

static bool decode_vcpu_and_vector(const Record *record, Event *event)
{
    enum { VCPU, VECTOR };
    return set_target(event, number_if_given(record, VCPU), number_if_given(record, VECTOR));
}

static const char *reason_name(const Record *record, int table, uint32_t number)
{
    const char *name = record_value_name(record, table, number);
    return name ? name : intern_printf("0x%x", number);
}

enum { EXIT_VCPU, EXIT_REASON, EXIT_ISA, EXIT_TYPE, EXIT_OLD_TYPE, EXIT_CLASS, EXIT_OLD_CLASS };

static const char *x86_reason(const Record *record)
{
    enum { INTEL_NAMES, AMD_NAMES };
    enum { ISA_AMD = 2, INTEL_BASIC_REASON = 0xffff };
    uint32_t reason = record_number(record, EXIT_REASON);
    if (record_number(record, EXIT_ISA) == ISA_AMD)
        return reason_name(record, AMD_NAMES, reason);
    return reason_name(record, INTEL_NAMES, reason & INTEL_BASIC_REASON);
}

/* The exception's class means something only for a trap. */
static const char *arm_reason(const Record *record)
{
    enum { TYPE_NAMES, CLASS_NAMES };
    uint32_t type = record_number(record, EXIT_TYPE) | record_number(record, EXIT_OLD_TYPE);
    uint32_t class = record_number(record, EXIT_CLASS) | record_number(record, EXIT_OLD_CLASS);
    const char *name = reason_name(record, TYPE_NAMES, type);
    return strcmp(name, "TRAP") == 0 ? reason_name(record, CLASS_NAMES, class) : name;
}

static bool decode_exit(const Record *record, Event *event)
{
    if (record_has(record, EXIT_CLASS) || record_has(record, EXIT_OLD_CLASS))
        event->kvm.reason = arm_reason(record);
    else if (record_has(record, EXIT_REASON))
        event->kvm.reason = x86_reason(record);
    else
        event->kvm.reason = intern_string("unknown");
    return set_target(event, number_if_given(record, EXIT_VCPU), UNKNOWN);
}

static bool decode_wakeup(const Record *record, Event *event)
{
    enum { NS, WAITED };
    int64_t ns = record_number(record, NS);
    event->kvm.halted_ns = CLAMP(ns, 0, MAX_TIME);
    event->kvm.polled = !record_number(record, WAITED);
    return set_target(event, UNKNOWN, UNKNOWN);
}

/* A logical destination is a mask or a cluster, which names no one vCPU. */
static bool decode_msi(const Record *record, Event *event)
{
    enum { ADDRESS, DATA };
    enum { MSI_LOGICAL = 1 << 2 };
    uint64_t address = record_number(record, ADDRESS);
    int64_t destination = (int64_t)((address >> 12 & 0xff) | (address >> 32 & 0xffffff00));
    return set_target(event, address & MSI_LOGICAL ? UNKNOWN : destination,
                      record_number(record, DATA) & VECTOR_MASK);
}

static bool decode_ioapic(const Record *record, Event *event)
{
    uint64_t entry = record_number(record, 0);
    return set_target(event, entry & APIC_LOGICAL ? UNKNOWN : (int64_t)(entry >> 56),
                      (int64_t)(entry & VECTOR_MASK));
}

/* Lowering a line injects nothing. */
static bool decode_line(const Record *record, Event *event)
{
    enum { VCPU, VECTOR, LEVEL };
    return record_number(record, LEVEL) && decode_vcpu_and_vector(record, event);
}

static bool decode_ipi(const Record *record, Event *event)
{
    enum { COMMAND, DESTINATION };
    enum { SHORTHAND = 3 << 18 };
    int64_t command = record_number(record, COMMAND);
    bool direct = !(command & (APIC_LOGICAL | SHORTHAND));
    return set_target(event, direct ? record_number(record, DESTINATION) : UNKNOWN,
                      command & VECTOR_MASK);
}

const Decoder kvm_decoders[] = {
    {"kvm", "kvm_entry", EVENT_KVM_ENTRY, decode_vcpu_and_vector, {"?vcpu_id"}},
    {"kvm",
     "kvm_exit",
     EVENT_KVM_EXIT,
     decode_exit,
     {"?vcpu_id", "?exit_reason", "?isa", "?ret", "?idx", "?esr_ec", "?hsr_ec"},
     "__print_symbolic"},
    {"kvm", "kvm_vcpu_wakeup", EVENT_KVM_VCPU_WAKEUP, decode_wakeup, {"ns", "waited"}},
    {"kvm", "kvm_msi_set_irq", EVENT_KVM_INJECT, decode_msi, {"address", "data"}},
    {"kvm", "kvm_ioapic_set_irq", EVENT_KVM_INJECT, decode_ioapic, {"e"}},
    {"kvm", "kvm_set_irq", EVENT_KVM_INJECT, decode_line, {"?vcpu_id", "?vector", "level"}},
    {"kvm", "kvm_irq_line", EVENT_KVM_INJECT, decode_line, {"?vcpu_id", "irq_num", "level"}},
    {"kvm", "vgic_update_irq_pending", EVENT_KVM_INJECT, decode_line, {"vcpu_id", "irq", "level"}},
    {"kvm", "kvm_apic_accept_irq", EVENT_KVM_ACCEPT_IRQ, decode_vcpu_and_vector, {"apicid", "vec"}},
    {"kvm", "kvm_apic_ipi", EVENT_KVM_IPI, decode_ipi, {"icr_low", "dest_id"}},
    {0},
};
