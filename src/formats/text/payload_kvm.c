/* KVM's tracepoints, on x86 and arm64. */
#include "formats/text/payload.h"

enum { UNKNOWN = -1, VECTOR_MASK = 0xff, APIC_LOGICAL = 1 << 11 };

static bool set_target(Event *event, int64_t vcpu, int64_t vector)
{
    event->kvm.vcpu = (int32_t)vcpu;
    event->kvm.vector = (int32_t)vector;
    return true;
}

static int64_t integer_if_given(Text text, const char *key)
{
    int64_t value;
    return find_integer(text, key, &value) ? value : UNKNOWN;
}

/* Takes "vcpu 1", which arm64 and the plugin's kvm_exit leave out. */
static void take_vcpu(Text *text, Event *event)
{
    int64_t vcpu = UNKNOWN;
    take_spaces(text);
    if (take(text, "vcpu "))
        take_integer(text, &vcpu);
    else if (!starts_with(*text, "reason "))
        vcpu = integer_if_given(*text, "vcpu_id=");
    take_spaces(text);
    set_target(event, vcpu, UNKNOWN);
}

static bool decode_entry(Text text, Event *event)
{
    take_vcpu(&text, event);
    return true;
}

/* "NAME rip 0x1"; AMD's exceptions are two words, and Intel's flags follow the name. */
static const char *printed_x86_reason(Text text)
{
    Text name = take_word(&text);
    int64_t number;
    if (text_is(name, "UNKNOWN") && take(&text, " (") && take_integer(&text, &number))
        return intern_printf("0x%x", (unsigned)number);
    if (take(&text, " excp"))
        name.end = text.at;
    return text_empty(text) ? NULL : x86_exit_reason(name);
}

/* "TRAP: HSR_EC: 0x0001 (WFx), PC: 0x1". The class means something only for a trap. */
static const char *printed_arm_reason(Text text, Text type)
{
    Text class;
    if (!text_is(type, "TRAP"))
        return text_intern(type);
    return take_through(&text, "(", NULL) && take_through(&text, ")", &class) ? text_intern(class)
                                                                              : NULL;
}

static const char *exit_reason(Text text)
{
    enum { ISA_AMD = 2, INTEL_BASIC_REASON = 0xffff };
    Text type;
    int64_t number;
    if (take(&text, "reason "))
        return printed_x86_reason(text);
    if (take_through(&text, ": HSR_EC: ", &type) || take_through(&text, ": ESR_EC: ", &type))
        return printed_arm_reason(text, type);
    if (find_integer(text, "exit_reason=", &number))
        return integer_if_given(text, "isa=") == ISA_AMD
                   ? amd_exit_reason(number)
                   : intel_exit_reason(number & INTEL_BASIC_REASON);
    if (find_integer(text, "esr_ec=", &number) || find_integer(text, "hsr_ec=", &number))
        return arm_exit_reason(MAX(integer_if_given(text, "ret="), integer_if_given(text, "idx=")),
                               number);
    return text_empty(text) ? NULL : intern_string("unknown"); /* another architecture */
}

static bool decode_exit(Text text, Event *event)
{
    take_vcpu(&text, event);
    event->kvm.reason = exit_reason(text);
    return event->kvm.reason != NULL;
}

/* "wait time 7218219 ns, polling valid" */
static bool decode_wakeup(Text text, Event *event)
{
    int64_t ns;
    int64_t waited;
    take_spaces(&text);
    if ((waited = take(&text, "wait time ")) || take(&text, "poll time ")) {
        if (!take_integer(&text, &ns) || !take(&text, " ns"))
            return false;
    } else if (!find_integer(text, "ns=", &ns) || !find_integer(text, "waited=", &waited)) {
        return false;
    }
    event->kvm.halted_ns = CLAMP(ns, 0, MAX_TIME);
    event->kvm.polled = !waited;
    return set_target(event, UNKNOWN, UNKNOWN);
}

/* "KEY 1f vec 35 (Fixed|physical|edge)". A logical destination is a mask or a cluster, and a
 * shorthand overrides the destination: neither names one vCPU. */
static bool decode_printed_route(Text text, const char *key, Event *event)
{
    uint64_t destination;
    int64_t vector;
    if (!find_field(text, key, &text) || !take_hex(&text, &destination) ||
        !(take(&text, " vec ") || take(&text, " vec=")) || !take_integer(&text, &vector) ||
        !take(&text, " ("))
        return false;
    bool direct =
        !find_text(text, "|logical") && !ends_with(text, "self)") && !ends_with(text, "|all)");
    return set_target(event, direct ? (int64_t)destination : UNKNOWN, vector);
}

static bool decode_msi(Text text, Event *event)
{
    enum { MSI_LOGICAL = 1 << 2 };
    int64_t address;
    int64_t data;
    if (decode_printed_route(text, "dst ", event))
        return true;
    if (!find_integer(text, "address=", &address) || !find_integer(text, "data=", &data))
        return false;
    int64_t destination = (address >> 12 & 0xff) | (address >> 32 & 0xffffff00);
    return set_target(event, address & MSI_LOGICAL ? UNKNOWN : destination, data & VECTOR_MASK);
}

static bool decode_ioapic(Text text, Event *event)
{
    int64_t entry;
    return decode_printed_route(text, "dst ", event) ||
           (find_integer(text, "e=", &entry) &&
            set_target(event, entry & APIC_LOGICAL ? UNKNOWN : entry >> 56 & 0xff,
                       entry & VECTOR_MASK));
}

static bool decode_accept(Text text, Event *event)
{
    int64_t apic;
    return decode_printed_route(text, "apicid ", event) ||
           (find_integer(text, "apicid=", &apic) &&
            set_target(event, apic, integer_if_given(text, "vec=")));
}

static bool decode_ipi(Text text, Event *event)
{
    enum { SHORTHAND = 3 << 18 };
    int64_t command;
    if (decode_printed_route(text, "dst ", event))
        return true;
    if (!find_integer(text, "icr_low=", &command))
        return false;
    bool direct = !(command & (APIC_LOGICAL | SHORTHAND));
    return set_target(event, direct ? integer_if_given(text, "dest_id=") : UNKNOWN,
                      command & VECTOR_MASK);
}

static int64_t either_integer(Text text, const char *printed_key, const char *raw_key)
{
    return MAX(integer_if_given(text, printed_key), integer_if_given(text, raw_key));
}

/* Lowering a line injects nothing. */
static bool decode_line(Text text, Event *event, int64_t vcpu, int64_t vector)
{
    int64_t level =
        MAX(either_integer(text, "level ", "level="), integer_if_given(text, "level: "));
    if (level == 0)
        event->kind = EVENT_OTHER;
    return level != UNKNOWN && set_target(event, vcpu, vector);
}

static bool decode_set_irq(Text text, Event *event)
{
    return decode_line(text, event, UNKNOWN, UNKNOWN);
}

static bool decode_irq_line(Text text, Event *event)
{
    return decode_line(text, event, UNKNOWN, either_integer(text, "num: ", "irq_num="));
}

static bool decode_vgic_pending(Text text, Event *event)
{
    return decode_line(text, event, either_integer(text, "VCPU: ", "vcpu_id="),
                       either_integer(text, "IRQ ", "irq="));
}

const PayloadType kvm_payloads[] = {
    {"kvm_entry", EVENT_KVM_ENTRY, decode_entry},
    {"kvm_exit", EVENT_KVM_EXIT, decode_exit},
    {"kvm_vcpu_wakeup", EVENT_KVM_VCPU_WAKEUP, decode_wakeup},
    {"kvm_msi_set_irq", EVENT_KVM_INJECT, decode_msi},
    {"kvm_ioapic_set_irq", EVENT_KVM_INJECT, decode_ioapic},
    {"kvm_set_irq", EVENT_KVM_INJECT, decode_set_irq},
    {"kvm_irq_line", EVENT_KVM_INJECT, decode_irq_line},
    {"vgic_update_irq_pending", EVENT_KVM_INJECT, decode_vgic_pending},
    {"kvm_apic_accept_irq", EVENT_KVM_ACCEPT_IRQ, decode_accept},
    {"kvm_apic_ipi", EVENT_KVM_IPI, decode_ipi},
    {0},
};
