/* What every user of libbpf does first. */
#pragma once

#include "base/error.h"

/* Checks for the privileges that tracing needs, lifts the limits that it would run into, and keeps
 * libbpf's messages for bpf_messages(). The error says what is missing and how to get it. */
bool bpf_prepare(GError **error);
/* The end of what libbpf has warned of, such as the verifier's verdict; may be empty. */
const char *bpf_messages(void);
