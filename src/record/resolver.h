/* Turns raw stacks into named ones while their processes live. Tell it what happens in order. */
#pragma once

#include "record/python_watch.h"
#include "record/raw.h"
#include "record/recorder.h"

typedef struct Resolver Resolver;

/* `told_of_mappings`: whether RAW_MAP and RAW_UNMAP_ALL records will come. `step_table` is as for
 * raw_unwinder_new(). */
Resolver *resolver_new(Trace *trace, bool told_of_mappings, int step_table, PythonWatch *pythons);
void resolver_free(Resolver *resolver);

/* Call it when trace->stacks has been replaced. */
void resolver_forget_stacks(Resolver *resolver, Trace *trace);
/* As symbols_evict(). */
void resolver_evict(Resolver *resolver);

/* A process is known for as long as one of its threads is. */
void resolver_add_thread(Resolver *resolver, int32_t pid);
void resolver_remove_thread(Resolver *resolver, int32_t pid);
void resolver_fork(Resolver *resolver, int32_t parent_pid, int32_t child_pid);
/* RAW_MAP, RAW_UNMAP_ALL, RAW_MAPS_LOST or RAW_EXEC. */
void resolver_note_mappings(Resolver *resolver, const RawEvent *event);

/* Parts of the stack of the next event. */
void resolver_add_page(Resolver *resolver, const RawStackPage *page);
void resolver_add_python_frames(Resolver *resolver, const RawEvent *record);
/* The stack of the event, if it has one, without the frames of the tracing itself. */
StackId resolver_stack(Resolver *resolver, int32_t pid, const RawEvent *event);
/* Interned; NULL if unknown. */
const char *resolver_kernel_function(Resolver *resolver, uint64_t address);
/* As symbols_variable(). */
const char *resolver_variable(Resolver *resolver, int32_t pid, uint64_t address);

/* Names the generated code that its perf map has come to name since it was in a stack. */
void resolver_settle_names(Resolver *resolver);
