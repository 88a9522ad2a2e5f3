/* Finishes the user stacks that the BPF programs have begun: see bpf/unwind.bpf.h. */
#pragma once

#include "record/raw.h"

typedef struct RawUnwinder RawUnwinder;

/* `step_table` is the descriptor of the BPF programs' table, or -1 if they are not to be taught. */
RawUnwinder *raw_unwinder_new(int step_table);
void raw_unwinder_free(RawUnwinder *unwinder);

/* Keeps the page for the event that follows it. */
void raw_unwinder_add_page(RawUnwinder *unwinder, const RawStackPage *page);
/* Call it when a process maps something over code that it had. */
void raw_unwinder_forget_steps(RawUnwinder *unwinder);

/* The user frames of an event that has a stack, however it was taken. Valid until the next call. */
const UserStack *raw_unwind(RawUnwinder *unwinder, Symbols *symbols, int32_t pid,
                            const RawEvent *event, ForeignUnwinder foreign);

/* A scan's records, with the top of each waiting thread's user stack added. Takes `records`. */
GByteArray *add_user_stacks(GByteArray *records);
