/* Makes sense of kvm_exit's records on the running kernel. */
#pragma once

#include "base/error.h"
#include "record/bpf/protocol.h"

/* Finds the fields of kvm_exit's record, whose places differ between kernels. */
bool find_exit_fields(RawSettings *settings, GError **error);
/* Interned, as the kernel's own text has it. */
const char *raw_exit_reason(const RawEvent *exit);
