/* What a report says about VMs, in words. Names are as the trace has them: escape the results like
 * any name. */
#pragma once

#include "present/finding_words.h"
#include "query/report.h"

char *vm_verdict(const Report *report, Verbosity verbosity);

/* What follows "the device thread was": "waiting for disk 254:0". False if nothing is known. */
bool describe_behind(GString *out, const DeviceReport *device);
/* "device", "network" and so on. */
const char *request_kind_name(VmRequestKind kind);

/* These add char *: sentences on what limits the answer. */
void add_vm_caveats(GPtrArray *sentences, const Report *report);
void add_polling_caveats(GPtrArray *sentences, const WaitGraph *graph, const Vm *vm);
