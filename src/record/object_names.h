/* Words for what the BPF programs tell of an object, a command line and an affinity. The caller
 * frees each. Their bytes are the recorded program's, and need not be UTF-8. */
#pragma once

#include "event/resource.h"
#include "record/bpf/site_protocol.h"

/* `symbol` is that of a futex, or NULL. */
char *object_name(const RawObjectFacts *facts, const char *symbol);
ResourceKind object_kind(const RawObjectFacts *facts);

/* `words` has a NUL after each. What goes past RAW_COMMAND_SIZE is left out, and marked. */
char *command_line(const char *words, size_t size);
/* The same for a running process; NULL if it has none, or has gone. */
char *command_line_of(int32_t pid);
/* As in Thread. */
char *affinity_text(const __u64 mask[RAW_AFFINITY_WORDS]);
