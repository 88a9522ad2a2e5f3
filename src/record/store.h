/* Where a recording's events go: into its file as they come, or into a flight recorder. */
#pragma once

#include "base/error.h"
#include "event/trace.h"

typedef struct Store Store;

/* Checks that `path` can be written, and leaves what is there alone. `last` is as in RecordOptions.
 */
Store *store_new(const char *path, int64_t last, Trace *trace, GError **error);
void store_free(Store *store);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Store, store_free)

/* The recording has started: from now on its file replaces the old one. */
bool store_begin(Store *store, GError **error);
/* Before the sink is asked for: see event/privacy.h. */
void store_make_private(Store *store);
EventSink store_sink(Store *store);
/* Writes what has come so far, and reports any write that has failed. */
bool store_flush(Store *store, GError **error);
/* Replaces trace->stacks and trace->resources with empty tables, and gives the old stacks for the
 * caller to free. No event that refers to the old tables, or to the old transient pool, may follow.
 */
StackTable *store_renew_stacks(Store *store);
/* Leaves a finished file. A flight recorder can go on, and be saved again. */
bool store_save(Store *store, GError **error);
/* The same for a flight recorder, in a file other than its own. */
bool store_save_window(Store *store, const char *path, GError **error);

/* Of what was saved. */
uint64_t store_bytes(const Store *store);
int64_t store_duration(const Store *store);
