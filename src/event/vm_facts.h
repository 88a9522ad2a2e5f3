/* The names of a trace's facts about VMs; those with a conversion are for printf. */
#pragma once

#include <inttypes.h>

/* trace-cmd gives each file of a host and its guests an id. A guest's file also has its host's,
 * and is on the host's clock. The host's lists, by a guest's id, the tids of its vCPUs. */
#define FACT_TRACE_ID "trace_id"
#define FACT_HOST_TRACE_ID "host_trace_id"
#define FACT_GUEST_VCPUS "guest_vcpus.%s"
#define TRACE_ID_FORMAT "%016" PRIx64
