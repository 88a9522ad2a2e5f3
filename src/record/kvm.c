#include "record/kvm.h"

#include "formats/tracepoint/exit_reasons.h"

#include <stdlib.h>

static const char *const EXIT_FORMATS[] = {
    "/sys/kernel/tracing/events/kvm/kvm_exit/format",
    "/sys/kernel/debug/tracing/events/kvm/kvm_exit/format",
};

/* 0 if there is no such field. */
static uint8_t offset_of(const char *format, const char *field)
{
    g_autofree char *label = g_strdup_printf(" %s;\toffset:", field);
    const char *found = strstr(format, label);
    return found ? (uint8_t)strtoul(found + strlen(label), NULL, 10) : 0;
}

bool find_exit_fields(RawSettings *settings, GError **error)
{
#ifdef __x86_64__
    static const char *const fields[EXIT_FIELD_COUNT] = {"vcpu_id", "exit_reason", "isa"};
#else
    static const char *const fields[EXIT_FIELD_COUNT] = {"vcpu_id", "esr_ec", "ret"};
#endif
    g_autofree char *format = NULL;
    for (size_t i = 0; !format && i < G_N_ELEMENTS(EXIT_FORMATS); i++)
        g_file_get_contents(EXIT_FORMATS[i], &format, NULL, NULL);
    if (!format)
        return fail(error, "--exits needs the tracepoint kvm:kvm_exit: load KVM's module, and "
                           "mount tracefs at /sys/kernel/tracing where whywait may read it");
    for (RawExitField field = 0; field < EXIT_FIELD_COUNT; field++)
        settings->exit_offsets[field] = offset_of(format, fields[field]);
    return true;
}

const char *raw_exit_reason(const RawEvent *exit)
{
#ifdef __x86_64__
    enum { ISA_AMD = 2, INTEL_BASIC_REASON = 0xffff };
    return exit->exit.family == ISA_AMD ? amd_exit_reason(exit->exit.reason)
                                        : intel_exit_reason(exit->exit.reason & INTEL_BASIC_REASON);
#else
    return arm_exit_reason(exit->exit.family, exit->exit.reason);
#endif
}
