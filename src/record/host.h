/* Asks the running system what its numbers stand for. All names are interned. */
#pragma once

#include "base/error.h"
#include "event/trace.h"

typedef struct Host Host;

Host *host_new(Trace *trace);
void host_free(Host *host);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Host, host_free)

/* Its path below the root of the unified hierarchy, or NULL. */
const char *host_cgroup_path(Host *host, uint64_t id);
/* Their paths are transient. */
void host_forget_cgroups(Host *host);
/* `path` is a cgroup's directory, or its path below that root. */
bool host_find_cgroup(const Host *host, const char *path, uint64_t *id, GError **error);
const char *host_irq_name(Host *host, uint32_t irq);
/* As trace_device_name() gives it; the device's own name is added to the trace. */
const char *host_disk_name(Host *host, uint32_t device);
