/* KVM's tracepoints, on x86 and arm64. */
#include "base/intern.h"
#include "formats/tracepoint/exit_reasons.h"
#include "formats/tracepoint/table.h"

enum { UNKNOWN = -1, VECTOR_MASK = 0xff, APIC_LOGICAL = 1 << 11 };

static int64_t number_if_given(const Fields *fields, int field)
{
    return field_has(fields, field) ? field_number(fields, field) : UNKNOWN;
}

static bool set_target(Event *event, int64_t vcpu, int64_t vector)
{
    event->kvm.vcpu = (int32_t)vcpu;
    event->kvm.vector = (int32_t)vector;
    return true;
}

static bool decode_vcpu_and_vector(const Fields *fields, Event *event)
{
    enum { VCPU, VECTOR };
    return set_target(event, number_if_given(fields, VCPU), number_if_given(fields, VECTOR));
}

/* The traced kernel's own name, or NULL. */
static const char *described_name(const Fields *fields, int table, uint32_t number)
{
    const GArray *names = fields->names ? fields->names[table] : NULL;
    for (guint i = 0; names && i < names->len; i++) {
        if (g_array_index(names, NamedValue, i).value == number)
            return g_array_index(names, NamedValue, i).name;
    }
    return NULL;
}

enum { EXIT_VCPU, EXIT_REASON, EXIT_ISA, EXIT_TYPE, EXIT_CLASS, EXIT_NAME, EXIT_CLASS_NAME };

static const char *x86_reason(const Fields *fields)
{
    enum { ISA_AMD = 2, INTEL_BASIC_REASON = 0xffff };
    bool amd = field_number(fields, EXIT_ISA) == ISA_AMD;
    uint32_t reason = field_number(fields, EXIT_REASON) & (amd ? UINT32_MAX : INTEL_BASIC_REASON);
    const char *name = described_name(fields, amd, reason);
    return name ? name : (amd ? amd_exit_reason : intel_exit_reason)(reason);
}

/* The exception's class means something only for a trap. */
static const char *arm_reason(const Fields *fields)
{
    enum { TYPE_NAMES, CLASS_NAMES };
    uint32_t type = field_number(fields, EXIT_TYPE);
    uint32_t class = field_number(fields, EXIT_CLASS);
    const char *name = field_has(fields, EXIT_NAME) ? field_string(fields, EXIT_NAME)
                                                    : described_name(fields, TYPE_NAMES, type);
    if (name && strcmp(name, "TRAP") == 0)
        name = field_has(fields, EXIT_CLASS_NAME) ? field_string(fields, EXIT_CLASS_NAME)
                                                  : described_name(fields, CLASS_NAMES, class);
    return name ? name : arm_exit_reason(type, class);
}

static bool decode_exit(const Fields *fields, Event *event)
{
    if (field_has(fields, EXIT_CLASS))
        event->kvm.reason = arm_reason(fields);
    else if (field_has(fields, EXIT_NAME))
        event->kvm.reason = printed_exit_reason(field_string(fields, EXIT_NAME));
    else if (field_has(fields, EXIT_REASON))
        event->kvm.reason = x86_reason(fields);
    else
        event->kvm.reason = intern_string("unknown");
    return set_target(event, number_if_given(fields, EXIT_VCPU), UNKNOWN);
}

static bool decode_wakeup(const Fields *fields, Event *event)
{
    enum { NS, WAITED, HOW };
    event->kvm.halted_ns = CLAMP(field_number(fields, NS), 0, MAX_TIME);
    event->kvm.polled =
        !field_number(fields, WAITED) && strcmp(field_comm(fields, HOW).text, "wait") != 0;
    return set_target(event, UNKNOWN, UNKNOWN);
}

enum { ROUTE_FIRST, ROUTE_SECOND, ROUTE_DESTINATION, ROUTE_VECTOR, ROUTE_MODE };

/* "dst 1f vec 35 (Fixed|physical|edge)". A logical destination is a mask or a cluster, and a
 * shorthand overrides the destination: neither names one vCPU. */
static bool decode_printed_route(const Fields *fields, Event *event)
{
    const char *mode = field_string(fields, ROUTE_MODE);
    if (!mode)
        return false;
    bool direct = !strstr(mode, "|logical") && !g_str_has_suffix(mode, "self") &&
                  !g_str_has_suffix(mode, "|all");
    return set_target(event, direct ? field_number(fields, ROUTE_DESTINATION) : UNKNOWN,
                      field_number(fields, ROUTE_VECTOR));
}

static bool decode_msi(const Fields *fields, Event *event)
{
    enum { MSI_LOGICAL = 1 << 2 };
    uint64_t address = field_number(fields, ROUTE_FIRST);
    int64_t destination = (int64_t)((address >> 12 & 0xff) | (address >> 32 & 0xffffff00));
    return decode_printed_route(fields, event) ||
           set_target(event, address & MSI_LOGICAL ? UNKNOWN : destination,
                      field_number(fields, ROUTE_SECOND) & VECTOR_MASK);
}

static bool decode_ioapic(const Fields *fields, Event *event)
{
    uint64_t entry = field_number(fields, ROUTE_FIRST);
    return decode_printed_route(fields, event) ||
           set_target(event, entry & APIC_LOGICAL ? UNKNOWN : (int64_t)(entry >> 56),
                      (int64_t)(entry & VECTOR_MASK));
}

static bool decode_ipi(const Fields *fields, Event *event)
{
    enum { SHORTHAND = 3 << 18 };
    int64_t command = field_number(fields, ROUTE_FIRST);
    bool direct = !(command & (APIC_LOGICAL | SHORTHAND));
    return decode_printed_route(fields, event) ||
           set_target(event, direct ? field_number(fields, ROUTE_SECOND) : UNKNOWN,
                      command & VECTOR_MASK);
}

/* Lowering a line injects nothing. */
static bool decode_line(const Fields *fields, Event *event)
{
    enum { LEVEL, VECTOR, VCPU };
    return field_number(fields, LEVEL) &&
           set_target(event, number_if_given(fields, VCPU), number_if_given(fields, VECTOR));
}

// clang-format off
#define PRINTED_TEXT(name) {name, VALUE_TEXT, 0, FIELD_PRINTED}
#define ROUTE_FIELDS(first, second) \
    {first, second, {"dst", VALUE_HEX, 0, FIELD_PRINTED}, {"vec", VALUE_NUMBER, 0, FIELD_PRINTED}, \
     PRINTED_TEXT("mode")}, \
    {"*dst {dst} vec {vec} ({mode})", "*dst {dst} vec={vec} ({mode})"}
#define OPTIONAL(name, ...) {name, .presence = FIELD_OPTIONAL, __VA_ARGS__}

const TracepointType kvm_tracepoints[] = {
    {"kvm", "kvm_entry", 376, EVENT_KVM_ENTRY, decode_vcpu_and_vector, {OPTIONAL("vcpu_id")},
     {"vcpu {vcpu_id}"}},
    {"kvm", "kvm_exit", 377, EVENT_KVM_EXIT, decode_exit,
     {OPTIONAL("vcpu_id"), OPTIONAL("exit_reason"), OPTIONAL("isa"),
      OPTIONAL("ret", .perfetto = 2, .old_name = "idx"),
      OPTIONAL("esr_ec", .perfetto = 1, .old_name = "hsr_ec"),
      PRINTED_TEXT("name"), PRINTED_TEXT("class")},
     {"vcpu {vcpu_id} reason {name} rip ", "reason {name} rip ",
      /* trace-cmd's plugin looks for x86's fields on arm64 too. */
      "<CANT FIND FIELD exit_reason>{name}: *SR_EC: {esr_ec} ({class})",
      "{name}: *SR_EC: {esr_ec} ({class})"},
     "__print_symbolic"},
    {"kvm", "kvm_vcpu_wakeup", 400, EVENT_KVM_VCPU_WAKEUP, decode_wakeup,
     {{"ns", VALUE_NUMBER, 1}, {"waited", VALUE_NUMBER, 3}, PRINTED_TEXT("how")},
     {"{how} time {ns} ns"}},
    {"kvm", "kvm_msi_set_irq", 0, EVENT_KVM_INJECT, decode_msi,
     ROUTE_FIELDS({"address"}, {"data"})},
    {"kvm", "kvm_ioapic_set_irq", 0, EVENT_KVM_INJECT, decode_ioapic,
     ROUTE_FIELDS({"e"}, OPTIONAL("pin"))},
    {"kvm", "kvm_apic_ipi", 0, EVENT_KVM_IPI, decode_ipi, ROUTE_FIELDS({"icr_low"}, {"dest_id"})},
    {"kvm", "kvm_apic_accept_irq", 0, EVENT_KVM_ACCEPT_IRQ, decode_vcpu_and_vector,
     {{"apicid", VALUE_HEX}, {"vec"}}, {"apicid {apicid} vec {vec} ("}},
    {"kvm", "kvm_set_irq", 387, EVENT_KVM_INJECT, decode_line, {{"level", VALUE_NUMBER, 3}},
     {"gsi {} level {level}"}},
    {"kvm", "kvm_irq_line", 383, EVENT_KVM_INJECT, decode_line,
     {{"level", VALUE_NUMBER, 2}, {"irq_num", VALUE_NUMBER, 1}},
     {"*num: {irq_num}, level: {level}"}},
    {"kvm", "vgic_update_irq_pending", 403, EVENT_KVM_INJECT, decode_line,
     {{"level", VALUE_NUMBER, 2}, {"irq", VALUE_NUMBER, 1}, {"vcpu_id", VALUE_NUMBER, 3}},
     {"VCPU: {vcpu_id}, IRQ {irq}, level: {level}"}},
    {0},
};
// clang-format on
