/* Turns raw stacks into named ones while their processes live. Tell it what happens in order. */
#pragma once

#include "record/raw.h"

typedef struct Resolver Resolver;

/* `told_of_mappings`: whether RAW_MAP and RAW_UNMAP_ALL records will come. */
Resolver *resolver_new(Trace *trace, bool told_of_mappings);
void resolver_free(Resolver *resolver);

/* Call it when trace->stacks has been replaced. */
void resolver_forget_stacks(Resolver *resolver, Trace *trace);

/* A process is known for as long as one of its threads is. */
void resolver_add_thread(Resolver *resolver, int32_t pid);
void resolver_remove_thread(Resolver *resolver, int32_t pid);
void resolver_fork(Resolver *resolver, int32_t parent_pid, int32_t child_pid);
/* RAW_MAP, RAW_UNMAP_ALL, RAW_MAPS_LOST or RAW_EXEC. */
void resolver_note_mappings(Resolver *resolver, const RawEvent *event);

/* The stack of the event, if it has one, without the frames of the tracing itself. */
StackId resolver_stack(Resolver *resolver, int32_t pid, const RawEvent *event);
/* Interned; NULL if unknown. */
const char *resolver_kernel_function(Resolver *resolver, uint64_t address);

/* A scan's records, with the top of each waiting thread's user stack added. Takes `records`. */
GByteArray *add_user_stacks(GByteArray *records);
