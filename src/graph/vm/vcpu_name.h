/* What a thread's name says about its part in a VM. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

enum { NO_NUMBER = -1 };

typedef struct {
    int family;     /* 0 for no vCPU's name; vCPUs of two families are never of one VM */
    int32_t number; /* or NO_NUMBER */
} VcpuName;

typedef struct VcpuNames VcpuNames;

/* The names that the common VMMs give, and `pattern` if it is not NULL: a shell pattern or a
 * regular expression for the whole name, which may leave out a number at the end. */
VcpuNames *vcpu_names_new(const char *pattern);
void vcpu_names_free(VcpuNames *names);
VcpuName vcpu_names_match(const VcpuNames *names, const char *name);

/* vhost's threads, and those that VMMs name after their network devices. */
bool is_network_name(const char *name);
bool is_vmm_name(const char *name);
/* The kernel's housekeeping threads, which serve no guest's requests. */
bool is_housekeeper_name(const char *name);
