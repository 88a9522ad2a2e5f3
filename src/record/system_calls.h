/* What each system call of this architecture waits for, and where its arguments say on what. */
#pragma once

#include "event/resource.h"
#include "record/bpf/site_protocol.h"

typedef struct {
    const char *name; /* NULL for a call that is not listed */
    WaitKind kind;
    RawCall arguments;
} SystemCall;

extern const SystemCall system_calls[RAW_MAX_CALLS];
