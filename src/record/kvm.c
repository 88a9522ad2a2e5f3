#include "record/kvm.h"

#include "base/intern.h"
#include "event/vm_facts.h"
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

/* QEMU's "-name [guest=]NAME[,OPTION=VALUE...]", in which ",," stands for a comma. */
static const char *qemu_guest_name(const char *option)
{
    g_autoptr(GRegex) regex =
        g_regex_new("^((?:[^,=]|,,)+)(?:,|$)|(?:^|,)guest=((?:[^,]|,,)+)", G_REGEX_RAW, 0, NULL);
    g_autoptr(GMatchInfo) match = NULL;
    if (!g_regex_match(regex, option, 0, &match))
        return NULL;
    g_autofree char *escaped = g_match_info_expand_references(match, "\\1\\2", NULL);
    g_autoptr(GString) name = g_string_new(escaped);
    g_string_replace(name, ",,", ",", 0);
    return intern_string(name->str);
}

static const struct {
    const char *program, *option;
    const char *(*name_in)(const char *value);
} VMMS[] = {
    {"qemu", "-name", qemu_guest_name}, {"qemu", "--name", qemu_guest_name},
    {"kvm", "-name", qemu_guest_name},  {"firecracker", "--id", intern_string},
    {"lkvm", "--name", intern_string},
};

/* The word after `option` on the process's command line. */
static char *option_value(int32_t pid, const char *option)
{
    g_autofree char *path = g_strdup_printf("/proc/%d/cmdline", pid);
    g_autofree char *words = NULL;
    gsize size = 0;
    g_file_get_contents(path, &words, &size, NULL);
    for (gsize at = 0; at < size;) {
        const char *word = words + at;
        at += strlen(word) + 1;
        if (at < size && strcmp(word, option) == 0)
            return g_strdup(words + at);
    }
    return NULL;
}

void note_vm_name(Trace *trace, int32_t pid, const char *program)
{
    const char *slash = strrchr(program, '/');
    for (size_t i = 0; i < G_N_ELEMENTS(VMMS); i++) {
        g_autofree char *value = g_str_has_prefix(slash ? slash + 1 : program, VMMS[i].program)
                                     ? option_value(pid, VMMS[i].option)
                                     : NULL;
        const char *name = value && *value ? VMMS[i].name_in(value) : NULL;
        if (name)
            g_hash_table_insert(trace->facts, (char *)intern_printf(FACT_VM_NAME, pid),
                                (char *)name);
    }
}
