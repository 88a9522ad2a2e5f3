/* What the recorder asks the running system about VMs. */
#pragma once

#include "base/error.h"
#include "event/trace.h"
#include "record/bpf/protocol.h"

/* Finds the fields of kvm_exit's record, whose places differ between kernels. */
bool find_exit_fields(RawSettings *settings, GError **error);
/* Interned, as the kernel's own text has it. */
const char *raw_exit_reason(const RawEvent *exit);

/* If process `pid`, which runs `program`, is a VMM that was given a name for its VM, that name
 * becomes the trace's fact FACT_VM_NAME. */
void note_vm_name(Trace *trace, int32_t pid, const char *program);
