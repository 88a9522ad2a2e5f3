#include "graph/vm/vcpu_name.h"

#include <fnmatch.h>
#include <stdlib.h>
#include <string.h>

struct VcpuNames {
    char *pattern;
    GRegex *regex; /* NULL if the pattern is not one */
};

/* The vCPU's number stands between the two. */
static const struct {
    const char *prefix, *suffix;
} families[] = {
    {"crosvm_vcpu", ""}, {"CPU ", "/KVM"}, {"CPU ", "/TCG"}, /* QEMU */
    {"fc_vcpu ", ""},                                        /* Firecracker, libkrun */
    {"vcpu", ""},                                            /* Cloud Hypervisor */
    {"kvm-vcpu-", ""},                                       /* kvmtool */
};
enum { FAMILY_ROUND_ROBIN = G_N_ELEMENTS(families) + 1, FAMILY_OF_PATTERN };

static const char DIGITS[] = "0123456789";

VcpuNames *vcpu_names_new(const char *pattern)
{
    VcpuNames *names = g_new0(VcpuNames, 1);
    if (pattern) {
        g_autofree char *whole = g_strdup_printf("^(?:%s)[ _-]?[0-9]*$", pattern);
        names->pattern = g_strdup(pattern);
        names->regex = g_regex_new(whole, G_REGEX_RAW, 0, NULL);
    }
    return names;
}

void vcpu_names_free(VcpuNames *names)
{
    g_clear_pointer(&names->regex, g_regex_unref);
    g_free(names->pattern);
    g_free(names);
}

static int32_t parse_number(const char *digits)
{
    return (int32_t)MIN(strtoull(digits, NULL, 10), INT32_MAX);
}

static int32_t last_number(const char *name)
{
    int32_t number = NO_NUMBER;
    for (name = strpbrk(name, DIGITS); name; name = strpbrk(name + strspn(name, DIGITS), DIGITS))
        number = parse_number(name);
    return number;
}

VcpuName vcpu_names_match(const VcpuNames *names, const char *name)
{
    for (size_t i = 0; i < G_N_ELEMENTS(families); i++) {
        if (!g_str_has_prefix(name, families[i].prefix))
            continue;
        const char *digits = name + strlen(families[i].prefix);
        size_t length = strspn(digits, DIGITS);
        if (length && strcmp(digits + length, families[i].suffix) == 0)
            return (VcpuName){(int)i + 1, parse_number(digits)};
    }
    if (strcmp(name, "ALL CPUs/TCG") == 0)
        return (VcpuName){FAMILY_ROUND_ROBIN, 0};
    if ((names->pattern && fnmatch(names->pattern, name, 0) == 0) ||
        (names->regex && g_regex_match(names->regex, name, 0, NULL)))
        return (VcpuName){FAMILY_OF_PATTERN, last_number(name)};
    return (VcpuName){0, NO_NUMBER};
}

static bool has_any_prefix(const char *name, const char *const *prefixes)
{
    while (*prefixes && (**prefixes != *name || !g_str_has_prefix(name, *prefixes)))
        prefixes++;
    return *prefixes != NULL;
}

bool is_vmm_name(const char *name)
{
    static const char *const prefixes[] = {"qemu",        "crosvm", "firecracker",
                                           "cloud-hyper", "lkvm",   NULL};
    return has_any_prefix(name, prefixes);
}

bool is_network_name(const char *name)
{
    static const char *const prefixes[] = {"vhost-", "virtio_net", "virtio-net",
                                           "v_net",  "_net",       NULL};
    return has_any_prefix(name, prefixes);
}

bool is_housekeeper_name(const char *name)
{
    static const char *const prefixes[] = {
        "kworker/",   "ksoftirqd/", "ktimers/", "rcu_",     "rcuo",       "rcuc/",     "rcub/",
        "migration/", "irq/",       "cpuhp/",   "kthreadd", "khugepaged", "kcompactd", "kswapd",
        "watchdog/",  "ksmd",       "kvm-pit/", "kvm-nx-",  NULL};
    return has_any_prefix(name, prefixes);
}
