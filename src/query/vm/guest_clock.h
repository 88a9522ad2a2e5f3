/* Finds the VM that a guest's trace is of, and puts that trace on the host's clock. */
#pragma once

#include "base/error.h"
#include "graph/vm/vm.h"
#include "model/history.h"

/* `vms` are those of `host`. Moves the times of `events`, which are the guest's, and fills in
 * `guest` but for its path and first CPU. Fails if the trace is of none of these VMs. */
bool align_guest(const History *host, const GPtrArray *vms, const Trace *trace, GArray *events,
                 Guest *guest, GError **error);
