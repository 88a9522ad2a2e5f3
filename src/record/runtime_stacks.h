/* Names the stacks of processes that have a language runtime, for the resolver. */
#pragma once

#include "record/python_watch.h"
#include "record/raw.h"
#include "symbols/runtime/runtimes.h"

typedef struct RuntimeStacks RuntimeStacks;

RuntimeStacks *runtime_stacks_new(PythonWatch *watch);
void runtime_stacks_free(RuntimeStacks *stacks);

/* Keeps a RAW_PYTHON_FRAMES for the event that follows it. */
void runtime_stacks_add_frames(RuntimeStacks *stacks, const RawEvent *record);
/* The runtime of the process that the event's stack is from. */
Attachment runtime_stacks_find(const RuntimeStacks *stacks, Runtimes *runtimes, int32_t pid,
                               const RawEvent *event);
/* The user part of the event's stack. Of `stack`, the members up to `native` are to be set. */
StackId runtime_stacks_name(RuntimeStacks *stacks, Attachment attachment, const RawEvent *event,
                            ThreadStack stack);
