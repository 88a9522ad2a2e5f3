/* A recording under way: the stages from the kernel's buffers to the store.
 *
 *   probes -> collector -> sorter -> translator -> reorder buffer -> store
 */
#pragma once

#include "record/host.h"
#include "record/probes.h"
#include "record/slow_saves.h"
#include "record/store.h"

typedef struct Session Session;

/* Loads the programs and starts to record. */
Session *session_start(const RecordOptions *options, Targets targets, Trace *trace, Host *host,
                       Store *store, GError **error);
void session_free(Session *session);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Session, session_free)

/* Readable, twenty times a second or more, when there is work for session_advance(). */
int session_fd(const Session *session);
bool session_advance(Session *session, GError **error);
/* The time since the start. */
int64_t session_elapsed(const Session *session);
/* Stores all that happened up to `elapsed`; false if some of it has yet to arrive. */
bool session_catch_up(Session *session, int64_t elapsed);
/* NULL unless a slow request calls for a save, and all that belongs in it has been stored. */
SlowSaves *session_due_save(Session *session);
/* Stops recording, and stores the rest. */
void session_finish(Session *session);
