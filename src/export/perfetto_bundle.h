/* Gathers one CPU's ftrace events into packets. Switches and wakings go in the compact form: it is
 * a fifth of the size, and the only one from which Perfetto reads interrupt context. */
#pragma once

#include "export/perfetto_packet.h"

typedef struct {
    int32_t tid;
    const char *name; /* interned */
    int priority;
} Runner;

typedef struct Bundle Bundle;

Bundle *bundle_new(Packets *packets, uint32_t cpu);
/* Writes what is left. */
void bundle_free(Bundle *bundle);

/* Times must not run backwards between two calls of bundle_flush(). */
void bundle_switch(Bundle *bundle, int64_t time, uint32_t prev_state, Runner next);
/* Perfetto takes the waker from the CPU's switches. */
void bundle_waking(Bundle *bundle, int64_t time, Runner woken, uint32_t target_cpu, bool interrupt);
void bundle_waking_by(Bundle *bundle, int64_t time, Runner woken, uint32_t target_cpu,
                      int32_t waker);
/* The thread's current or last uninterruptible wait is for I/O. */
void bundle_iowait(Bundle *bundle, int64_t time, int32_t tid);
/* Whoever has this tid next is another thread. */
void bundle_free_tid(Bundle *bundle, int64_t time, int32_t tid);
void bundle_note_loss(Bundle *bundle);

bool bundle_is_empty(const Bundle *bundle);
void bundle_flush(Bundle *bundle);
