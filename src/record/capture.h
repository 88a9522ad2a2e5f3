/* A recording under way: the stages from the kernel's buffers to the store.
 *
 *   probes -> collector -> sorter -> translator -> reorder buffer -> store
 */
#pragma once

#include "record/host.h"
#include "record/probes.h"
#include "record/slow_saves.h"
#include "record/store.h"

typedef struct Capture Capture;

/* Loads the programs and starts to record. */
Capture *capture_start(const RecordOptions *options, Targets targets, Trace *trace, Host *host,
                       Store *store, GError **error);
void capture_free(Capture *capture);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Capture, capture_free)

/* Readable, twenty times a second or more, when there is work for capture_advance(). */
int capture_fd(const Capture *capture);
bool capture_advance(Capture *capture, GError **error);
/* The time since the start. */
int64_t capture_elapsed(const Capture *capture);
/* Stores all that happened up to `elapsed`; false if some of it has yet to arrive. */
bool capture_catch_up(Capture *capture, int64_t elapsed);
/* NULL unless a slow request calls for a save, and all that belongs in it has been stored. */
SlowSaves *capture_due_save(Capture *capture);
/* Stops recording, and stores the rest. */
void capture_finish(Capture *capture);
